// What the compiler refuses at once, rather than run out of time, memory or stack on.
#pragma once

#include <cstddef>

namespace fusec::compiler {

inline constexpr size_t kMaxOps = 1'000'000;
/// Of brackets in a text, and of loops and branches in a trace.
inline constexpr int kMaxNesting = 200;

} // namespace fusec::compiler
