// A stack is an array that holds a value for each turn of a loop, along a new first axis.
#pragma once

#include "compiler/simplify/formula.h"

namespace fusec::compiler::recurrence {

/// Fewer turns than this are better unrolled, since they then fuse with all that is around them.
inline constexpr int64_t kMinTurns = 16;

Shape stacked(int64_t turns, llvm::ArrayRef<int64_t> shape);
/// The ranges that pick all of an array.
llvm::SmallVector<fuse::Range> wholeOf(llvm::ArrayRef<int64_t> shape);
Shape countsOf(llvm::ArrayRef<fuse::Range> box);

mlir::Value zeros(Formula &formula, DType dtype, llvm::ArrayRef<int64_t> shape);
/// Some of the turns of a stack.
mlir::Value turnsOf(Formula &formula, mlir::Value stack, fuse::Range turns);
/// The value of one turn.
mlir::Value atTurn(Formula &formula, mlir::Value stack, int64_t turn);

/// The stack of an array's slabs, which are one element thick along `axis`.
mlir::Value splitAlong(Formula &formula, mlir::Value array, int64_t axis);
/// The other way round, for a stack whose values have as many elements as `slab`.
mlir::Value joinAlong(Formula &formula, mlir::Value stack, llvm::ArrayRef<int64_t> slab,
                      int64_t axis);

} // namespace fusec::compiler::recurrence
