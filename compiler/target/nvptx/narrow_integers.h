// Keeps from NVIDIA's assembler the 16-bit instructions that it gets wrong.
#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace fusec::compiler {

/// Runs after the optimiser, which would narrow them again.
void widenNarrowIntegers(llvm::Module &module);

} // namespace fusec::compiler
