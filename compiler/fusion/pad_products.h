// Padding the matrices of a product, so that tensor cores can load them.
#pragma once

#include "compiler/analysis/cost_model.h"
#include "dialects/fuse/ops.h"

namespace fusec::compiler {

/// Rewrites those of the function's products for which the copies pay.
void padProducts(mlir::func::FuncOp function, const CostModel &cost);

} // namespace fusec::compiler
