// The arithmetic of a reduction: its tuple's identity, and how two tuples combine. Combining is
// commutative to the bit, so that threads that meet in either order agree.
#pragma once

#include "compiler/schedule/form.h"
#include "compiler/schedule/kernel_builder.h"

namespace fusec::compiler {

class Combiner {
public:
  Combiner(KernelBuilder &builder, const Form &form, int reduction);

  /// The members of the tuple.
  size_t size() const { return dtypes.size(); }
  /// The shared memory that a thread needs to pass a tuple on.
  int scratchBytes() const;

  Values identity() const;
  Values combine(mlir::ValueRange a, mlir::ValueRange b) const;
  /// Combines in a balanced tree, which keeps both the error and the chain of latencies short.
  Values combineAll(llvm::ArrayRef<Values> tuples) const;

private:
  KernelBuilder &builder;
  fuse::ReduceKind kind;
  llvm::SmallVector<DType, 2> dtypes;
};

} // namespace fusec::compiler
