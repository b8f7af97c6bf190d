// Memory planning: gives a home to each value that crosses a loop, and to each result of a fusion.
#pragma once

#include "mlir/Pass/Pass.h"

namespace fusec::compiler {

/// `fuse-outline-loops`, on a module.
std::unique_ptr<mlir::Pass> createOutlineLoopsPass();
/// `fuse-plan-memory`.
std::unique_ptr<mlir::Pass> createPlanMemoryPass();

} // namespace fusec::compiler
