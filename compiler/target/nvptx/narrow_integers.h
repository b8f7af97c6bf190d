// Keeps from NVIDIA's assembler the 16-bit instructions that it gets wrong.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace fusec::compiler {

std::string widenNarrowIntegers(llvm::StringRef ptx);

} // namespace fusec::compiler
