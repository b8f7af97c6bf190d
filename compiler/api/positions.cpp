// Building positions, gathers and scatters.
#include "compiler/api/positions.h"

#include "compiler/api/call.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/manipulation.h"

namespace fusec::api {

ValuePtr mapOf(fuse::MapKind kind, std::vector<ValuePtr> operands) {
  Shape shape;
  for (const ValuePtr &operand : operands)
    shape = checked(fuse::broadcastShapes(shape, operand->shape()));
  return makeMap(kind, std::move(shape), std::move(operands));
}

ValuePtr constantLike(const ValuePtr &model, Scalar number) {
  return makeConstant(number.astype(model->dtype()));
}

ValuePtr countingTo(int64_t count, DType dtype) {
  return castTo(makeValue({.opcode = Opcode::Iota, .dtype = DType::Int64, .shape = {count}}),
                dtype);
}

ValuePtr runningTotal(ValuePtr vector) {
  compiler::Node op = {.opcode = Opcode::Cumulative,
                       .kind = static_cast<uint8_t>(fuse::ReduceKind::Sum),
                       .dtype = fuse::resultType(fuse::ReduceKind::Sum, vector->dtype()),
                       .shape = vector->shape(),
                       .numbers = {0}};
  return makeValue(std::move(op), {std::move(vector)});
}

ValuePtr laidAlong(ValuePtr value, int axis, size_t rank) {
  Shape shape(rank, 1);
  shape[axis] = fuse::elementCount(value->shape());
  return reshapeTo(std::move(value), shape);
}

int resolveAxis(int axis, int rank) { return static_cast<int>(resolveAxes(axis, rank).front()); }

std::pair<Array, int> axisOrFlattened(const Operand &x, std::optional<int> axis) {
  const Array source = arrayOf(x);
  if (axis)
    return {source, resolveAxis(*axis, source.ndim())};
  return {reshape(source, {source.size()}), 0};
}

ValuePtr readIndices(const Array &x) {
  if (!is_integer(x.dtype()))
    fail(Cause::Index, "takes integer indices, not {}. Cast them to an integer.", name(x.dtype()));
  return read(x);
}

ValuePtr gatherAlong(ValuePtr source, ValuePtr indices, int axis) {
  compiler::Node op = {
      .opcode = Opcode::Gather,
      .dtype = source->dtype(),
      .shape = checked(fuse::gatherShape(source->shape(), indices->shape(), axis), Cause::Index),
      .numbers = {axis}};
  return makeValue(std::move(op), {std::move(source), std::move(indices)});
}

ValuePtr scatterAlong(fuse::ScatterKind kind, ValuePtr destination, ValuePtr indices,
                      ValuePtr values, int axis, ValuePtr mask) {
  checked(fuse::gatherShape(destination->shape(), indices->shape(), axis), Cause::Index);
  checked(fuse::scatterPoints(destination->shape(), indices->shape(), values->shape(),
                              mask ? mask->shape() : Shape(), axis));
  compiler::Node op = {.opcode = Opcode::Scatter,
                       .kind = static_cast<uint8_t>(kind),
                       .dtype = destination->dtype(),
                       .shape = destination->shape(),
                       .numbers = {axis}};
  std::vector operands = {std::move(destination), std::move(indices), std::move(values)};
  if (mask)
    operands.push_back(std::move(mask));
  return makeValue(std::move(op), std::move(operands));
}

ValuePtr faultUnless(ValuePtr holds, ValuePtr value) {
  const Shape shape = value->shape();
  ValuePtr row = castTo(mapOf(fuse::MapKind::LogicalNot, {std::move(holds)}), DType::Int32);
  return reshapeTo(
      gatherAlong(laidAlong(std::move(value), 1, 2), laidAlong(std::move(row), 0, 2), 0), shape);
}

Array provided(const Array &holds, const Array &result, std::string_view complaint) {
  if (is_tracing())
    return makeArray(faultUnless(read(holds), read(result)), result.device());
  eval(holds, result);
  if (!holds)
    fail("{}", complaint);
  return result;
}

} // namespace fusec::api
