// The cost of a tiling. Its constants were fitted to sweeps of ten stencils on an H100.
#pragma once

#include "compiler/analysis/stencil/tile.h"

namespace fusec::compiler::stencil {

/// What one thread needs for one turn.
struct Work {
  Work(const Stencil &stencil, const Flow &flow);

  double instructions = 0;
  /// Through the first-level cache, shared memory and the shuffles, which share one path.
  double cacheBytes = 0;
  /// Of the device's memory, for each point.
  int loadedBytes = 0, storedBytes = 0;
  /// Whether some of those go in pieces that are smaller than they could be.
  bool unaligned = false;
  /// Whether it loads a neighbour just when it needs it.
  bool waits = false;
  int registers = 0;
  /// Those of its registers that wait in queues, and the length of the longest.
  int queued = 0;
  int64_t longestQueue = 0;
};

/// `resident` blocks fit on a multiprocessor.
double estimateSeconds(const Stencil &stencil, const Tiling &tiling, const Work &work,
                       int64_t resident, const CostModel &cost);

} // namespace fusec::compiler::stencil
