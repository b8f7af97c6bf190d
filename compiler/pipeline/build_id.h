// What tells this build of the compiler from every other, in the keys of the cache.
#pragma once

#include <string>

namespace fusec::compiler {

/// The linker's hash of the file that this code is in, and with it LLVM and libdevice.
const std::string &buildId();

} // namespace fusec::compiler
