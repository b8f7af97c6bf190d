// Which thread holds which point. One scheme serves loops, row and column reductions and
// normalisations alike: a block is a grid of threads over rows and columns, and each thread takes a
// few vectors along both. A loop is the case with no columns.
#pragma once

#include "compiler/analysis/cost_model.h"
#include "compiler/schedule/streams.h"
#include "compiler/schedule/sweeps.h"

namespace fusec::compiler {

/// The most shared memory that a thread uses at once to combine its accumulators with others'.
inline constexpr int kScratchBytes = 32;

struct AxisTiling {
  /// Threads of a block along this axis.
  int64_t threads = 1;
  /// Neighbouring points that a thread takes along the innermost dim.
  int vector = 1;
  /// How many such vectors it takes, `threads` vectors apart.
  int unroll = 1;

  /// The vectors that a block covers at once.
  int64_t reach() const { return threads * unroll; }
};

struct Tiling {
  AxisTiling rows, columns;
  /// Whether neighbouring threads take neighbouring rows, rather than columns.
  bool rowsAdjacent = true;
  /// Whether a block reaches all the columns at once, so that values stay in registers between
  /// sweeps. Otherwise each sweep is a loop, and loads them again.
  bool resident = true;
  /// How many blocks should share the columns of each row.
  int64_t splits = 1;
  /// The most that a thread may have.
  int registers = 64;

  AxisTiling &along(Variable axis) { return axis == kRow ? rows : columns; }
  const AxisTiling &along(Variable axis) const { return axis == kRow ? rows : columns; }
  int64_t blockThreads() const { return rows.threads * columns.threads; }
  Footprint footprint(const Space &space) const;
  /// How many vectors there are along an axis.
  int64_t vectors(const Space &space, Variable axis) const;
  int64_t rowBlocks(const Space &space) const;
};

Tiling chooseTiling(const Space &space, const Sweeps &sweeps, const CostModel &cost);

/// For `explain`.
std::string describe(const Tiling &tiling, const Space &space);

} // namespace fusec::compiler
