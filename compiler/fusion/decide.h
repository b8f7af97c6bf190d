// Decides a function's fusions, without changing it.
#pragma once

#include "compiler/analysis/cost_model.h"
#include "compiler/fusion/groups.h"

namespace fusec::compiler {

struct Decisions {
  Groups groups;
  /// The reductions that their groups write out element by element.
  llvm::DenseSet<mlir::Operation *> unrolled;
};

/// Every value that `body` returns, and every destination of an update in place, becomes a root of
/// a group, unless it is an argument or empty.
Decisions decideFusions(mlir::Block &body, const CostModel &cost);

} // namespace fusec::compiler
