// Views of stacks.
#include "compiler/simplify/recurrence/stacks.h"

namespace fusec::compiler::recurrence {

using namespace mlir;
using namespace fuse;

namespace {

Value moveAxis(Formula &formula, Value array, int64_t from, int64_t to) {
  auto order = llvm::to_vector(llvm::seq(std::ssize(shapeOf(array))));
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return from == to ? array : formula.create<TransposeOp>(array, ArrayRef<int64_t>(order)).value;
}

} // namespace

Shape stacked(int64_t turns, ArrayRef<int64_t> shape) {
  Shape all = shape;
  all.insert(all.begin(), turns);
  return all;
}

SmallVector<Range> wholeOf(ArrayRef<int64_t> shape) {
  return llvm::map_to_vector(shape, [](int64_t extent) { return Range{.count = extent}; });
}

Shape countsOf(ArrayRef<Range> box) {
  auto counts = llvm::map_range(box, std::mem_fn(&Range::count));
  return {counts.begin(), counts.end()};
}

Value zeros(Formula &formula, DType dtype, ArrayRef<int64_t> shape) {
  // No constant is complex.
  return formula.conform(formula.create<CastOp>(formula.constant(DType::Bool, 0).value, dtype),
                         dtype, shape);
}

Value turnsOf(Formula &formula, Value stack, Range turns) {
  SmallVector<Range> box = wholeOf(shapeOf(stack));
  box.front() = turns;
  return formula.create<SliceOp>(stack, ArrayRef<Range>(box)).value;
}

Value atTurn(Formula &formula, Value stack, int64_t turn) {
  return formula
      .reshape(formula.of(turnsOf(formula, stack, {turn, 1, 1})), shapeOf(stack).drop_front())
      .value;
}

Value splitAlong(Formula &formula, Value array, int64_t axis) {
  Shape slab = shapeOf(array);
  int64_t turns = std::exchange(slab[axis], 1);
  return formula.reshape(formula.of(moveAxis(formula, array, axis, 0)), stacked(turns, slab)).value;
}

Value joinAlong(Formula &formula, Value stack, ArrayRef<int64_t> slab, int64_t axis) {
  Shape rest = slab;
  rest.erase(rest.begin() + axis);
  Value thin = formula.reshape(formula.of(stack), stacked(shapeOf(stack).front(), rest)).value;
  return moveAxis(formula, thin, 0, axis);
}

} // namespace fusec::compiler::recurrence
