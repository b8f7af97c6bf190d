// The arithmetic of a reduction: its tuple's identity, how elements enter it, and how two tuples
// combine. Combining is commutative to the bit, so that threads that meet in either order agree,
// but for a scan by a user's function, which takes the earlier tuple first.
#pragma once

#include "compiler/schedule/form.h"
#include "compiler/schedule/kernel_builder.h"

namespace fusec::compiler {

/// The operands of a Reduce at some points, or their factors if it addsProduct. They count only
/// where `valid` holds.
struct Batch {
  llvm::SmallVector<Values, 0> operands;
  mlir::Value valid;
};

/// The element that leaves any other unchanged under a sum, a product, a minimum or a maximum.
mlir::Value identityOf(KernelBuilder &builder, fuse::MapKind op, DType dtype);

class Combiner {
public:
  Combiner(KernelBuilder &builder, const Form &form, int reduction);

  llvm::ArrayRef<DType> tuple() const { return dtypes; }
  /// Takes one tuple off the front of `values`.
  mlir::ValueRange take(mlir::ValueRange &values) const;

  Values identity() const;
  Values combine(mlir::ValueRange a, mlir::ValueRange b) const;
  Values accumulate(mlir::ValueRange total, llvm::ArrayRef<Batch> batches) const;

private:
  using Value = mlir::Value;

  Value constant(double value) const;
  Value map(fuse::MapKind op, llvm::ArrayRef<Value> operands) const;
  /// Combines `start` with `term` of each valid element, by a pointwise op.
  Value fold(fuse::MapKind op, Value start, llvm::ArrayRef<Batch> batches,
             llvm::function_ref<Value(Value)> term) const;

  Values applyFunction(mlir::ValueRange a, mlir::ValueRange b) const;
  Value addProducts(Value total, llvm::ArrayRef<Batch> batches) const;
  /// 1 / count, to about an ulp, and finite if the count is 0.
  Value inverseOf(Value count) const;
  Value positionIfAttained(mlir::ValueRange tuple, Value extreme, Value otherwise) const;
  Values findPosition(mlir::ValueRange total, llvm::ArrayRef<Batch> batches) const;
  Values combinePositions(mlir::ValueRange a, mlir::ValueRange b) const;
  /// exp(x - maximum), which is 0 rather than NaN while both are still -inf.
  Value scaledExp(Value x, Value maximum) const;
  /// The moments of the union of two sets, the first no smaller than the second if it can be.
  Values joinMoments(mlir::ValueRange a, mlir::ValueRange b) const;
  Values momentsOf(llvm::ArrayRef<Batch> batches) const;

  KernelBuilder &builder;
  fuse::ReduceKind kind = fuse::ReduceKind::Sum;
  bool scans;
  /// If there is one, `kind` means nothing.
  const fuse::ScalarFunction *function = nullptr;
  llvm::SmallVector<DType, 3> dtypes;
};

/// For the tuples of several combiners, laid end to end.
Values identitiesOf(llvm::ArrayRef<Combiner> combiners);
Values combineAll(llvm::ArrayRef<Combiner> combiners, mlir::ValueRange earlier,
                  mlir::ValueRange later);
/// Fills the region of a simt.reduce or a simt.scan of such tuples.
void fillCombiner(KernelBuilder &builder, mlir::Region &region, llvm::ArrayRef<Combiner> combiners,
                  mlir::ValueRange tuples);

} // namespace fusec::compiler
