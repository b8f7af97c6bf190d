// The device headers, embedded so that nothing need be installed beside the library.
#include "compiler/api/cuda/nvrtc.h"

#define FUSEC_EMBED(symbol, path)                                                                  \
  asm(".pushsection .rodata\n.hidden " #symbol "\n.globl " #symbol "\n" #symbol ":\n"              \
      ".incbin \"" FUSEC_API_FOLDER "/" path "\"\n.byte 0\n.popsection");                          \
  extern "C" const char symbol[] // NOLINT(bugprone-macro-parentheses): a name being declared

// The text of this file then changes with theirs.
static_assert(sizeof FUSEC_DIGESTS > 1);
FUSEC_EMBED(fusecKernelHeader, "include/fusec/kernel.cuh");
FUSEC_EMBED(fusecSignatureHeader, "cuda/signature.cuh");

std::span<const fusec::api::Header> fusec::api::shippedHeaders() {
  static constexpr Header kHeaders[] = {{"fusec/kernel.cuh", fusecKernelHeader},
                                        {"fusec/signature.cuh", fusecSignatureHeader}};
  return kHeaders;
}
