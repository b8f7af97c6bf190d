// Which arrays a library can read and write where they lie.
#pragma once

#include "dialects/fuse/ops.h"

namespace fusec::compiler {

/// The extents of an operand's matrices: how many there are, their rows and their columns.
using MatrixShape = std::array<int64_t, 3>;

/// An operand of a fuse.gemm, and its view.
struct MatrixOperand {
  mlir::Value array;
  std::array<int64_t, 4> view;
  /// In memory, if it was found in place.
  int64_t rowStride = 0, columnStride = 0;
};

/// The input of the op that made `value`, if that exchanges just the last two axes.
mlir::Value beforeTranspose(mlir::Value value);

class MatrixOperands {
public:
  explicit MatrixOperands(mlir::func::FuncOp function);

  /// Sees through the views that made `value`, which is broadcast to `whole` and reshaped to
  /// `shape`. Nothing if that would not give the library a layout that it takes.
  std::optional<MatrixOperand> inPlace(mlir::Value value, llvm::ArrayRef<int64_t> whole,
                                       MatrixShape shape) const;

  /// Whether `value`, once it is stored, is sure to be row-major and aligned.
  bool isPlain(mlir::Value value) const;

  /// Gives the uses of `old` to `value`, which then lies where `old` would have.
  void replace(mlir::Value old, mlir::Value value);

private:
  mlir::func::FuncOp function;
  /// The first values of the chains of updates that may lie in an argument that is not plain.
  llvm::DenseSet<mlir::Value> irregular;
};

} // namespace fusec::compiler
