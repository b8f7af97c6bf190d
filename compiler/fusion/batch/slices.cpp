// Positions are i64, as the number of a turn is.
#include "compiler/fusion/batch/slices.h"

namespace fusec::compiler {

using namespace mlir;
using namespace fuse;

bool isOneSlice(Value slice, Value array, Value index, int64_t axis) {
  if (axis < 0)
    return false;
  Shape shape = shapeOf(array);
  shape[axis] = 1;
  return sizeOf(index) == 1 && dtypeOf(index) == DType::Int64 && llvm::equal(shapeOf(slice), shape);
}

Value evenlySpaced(Formula &formula, Operand first, int64_t step, int64_t count, Value array,
                   int64_t axis) {
  Operand steps = formula.create<IotaOp>(DType::Int64, count);
  if (step != 1)
    steps = steps * formula.constant(DType::Int64, step);
  Shape shape(shapeOf(array).size(), 1);
  shape[axis] = count;
  return formula.reshape(formula.reshape(first, {}) + steps, shape).value;
}

} // namespace fusec::compiler
