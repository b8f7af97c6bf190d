// The two steps of fuse-form-recurrences.
#pragma once

#include "dialects/fuse/ops.h"

namespace fusec::compiler::recurrence {

/// The results of a loop that is an elementwise recurrence along an axis, from a stepwise scan that
/// this builds before it. It may leave dead ops behind, whatever it gives.
std::optional<llvm::SmallVector<mlir::Value>> resultsAsScan(fuse::ForLoopOp loop);

/// Does the same for the loops that were unrolled into a block, and redirects the uses of their
/// ops. Returns whether it tried any, and so left dead ops.
bool rollRepeats(mlir::Block &block);

} // namespace fusec::compiler::recurrence
