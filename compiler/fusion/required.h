// The values that must be in memory, whatever fusion decides about the others.
#pragma once

#include "compiler/analysis/reads.h"

namespace fusec::compiler {

/// The value in whose memory a gather finds its table: the table itself, or what that is a reshape
/// of, if that is sure to lie in row-major order.
mlir::Value memoryOf(mlir::Value table);

llvm::DenseSet<mlir::Value> requiredValues(mlir::Block &body);

} // namespace fusec::compiler
