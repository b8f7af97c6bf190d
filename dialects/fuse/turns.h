// How many turns of a loop the compiler is shown at once, and what passes tell each other of them.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace fusec::fuse {

/// Marks a constant that the code around a loop takes as a scalar argument, as a body does its
/// turn.
inline constexpr const char *kPassedAttr = "fuse.passed";

/// Marks the piece that ends a turn of a while_loop. A result that it cannot compute in place goes
/// to a spare buffer, which the next turn reads, and which its homes call that result's own.
inline constexpr const char *kAlternatesAttr = "fuse.alternates";
/// Marks a fusion of such a piece that copies a spare buffer back. It runs only if the loop ends
/// with its state there.
inline constexpr const char *kSettlesAttr = "fuse.settles";

/// For a body of this many ops. Fusion takes several turns in one pass through memory, and 48 is a
/// multiple of most depths that it may choose, and of the counts of buffers that a loop may rotate.
constexpr int64_t turnsAtOnce(int64_t bodyOps) {
  constexpr int64_t kMaxOps = 6144;
  for (const int64_t turns : {48, 16, 8, 4, 2})
    if (turns * bodyOps <= kMaxOps)
      return turns;
  return 1;
}

} // namespace fusec::fuse
