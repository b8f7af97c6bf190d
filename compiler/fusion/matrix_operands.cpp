// Follows strides through views. A fuse.gemm counts elements in row-major order, and the library
// counts them in memory, so a view must have strides in both.

#include "compiler/fusion/matrix_operands.h"

#include "runtime/core/matrices.h"
#include "runtime/core/shapes.h"

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using mlir::Operation;
using mlir::Value;

struct Strided {
  Shape shape;
  Strides strides;
  int64_t first = 0;

  Strided broadcast(ArrayRef<int64_t> to) const {
    Strided result{to, Strides(to.size()), first};
    for (auto [axis, extent] : llvm::enumerate(shape))
      result.strides[to.size() - shape.size() + axis] = extent > 1 ? strides[axis] : 0;
    return result;
  }

  Strided transpose(ArrayRef<int64_t> permutation) const {
    Strided result{.first = first};
    for (int64_t axis : permutation) {
      result.shape.push_back(shape[axis]);
      result.strides.push_back(strides[axis]);
    }
    return result;
  }

  Strided slice(ArrayRef<fuse::Range> ranges) const {
    Strided result{.first = first};
    for (auto [range, stride] : llvm::zip_equal(ranges, strides)) {
      result.first += range.start * stride;
      result.shape.push_back(range.count);
      result.strides.push_back(range.step * stride);
    }
    return result;
  }

  /// Each new axis is cut from a run of evenly spaced elements, which grows by old axes as needed.
  std::optional<Strided> reshape(ArrayRef<int64_t> to) const {
    Strided result{to, Strides(to.size()), first};
    size_t old = shape.size();
    int64_t run = 1, spacing = 0;
    for (size_t axis = to.size(); axis-- > 0;) {
      if (to[axis] == 1)
        continue;
      for (; run % to[axis] != 0; run *= shape[old]) {
        --old;
        if (run == 1)
          spacing = strides[old];
        else if (shape[old] > 1 && strides[old] != spacing * run)
          return std::nullopt;
      }
      result.strides[axis] = spacing;
      spacing *= to[axis];
      run /= to[axis];
    }
    return result;
  }

  std::optional<Strided> through(Operation *view) const {
    if (auto op = llvm::dyn_cast<fuse::TransposeOp>(view))
      return transpose(op.getPermutation());
    if (auto op = llvm::dyn_cast<fuse::SliceOp>(view))
      return slice(op.getRanges());
    ArrayRef<int64_t> to = fuse::shapeOf(view->getResult(0));
    return llvm::isa<fuse::BroadcastOp>(view) ? broadcast(to) : reshape(to);
  }
};

/// The view that made `value`, if its input is the better array to have in memory.
Operation *viewBehind(Value value) {
  Operation *op = value.getDefiningOp();
  // Storing the slice computes only the elements that are wanted.
  if (auto slice = llvm::dyn_cast_if_present<fuse::SliceOp>(op))
    return slice.getInput().getDefiningOp<fuse::MapOp>() && slice.getInput().hasOneUse() ? nullptr
                                                                                         : op;
  return llvm::isa_and_present<fuse::TransposeOp, fuse::BroadcastOp, fuse::ReshapeOp>(op) ? op
                                                                                          : nullptr;
}

/// The array whose memory `value` may take over, by way of updates in place.
Value firstOfChain(Value value) {
  while (llvm::isa_and_present<fuse::UpdateOp, fuse::ScatterOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

bool isPlainArgument(mlir::func::FuncOp function, unsigned number) {
  rt::Parameter parameter = fuse::parameterOf(function, number);
  return !parameter.scalar && parameter.alignment == rt::kVectorBytes &&
         rt::isRowMajor(parameter.shape, parameter.strides);
}

} // namespace

Value beforeTranspose(Value value) {
  auto op = value.getDefiningOp<fuse::TransposeOp>();
  if (!op)
    return nullptr;
  ArrayRef<int64_t> order = op.getPermutation();
  const int64_t last = std::ssize(order) - 1;
  const bool exchanges = last > 0 && order[last - 1] == last && order[last] == last - 1;
  return exchanges && llvm::is_sorted(order.drop_back(2)) ? op.getInput() : Value();
}

MatrixOperands::MatrixOperands(mlir::func::FuncOp function) : function(function) {
  for (auto [number, result] : llvm::enumerate(function.front().getTerminator()->getOperands()))
    if (std::optional<int> into = fuse::intoOf(function, number);
        into && !isPlainArgument(function, *into))
      irregular.insert_range(
          std::array<Value, 2>{function.getArgument(*into), firstOfChain(result)});
}

bool MatrixOperands::isPlain(Value value) const {
  if (auto argument = llvm::dyn_cast<mlir::BlockArgument>(value))
    return isPlainArgument(function, argument.getArgNumber());
  return !fuse::isScalar(value) && !value.getDefiningOp<fuse::EmptyOp>() &&
         !irregular.contains(firstOfChain(value));
}

void MatrixOperands::replace(Value old, Value value) {
  old.replaceAllUsesWith(value);
  if (irregular.contains(old))
    irregular.insert(value);
}

std::optional<MatrixOperand> MatrixOperands::inPlace(Value value, ArrayRef<int64_t> whole,
                                                     MatrixShape shape) const {
  llvm::SmallVector<Operation *> views;
  for (; Operation *view = viewBehind(value); value = view->getOperand(0))
    views.push_back(view);
  auto argument = llvm::dyn_cast<mlir::BlockArgument>(value);
  if (!argument && !isPlain(value))
    return std::nullopt;

  auto follow = [&](Strides strides) {
    std::optional<Strided> seen = Strided{fuse::shapeOf(value), std::move(strides)};
    for (Operation *view : llvm::reverse(views))
      seen = seen ? seen->through(view) : seen;
    return seen ? seen->broadcast(whole).reshape(shape) : seen;
  };
  std::optional<Strided> flat = follow(rt::rowMajorStrides(fuse::shapeOf(value)));
  std::optional<Strided> stored =
      argument ? follow(fuse::parameterOf(function, argument.getArgNumber()).strides) : flat;
  if (!flat || !stored || *llvm::min_element(flat->strides) < 0 || stored->strides[0] < 0 ||
      !rt::isBlasLayout(shape[1], shape[2], stored->strides[1], stored->strides[2]))
    return std::nullopt;
  return MatrixOperand{value,
                       {flat->first, flat->strides[0], flat->strides[1], flat->strides[2]},
                       stored->strides[1],
                       stored->strides[2]};
}

} // namespace fusec::compiler
