// Which elements of its operands an op reads for one element of its result. This is the one place
// that knows what the views mean: fusion follows it to decide, and the nest to compute.
#pragma once

#include "compiler/analysis/cost_model.h"
#include "compiler/analysis/index.h"
#include "dialects/fuse/ops.h"

namespace fusec::compiler {

/// The variables of a fusion's iteration space. Rows are independent, and reductions run over the
/// columns. A schedule that shares the columns out among blocks adds the third.
enum Variable : uint8_t { kRow, kColumn, kSplit };

/// Marks a reduction inside a fusion that is written out element by element, rather than run over
/// the fusion's columns.
inline constexpr llvm::StringLiteral kUnrolledAttr = "fuse.unrolled";

/// Marks one that runs over the fusion's rows, and has a result for each column.
inline constexpr llvm::StringLiteral kAcrossRowsAttr = "fuse.across_rows";

struct Read {
  mlir::Value operand;
  /// It may lie outside the operand where the conditions do not hold.
  Indices at;
  /// For an op that picks one of its reads: it takes the first whose conditions all hold.
  Bounds when;
  /// The element depends on data. `at` is zero along that axis, and the operand must be in memory.
  bool gathers = false;
};

/// Whether the op is a primitive on static shapes, as the functions below need.
bool isFusable(mlir::Operation *op);
/// Whether the op's element is one of the elements that it reads, unchanged.
bool picks(mlir::Operation *op);
/// Whether it picks from a single operand, always.
bool isView(mlir::Operation *op);
mlir::Value behindViews(mlir::Value value);

/// The reads for the element `at` of the op's result, less those that can never be picked. A
/// reduction is taken as unrolled. For a scatter, `at` is one of its points, and its destination is
/// left out.
llvm::SmallVector<Read, 2> readsOf(mlir::Operation *op, llvm::ArrayRef<Index> at);

/// Whether the reduction gives the position of its extreme, rather than a value.
bool findsPosition(fuse::ReduceKind kind);
/// Whether it rescales what it has so far whenever the maximum or the mean moves.
bool corrects(fuse::ReduceKind kind);
/// These three are for an op that runs along a fusion's columns: a reduction, a scan or a sort. The
/// first says how many elements of its input make up a row.
int64_t sweptExtent(mlir::Operation *op);
ReductionShape sweptShape(mlir::Operation *op);
/// The element of its input that is number `position` of row `row`.
Indices sweptElement(mlir::Operation *op, const Index &row, const Index &position);

/// The element of an array that is element `at` of a slice of it.
Indices sliceElement(llvm::ArrayRef<fuse::Range> ranges, llvm::ArrayRef<Index> at);

/// The op that defines `value`, if that writes into the memory of its first operand: an update in
/// place, or a scatter. Otherwise null.
mlir::Operation *writerOf(mlir::Value value);
/// The value whose elements a fusion computes in order to store `result`: what its writer puts in,
/// if it has one, and otherwise all of it.
mlir::Value computedPart(mlir::Value result);
/// The operand of a fusion whose memory the value `yielded` takes over, or null.
mlir::OpOperand *destinationOf(fuse::FusionOp fusion, mlir::Value yielded);

} // namespace fusec::compiler
