// Joins the pieces of a function with loops into one list of steps.
#pragma once

#include "dialects/fuse/ops.h"

#include "llvm/ADT/StringMap.h"

namespace fusec::compiler {

/// What runs a function, in terms of that function's own arguments, results and arena.
struct Routine {
  std::vector<rt::Step> steps;
  int64_t arenaBytes = 0;
};

/// For a function as fuse-outline-loops leaves it. `pieces` has those that it calls, by name,
/// and may leave out one that has no steps.
Routine splice(mlir::func::FuncOp function, const llvm::StringMap<Routine> &pieces);

} // namespace fusec::compiler
