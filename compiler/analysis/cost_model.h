// Estimates of time on a target, from bytes, instructions and launches. Fusion's cuts and the
// schedules' parameters are all chosen with these, so that they agree.
#pragma once

#include "runtime/core/target.h"

#include <algorithm>

namespace fusec::compiler {

/// An axis this short can be held whole in a thread, where its elements share their common work.
inline constexpr int64_t kHeldExtent = 4;
/// The least that a read from memory fetches.
inline constexpr int kSectorBytes = 32;
/// What computing an address and loading from the cache costs, in instructions.
inline constexpr int kAccessInstructions = 4;

class CostModel {
public:
  explicit CostModel(const rt::Target &target) : target(target) {}

  double launch() const { return target.launchSeconds; }
  double compute(double instructions) const { return instructions / target.instructionsPerSecond; }
  double move(double bytes) const { return bytes / target.bytesPerSecond; }

  /// The time to move `bytes` with so many blocks. A multiprocessor can draw about twice its share
  /// of the bandwidth while others are idle.
  double move(double bytes, int64_t blocks) const {
    return move(bytes) *
           std::max(1.0, target.multiprocessors / (2.0 * static_cast<double>(blocks)));
  }

  /// Whether work that needs a reduction's result should stay in its kernel. Each row must then
  /// stay within a block, which leaves the machine idle if there are few. The alternative is a
  /// reduction shared out among blocks, a launch to finish it, and another for the work.
  bool keepsRowsWhole(int64_t rows, int64_t columns, int elementBytes, bool rowsAdjacent) const {
    double traffic = 3.0 * static_cast<double>(rows * columns) * elementBytes;
    int64_t blocks = rowsAdjacent ? std::max<int64_t>(1, rows * elementBytes / kSectorBytes) : rows;
    return move(traffic, blocks) <= move(traffic) + 4 * launch();
  }

  const rt::Target target;
};

} // namespace fusec::compiler
