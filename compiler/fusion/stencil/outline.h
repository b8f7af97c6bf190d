// Fusions that are made before fuse-form-fusions, which keeps them as they are.
#pragma once

#include "dialects/fuse/ops.h"

#include "llvm/ADT/SetVector.h"

namespace fusec::compiler::stencil {

/// Whether a part of an array is so small that it is worth handling apart.
inline bool isFewOf(mlir::Value part, mlir::Value whole) {
  return 3 * fuse::sizeOf(part) <= fuse::sizeOf(whole);
}

/// What `members` use and do not make.
llvm::SetVector<mlir::Value> inputsOf(llvm::ArrayRef<mlir::Operation *> members);

/// A fusion of copies of `members`, after the last of them, that stores one element of each of
/// `results` for each of its rows.
fuse::FusionOp copyIntoFusion(llvm::ArrayRef<mlir::Operation *> members, mlir::ValueRange results,
                              int64_t rows, llvm::StringRef cut);

/// Users must come after their operands.
void eraseUnused(llvm::ArrayRef<mlir::Operation *> ops);

/// Puts each op that stands before one of its operands right after the last of them.
void restoreOrder(mlir::Block &body);

} // namespace fusec::compiler::stencil
