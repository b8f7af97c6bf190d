// NVIDIA's maths library, embedded from the file that the build found.

asm(R"(
  .section .rodata
  .balign 16
  .hidden fusecLibdeviceBegin, fusecLibdeviceEnd
  .globl fusecLibdeviceBegin, fusecLibdeviceEnd
fusecLibdeviceBegin:
  .incbin ")" FUSEC_LIBDEVICE R"("
fusecLibdeviceEnd:
  .previous
)");
