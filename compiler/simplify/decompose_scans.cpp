// Leaves one form of scan, along an axis of several elements:
//
//   cumulative(sum, x)   ->  scan(add, cast(x)), in the accumulator's dtype
//   a scan of 1 element  ->  that element; if it is stepwise, the first of a scan of 2
#include "compiler/simplify/decompose.h"

namespace fusec::compiler {

using namespace mlir;
using namespace fuse;

Operand scanBy(Formula &formula, MapKind kind, Operand x, int64_t axis, bool last) {
  if (shapeOf(x.value)[axis] == 1)
    return x;
  Operand result = formula.create<ScanOp>(ValueRange(x.value), axis, 0, last);
  auto scan = result.value.getDefiningOp<ScanOp>();
  Block &body = scan.getCombiner().emplaceBlock();
  Type element = arrayType(scan.getContext(), dtypeOf(x.value), {});
  body.addArguments({element, element}, {scan.getLoc(), scan.getLoc()});
  auto inner = ImplicitLocOpBuilder::atBlockEnd(scan.getLoc(), &body);
  YieldOp::create(inner, MapOp::create(inner, kind, body.getArguments()).getResult());
  return result;
}

Operand decompose(Formula &formula, CumulativeOp op) {
  DType dtype = accumulatorType(op.getKind(), dtypeOf(op.getInput()));
  return scanBy(formula, combinerOf(op.getKind()), formula.cast(formula.of(op.getInput()), dtype),
                axisOf(op.getAxis(), op));
}

Operand decompose(Formula &formula, ScanOp op) {
  op.setAxis(axisOf(op.getAxis(), op));
  Value member = op.getInputs()[op.getMember()];
  Shape shape = shapeOf(member);
  if (shape[op.getAxis()] != 1 || !op.getStepwise())
    return formula.of(shape[op.getAxis()] == 1 ? member : op.getResult());

  SmallVector<Range> first =
      llvm::map_to_vector(shape, [](int64_t extent) { return Range{.count = extent}; });
  shape[op.getAxis()] = 2;
  SmallVector<Value> inputs = llvm::map_to_vector(op.getInputs(), [&](Value input) {
    return formula.conform(formula.of(input), dtypeOf(input), shape);
  });
  Operand longer =
      formula.create<ScanOp>(ValueRange(inputs), op.getAxis(), op.getMember(), false, true);
  longer.value.getDefiningOp<ScanOp>().getCombiner().takeBody(op.getCombiner());
  return formula.create<SliceOp>(longer.value, ArrayRef<Range>(first));
}

} // namespace fusec::compiler
