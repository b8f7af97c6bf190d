// The values that must be in memory, whatever fusion decides about the others.
#pragma once

#include "compiler/analysis/reads.h"

namespace fusec::compiler {

llvm::DenseSet<mlir::Value> requiredValues(mlir::Block &body);

} // namespace fusec::compiler
