// What the choosers of tilings share. Their aims, in order: whole sectors in each access, enough
// bytes in flight to hide the latency of memory, enough blocks to fill the machine, and few
// distinct kernels. A reduction's counts of threads are parameters of its kernel, so they follow
// the sizes freely; vectors and unrolling are compiled in, so they move in coarse steps.
#pragma once

#include "compiler/schedule/tiling.h"

namespace fusec::compiler {

/// For addresses, indices and the temporaries of library functions.
inline constexpr double kBaseRegisters = 24;

inline int64_t powerAbove(int64_t n) { return static_cast<int64_t>(llvm::PowerOf2Ceil(n)); }
inline int powerBelow(double n) {
  return static_cast<int>(llvm::bit_floor(static_cast<uint64_t>(std::clamp(n, 1.0, 1e9))));
}

/// A tiling while it is being chosen.
class Tiler {
public:
  Tiler(Tiled &tiled, const CostModel &cost);

  /// Brings the sweeps and the burden up to date with the space.
  void measureAgain();

  /// The accesses that stream.
  llvm::SmallVector<size_t> streaming() const;
  /// Whether most of their bytes lie along the rows, rather than along the columns.
  bool memoryRunsAlongRows() const;
  /// The bytes in the smallest of their elements.
  int narrowestElement() const;
  /// The fewest neighbouring threads whose points fill so many bytes of each.
  int64_t threadsFilling(int bytes) const;
  /// The threads that the machine runs at once, at best.
  int64_t machineThreads() const;

  /// By what factor a thread's points may still grow, for its registers and the length of its code.
  int room() const;
  /// By what factor they should, to keep enough bytes in flight.
  int wanted() const;
  /// Sets the bound on registers. Returns whether it is as many as are needed.
  bool allowRegisters(double needed);

  /// Sets the vector of an axis. Returns whether it is as wide as the elements allow.
  bool chooseVector(Variable axis);
  /// Gives the columns a vector by peeling, if they are one long dim and that pays.
  bool peelColumns();

  Tiled &tiled;
  Space &space;
  Tiling &tiling;
  const CostModel &cost;
  const rt::Target &target;
  Burden burden;
  /// A block's threads, unless there is a reason for more.
  const int64_t blockThreads;

private:
  int widestVector(int dim) const;
  bool vectorPays() const;
};

/// For a nest whose columns, if it has any, are all held.
void tileLoop(Tiler &tiler);
void tileReduction(Tiler &tiler);
void tileScan(Tiler &tiler);
/// For a loop with a scatter that combines. False, with nothing changed, unless it is to do so in
/// shared memory.
bool tileBins(Tiler &tiler);
void tileForCpu(Tiler &tiler);

} // namespace fusec::compiler
