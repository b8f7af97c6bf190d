// Single slices of an array, and the indices that reach many of them at once.
#pragma once

#include "compiler/simplify/formula.h"

namespace fusec::compiler {

/// A batch holds all its slices at once, and moving a larger one takes longer than its launch.
inline constexpr int64_t kSmallBytes = int64_t{64} * 1024;

inline int64_t bytesOf(mlir::Value value) {
  return fuse::sizeOf(value) * itemsize(fuse::dtypeOf(value));
}

/// Whether `slice` is all of `array` at the one position that `index` gives.
bool isOneSlice(mlir::Value slice, mlir::Value array, mlir::Value index, int64_t axis);

/// `first`, `first + step` and so on, along an axis of `array`.
mlir::Value evenlySpaced(Formula &formula, Operand first, int64_t step, int64_t count,
                         mlir::Value array, int64_t axis);

} // namespace fusec::compiler
