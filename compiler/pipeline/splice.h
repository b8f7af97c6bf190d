// Joins the pieces of a function with loops, branches or launches into one list of steps.
#pragma once

#include "compiler/pipeline/own_steps.h"

#include "llvm/ADT/StringMap.h"

namespace fusec::compiler {

/// What runs a function, in terms of that function's own arguments, results and arena.
struct Routine {
  /// Where the steps of one of the function's fusions go.
  std::vector<rt::Step> &stepsFor(fuse::FusionOp fusion);

  std::vector<rt::Step> steps;
  int64_t arenaBytes = 0;
  /// Those of the fusions that are marked kSettlesAttr.
  std::vector<rt::Step> settling;
};

using Launcher = llvm::function_ref<rt::Step(fuse::LaunchOp, llvm::ArrayRef<Whereabouts>)>;

/// For a function as fuse-outline-loops leaves it. `pieces` has those that it calls, by name,
/// and may leave out one that has no steps.
Routine splice(mlir::func::FuncOp function, const llvm::StringMap<Routine> &pieces,
               Launcher launcher);

} // namespace fusec::compiler
