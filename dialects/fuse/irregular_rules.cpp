// The rules of the ops in irregular.td and random.td.
#include "dialects/fuse/rules.h"

namespace fusec::fuse {

using namespace mlir;

namespace {

std::optional<Fault> checkIndices(Value indices) {
  if (is_integer(dtypeOf(indices)))
    return std::nullopt;
  return Fault{"takes integer indices, not " + elementText(indices, dtypeOf(indices)) +
               ". Use fuse.cast."};
}

std::optional<Fault> checkVectorMask(Value mask) {
  if (dtypeOf(mask) == DType::Bool && shapeOf(mask).size() == 1)
    return std::nullopt;
  return Fault{"takes a mask of i1 with one axis, not " + textOf(mask.getType()) + "."};
}

std::optional<Fault> checkKeys(ValueRange keys) {
  for (Value key : keys)
    if (dtypeOf(key) != DType::UInt64 || !shapeOf(key).empty())
      return Fault{"takes a seed and a draw of one ui64 each, not " + textOf(key.getType()) + "."};
  return std::nullopt;
}

Checked<Shape> pointsOf(ScatterOp::Adaptor op) {
  return scatterPoints(shapeOf(op.getDestination()), shapeOf(op.getIndices()),
                       shapeOf(op.getValues()),
                       op.getMask() ? shapeOf(op.getMask()) : ArrayRef<int64_t>(), op.getAxis());
}

} // namespace

Checked<ArraySpec> GatherOp::infer(Adaptor op) {
  Value input = op.getInput(), indices = op.getIndices();
  if (std::optional<Fault> fault = checkIndices(indices))
    return *fault;
  return array(dtypeOf(input), gatherShape(shapeOf(input), shapeOf(indices), op.getAxis()));
}

Checked<ArraySpec> ScatterOp::infer(Adaptor op) {
  if (std::optional<Fault> fault = checkIndices(op.getIndices()))
    return *fault;
  if (op.getMask() && dtypeOf(op.getMask()) != DType::Bool)
    return Fault{"takes a mask of i1, not " + textOf(op.getMask().getType()) + ". Use fuse.cast."};
  if (Checked<DType> dtype = commonDType({op.getDestination(), op.getValues()}); !dtype)
    return dtype.fault();
  if (std::optional<Fault> fault = checkOperand(op.getKind(), dtypeOf(op.getValues())))
    return Fault{std::string(name(op.getKind())) + " " + fault->message};
  return sameAs(op.getDestination(), pointsOf(op));
}

Shape ScatterOp::getPoints() { return *pointsOf(*this); }

Checked<ArraySpec> CompactOp::infer(Adaptor op) {
  ArrayRef<int64_t> shape = shapeOf(op.getInput());
  if (std::optional<Fault> fault = checkVectorMask(op.getMask()))
    return *fault;
  Checked<int64_t> axis = normalizeAxis(op.getAxis(), shape.size());
  if (axis && !compatible(shape.slice(*axis, 1), shapeOf(op.getMask())))
    return Fault{llvm::formatv("a mask of shape {0} does not match axis {1} of shape {2}.",
                               shapeText(shapeOf(op.getMask())), op.getAxis(), shapeText(shape))};
  return sameAs(op.getInput(), axis);
}

Checked<ArraySpec> CountOp::infer(Adaptor op) {
  if (std::optional<Fault> fault = checkVectorMask(op.getMask()))
    return *fault;
  return ArraySpec{DType::Int64, {}};
}

Checked<ArraySpec> SortOp::infer(Adaptor op) {
  if (std::optional<Fault> fault = checkOrdered(dtypeOf(op.getInput())))
    return *fault;
  ArrayRef<int64_t> shape = shapeOf(op.getInput());
  if (Checked<int64_t> axis = normalizeAxis(op.getAxis(), shape.size()); !axis)
    return axis.fault();
  return ArraySpec{op.getPositions() ? DType::Int64 : dtypeOf(op.getInput()), shape};
}

Checked<ArraySpec> SearchOp::infer(Adaptor op) {
  if (Checked<DType> dtype = commonDType(op.getOperands()); !dtype)
    return dtype.fault();
  if (std::optional<Fault> fault = checkOrdered(dtypeOf(op.getSorted())))
    return *fault;
  if (shapeOf(op.getSorted()).size() != 1)
    return Fault{"searches one axis, not shape " + shapeText(shapeOf(op.getSorted())) + "."};
  return ArraySpec{DType::Int64, shapeOf(op.getValues())};
}

Checked<ArraySpec> PhiloxOp::infer(Adaptor op) {
  if (std::optional<Fault> fault = checkKeys(op.getOperands()))
    return *fault;
  return array(DType::UInt32, checkShape(Shape{op.getBlocks(), 4}));
}

Checked<ArraySpec> RandomOp::infer(Adaptor op) {
  if (std::optional<Fault> fault = checkKeys({op.getSeed(), op.getDraw()}))
    return *fault;
  Checked<DType> dtype = namedDType(op.getElement());
  Checked<Shape> shape = listedShape(op);
  if (!dtype || !shape)
    return dtype ? shape.fault() : dtype.fault();
  bool bits = op.getKind() == RandomKind::Bits;
  if (!(bits ? is_integer(*dtype) : is_float(*dtype)))
    return Fault{llvm::formatv("{0} gives {1}, not {2}.", name(op.getKind()),
                               bits ? "integers" : "floats", op.getElement())};
  return array(*dtype, checkShape(*shape));
}

} // namespace fusec::fuse
