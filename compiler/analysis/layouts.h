// Where the values of a function lie, once its memory is planned.
#pragma once

#include "compiler/analysis/nest.h"

namespace fusec::compiler {

/// The attribute of a function that holds the size of its arena.
inline constexpr llvm::StringLiteral kArenaBytesAttr = "fuse.arena_bytes";

/// A layout for each of arraysOf(fusion). Fails, with a diagnostic, if one has no home.
mlir::FailureOr<std::vector<ArrayLayout>> layoutsOf(fuse::FusionOp fusion);

ArrayLayout argumentLayout(mlir::func::FuncOp function, int number);
/// Of the function's result `number`, when `value` is that result and it has a buffer of its own.
ArrayLayout resultLayout(int number, mlir::Value value);
/// A row-major array that starts `position` bytes into the arena.
ArrayLayout arenaLayout(int64_t position, DType dtype, llvm::ArrayRef<int64_t> shape);

/// Elements from the first of an array to the one that is `position`th in row-major order.
int64_t distanceTo(int64_t position, llvm::ArrayRef<int64_t> shape,
                   llvm::ArrayRef<int64_t> strides);

} // namespace fusec::compiler
