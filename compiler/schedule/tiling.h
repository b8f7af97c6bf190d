// Which thread holds which point. One scheme serves loops, transposes, row and column reductions
// and normalisations alike: a block is a grid of threads over rows and columns, and each thread
// takes a few vectors along both. A plain loop is the case with no columns.
#pragma once

#include "compiler/analysis/cost_model.h"
#include "compiler/schedule/streams.h"
#include "compiler/schedule/sweeps.h"

namespace fusec::compiler {

/// The most shared memory that a thread uses at once to combine its accumulators with others',
/// unless one tuple takes more.
inline constexpr int kScratchBytes = 32;
int scratchBytesOf(llvm::ArrayRef<DType> tuple);

struct AxisTiling {
  /// Threads of a block along this axis. On `cpu`, the turns that its one thread takes.
  int64_t threads = 1;
  /// Neighbouring points that a thread takes along the innermost dim.
  int vector = 1;
  /// How many such vectors it takes, `threads` vectors apart.
  int unroll = 1;

  /// The vectors that a block covers at once.
  int64_t reach() const { return threads * unroll; }
};

/// On `cpu`, what stands for a vector: a stretch of one dim, which a loop of SIMD lanes runs over.
struct Strip {
  int dim = 0;
  int64_t length = 1;
};

/// A block's own copies of the destination of a scatter.
struct Bins {
  int scatter = 0;
  /// Lanes that meet in one element take different copies of it.
  int64_t copies = 1;
};

/// Which steps of a sweep's loop test their columns against the end of the row.
enum class Masking : uint8_t { Always, LastStep, Never };

struct Tiling {
  AxisTiling rows, columns;
  /// Whether neighbouring threads take neighbouring rows, rather than columns.
  bool rowsAdjacent = true;
  /// Whether the blocks of a row reach all its columns at once, so that values stay in registers
  /// between sweeps. Otherwise each sweep is a loop.
  bool resident = true;
  /// Neighbouring blocks that take the same rows. If the nest reduces they are a cluster, and if it
  /// scans each looks back at those before it.
  int64_t columnBlocks = 1;
  /// A block that looks back prefetches the tile that is so many further along its rows.
  int64_t ahead = 0;
  /// How many partial results each reduction should have, for a second kernel to combine.
  int64_t splits = 1;
  Masking masking = Masking::Always;
  std::optional<Peel> peel;
  /// Loads that the first sweep's loop leaves in shared memory for the later ones.
  llvm::SmallVector<int> parked;
  /// Loads that run along the rows in memory, and turn the corner through shared memory.
  llvm::SmallVector<int> transposed;
  /// Scatters that combine in shared memory first.
  llvm::SmallVector<Bins, 0> bins;
  /// If there are any, the blocks, which each go through many rows.
  int64_t binBlocks = 0;
  /// The most that a thread may have.
  int registers = 64;
  bool onCpu = false;
  std::optional<Strip> strip;

  AxisTiling &along(Variable axis) { return axis == kRow ? rows : columns; }
  const AxisTiling &along(Variable axis) const { return axis == kRow ? rows : columns; }
  int64_t blockThreads() const { return onCpu ? 1 : rows.threads * columns.threads; }
};

/// A nest, and all that is decided about it.
struct Tiled {
  Space space;
  Sweeps sweeps;
  Tiling tiling;

  Footprint footprint() const;
  /// The points that a thread has at once, and the rows that they lie in.
  int64_t points() const;
  int64_t rowPoints() const;
  /// How many vectors or strips there are along a dim, and along a whole axis.
  int64_t vectors(int dim) const;
  int64_t vectors(Variable axis) const;
  /// The turns that a sweep's loop takes.
  int64_t steps() const;
  int64_t rowBlocks() const;
  bool isClustered() const {
    return space.nest.columns() > 1 && tiling.columnBlocks > 1 && !looksBack();
  }
  bool looksBack() const { return tiling.columnBlocks > 1 && space.nest.has(NodeKind::Scan); }
  /// The totals of a row's blocks form a tree, in which a node has a child for each of the row's
  /// threads. These are the sizes of its levels, from the leaves up, and without the root.
  llvm::SmallVector<int64_t> lookBackLevels() const;
  /// The 64-bit words of all the trees.
  int64_t lookBackWords() const;
  int64_t binBytes(const Bins &bins) const;

  /// A block's shared memory holds the scratch of its reductions, and then the rest.
  int64_t scratchBytes() const;
  int64_t sharedBytes() const;

  /// For `explain`.
  std::string describe() const;
};

/// The elements from one row of a transposed tile to the next: a word more than it has, so that a
/// walk down a column meets every bank.
constexpr int64_t tilePitch(int64_t columns, DType dtype) {
  return columns + std::max(1, 4 / itemsize(dtype));
}
/// The words from one entry of a scan's tree to the next. Writing a cache line disturbs all who
/// poll it, so each entry has one to itself, except where a block has many rows.
constexpr int64_t entryPitch(int64_t words, bool rowsAdjacent) {
  return rowsAdjacent ? words : (words + 15) / 16 * 16;
}
/// The shared memory of one transposed tile.
int64_t tileBytes(int64_t rows, int64_t columns, DType dtype);

Tiled tile(const Nest &nest, const CostModel &cost);

} // namespace fusec::compiler
