// The parts of fuse-decompose that have files of their own. Each gives what replaces its op, once
// cast and broadcast to its type, or the op's own result. That result has elements. What they build
// is not visited again, so it must be primitive and in its one form.
#pragma once

#include "compiler/simplify/formula.h"

namespace fusec::compiler {

inline int64_t axisOf(int64_t axis, mlir::Value array) {
  return *fuse::normalizeAxis(axis, fuse::shapeOf(array).size());
}

// decompose_indexing.cpp
Operand decompose(Formula &formula, fuse::GatherOp op);
Operand decompose(Formula &formula, fuse::ScatterOp op);
Operand decompose(Formula &formula, fuse::CompactOp op);
Operand decompose(Formula &formula, fuse::CountOp op);

// decompose_scans.cpp
Operand decompose(Formula &formula, fuse::CumulativeOp op);
Operand decompose(Formula &formula, fuse::ScanOp op);
/// The scan of `x` by one pointwise op, in its own dtype; with `last`, only its last element.
Operand scanBy(Formula &formula, fuse::MapKind kind, Operand x, int64_t axis, bool last = false);

// decompose_ordering.cpp
Operand decompose(Formula &formula, fuse::SortOp op);
Operand decompose(Formula &formula, fuse::SearchOp op);

// decompose_random.cpp
Operand decompose(Formula &formula, fuse::RandomOp op);

// decompose_matmul.cpp
Operand decompose(Formula &formula, fuse::MatmulOp op);

} // namespace fusec::compiler
