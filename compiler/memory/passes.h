// Memory planning: gives each result of each fusion a home.
#pragma once

#include "mlir/Pass/Pass.h"

namespace fusec::compiler {

/// `fuse-plan-memory`.
std::unique_ptr<mlir::Pass> createPlanMemoryPass();

} // namespace fusec::compiler
