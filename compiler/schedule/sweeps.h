// The order of a kernel's work. A reduction that needs another's result takes a later sweep over
// the columns, and all those that can share a sweep do.
#pragma once

#include "compiler/schedule/space.h"

namespace fusec::compiler {

struct Sweep {
  /// Scans and sorts count as reductions.
  llvm::SmallVector<int> reductions;
  /// Reductions across the rows, which take a step in this sweep of each row.
  llvm::SmallVector<int> crossings;
  /// A store is made as soon as it can be, but one over an array that is loaded waits for the last
  /// sweep.
  llvm::SmallVector<int> stores;
};

struct Sweeps {
  llvm::SmallVector<Sweep, 2> overColumns;
  /// Stores made once for each row, after all the sweeps.
  llvm::SmallVector<int> rowStores;
  /// Stores of the crossings' results, made once for each column, after all the rows.
  llvm::SmallVector<int> columnStores;
};

Sweeps orderSweeps(const Space &space);

/// What a nest needs for each point, averaged over the held dims.
struct Burden {
  double instructions = 0;
  /// Registers, with every load in flight.
  double registers = 0;
  /// Registers for the values that one sweep leaves for a later one.
  double carriedRegisters = 0;
  /// Registers for the accumulators of the reductions across the rows.
  double crossingRegisters = 0;
  /// Bytes loaded from the arrays that stream, and stored to them.
  double bytes = 0;
  double storedBytes = 0;
  /// The loads among those that more than one sweep would make.
  llvm::SmallVector<int> reloaded;
};

Burden measure(const Space &space, const Sweeps &sweeps);

} // namespace fusec::compiler
