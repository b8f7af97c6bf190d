// The order of a kernel's work. A reduction that needs another's result takes a later sweep over
// the columns, and all those that can share a sweep do.
#pragma once

#include "compiler/schedule/space.h"

namespace fusec::compiler {

struct Sweep {
  llvm::SmallVector<int> reductions;
  /// Only the last sweep has any, so that nothing is overwritten that a later one loads.
  llvm::SmallVector<int> stores;
};

struct Sweeps {
  llvm::SmallVector<Sweep, 2> overColumns;
  /// Stores made once for each row, after all the sweeps.
  llvm::SmallVector<int> rowStores;
};

Sweeps orderSweeps(const Space &space);

/// What a nest needs for each point, averaged over the held dims.
struct Burden {
  double instructions = 0;
  /// Registers, with every load in flight.
  double registers = 0;
  /// Registers for the values that one sweep leaves for a later one.
  double carriedRegisters = 0;
  /// Bytes loaded from the arrays that stream.
  double bytes = 0;
};

Burden measure(const Space &space, const Sweeps &sweeps);

} // namespace fusec::compiler
