// Builds primitive ops from C++ expressions, folding constants by the reference's arithmetic.
#include "compiler/simplify/formula.h"

#include <numbers>

namespace fusec::compiler {

using namespace mlir;
using namespace fuse;

Operand Formula::cast(Operand operand, DType dtype) {
  if (!operand.value)
    return constant(dtype, fromDouble(operand.number, dtype));
  if (dtypeOf(operand.value) == dtype)
    return operand;
  if (auto known = operand.value.getDefiningOp<ConstantOp>())
    return constant(dtype, castElement(known.getBits(), dtypeOf(operand.value), dtype));
  return create<CastOp>(operand.value, dtype);
}

Operand Formula::reshape(Operand operand, ArrayRef<int64_t> shape) {
  return shapeOf(operand.value) == shape ? operand : create<ReshapeOp>(operand.value, shape);
}

Value Formula::conform(Operand operand, DType dtype, ArrayRef<int64_t> shape) {
  Value value = cast(operand, dtype).value;
  return !isScalar(value) && shapeOf(value) == shape ? value
                                                     : create<BroadcastOp>(value, shape).value;
}

Operand Formula::map(MapKind kind, ArrayRef<Operand> operands) {
  size_t conditions = typeRule(kind) == TypeRule::Select ? 1 : 0;
  // Every formula has an array among the operands that share a dtype.
  DType dtype = dtypeOf(llvm::find_if(operands.drop_front(conditions), [](Operand each) {
                          return each.value;
                        })->value);
  // A composite of 16-bit floats rounds once, at its end.
  DType working = isPrimitive(kind) ? dtype : computeType(dtype);

  std::array<Operand, kMaxArity> arrays;
  std::array<Bits, kMaxArity> bits{};
  SmallVector<Value, kMaxArity> values;
  size_t constants = 0;
  for (auto [position, operand] : llvm::enumerate(operands)) {
    arrays[position] = cast(operand, position < conditions ? DType::Bool : working);
    values.push_back(arrays[position].value);
    if (auto known = values.back().getDefiningOp<ConstantOp>()) {
      bits[position] = known.getBits();
      ++constants;
    }
  }

  DType result = resultType(kind, dtype);
  if (!isPrimitive(kind))
    return cast(expand(kind, arrays[0], arrays[1], arrays[2]), result);
  if (constants == operands.size())
    return constant(result, evaluatorOf(kind, dtype)(dtype, bits[0], bits[1], bits[2]));
  return create<MapOp>(kind, ValueRange(values));
}

Operand Formula::expand(MapKind kind, Operand a, Operand b, Operand c) {
  switch (kind) {
#define FUSEC_COMPOSITE(Enumerator, name, arity, rule, definition)                                 \
  case MapKind::Enumerator:                                                                        \
    return definition;
#include "fusec/pointwise.def"
  default:
    llvm_unreachable("a primitive has no definition");
  }
}

} // namespace fusec::compiler
