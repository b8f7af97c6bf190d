// The rule of each array op: what it takes, and the dtype and shape that it gives.
#include "dialects/fuse/rules.h"

namespace fusec::fuse {

using namespace mlir;

namespace {

Checked<SmallVector<Range>> resolveBounds(ArrayRef<int64_t> bounds, ArrayRef<int64_t> shape) {
  if (bounds.size() % 3 != 0)
    return Fault{"needs a start, a stop and a step for each slice."};
  if (bounds.size() / 3 > shape.size())
    return Fault{llvm::formatv("has {0} slices, but shape {1} has {2} axes.", bounds.size() / 3,
                               shapeText(shape), shape.size())};
  auto given = [&](size_t at) {
    return at < bounds.size() && bounds[at] != kUnknown ? std::optional(bounds[at]) : std::nullopt;
  };
  SmallVector<Range> ranges;
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    Slice slice{given(3 * axis), given(3 * axis + 1), given(3 * axis + 2).value_or(1)};
    Checked<Range> range = resolveSlice(slice, extent);
    if (!range)
      return range.fault();
    ranges.push_back(*range);
  }
  return ranges;
}

Checked<Shape> slicedShape(ArrayRef<int64_t> bounds, Value array) {
  Checked<SmallVector<Range>> ranges = resolveBounds(bounds, shapeOf(array));
  if (!ranges)
    return ranges.fault();
  Shape shape;
  for (const Range &range : *ranges)
    shape.push_back(range.count);
  return shape;
}

Axes listedOrAll(std::optional<ArrayRef<int64_t>> listed, Value input) {
  if (listed)
    return *listed;
  auto all = llvm::seq<int64_t>(std::ssize(shapeOf(input)));
  return {all.begin(), all.end()};
}

} // namespace

LogicalResult detail::inferResult(MLIRContext *context, std::optional<Location> location,
                                  StringRef opName, ValueRange operands,
                                  function_ref<Checked<ArraySpec>()> rule,
                                  SmallVectorImpl<Type> &types) {
  // The parser infers before anything has been verified.
  for (Type type : operands.getTypes()) {
    if (!isArrayType(type))
      return emitOptionalError(location, opName, ": ", type, " is not ", kArrayTypeText, ".");
    if (Checked<Shape> shape = checkShape(shapeOf(type)); !shape)
      return emitOptionalError(location, opName, ": ", shape.error());
  }
  Checked<ArraySpec> result = rule();
  if (!result)
    return emitOptionalError(location, opName, ": ", result.error());
  if (std::optional<Fault> fault = checkRoomForParts(result->dtype, result->shape))
    return emitOptionalError(location, opName, ": ", fault->message);
  types.push_back(arrayType(context, result->dtype, result->shape));
  return success();
}

Checked<ArraySpec> IotaOp::infer(Adaptor op) {
  Checked<DType> dtype = namedDType(op.getElement());
  Checked<Shape> shape = listedShape(op);
  if (!dtype || !shape)
    return dtype ? shape.fault() : dtype.fault();
  if (shape->size() != 1)
    return Fault{"has one axis, not shape " + shapeText(*shape) + ". Reshape or broadcast it."};
  return array(*dtype, checkShape(*shape));
}

Checked<ArraySpec> MapOp::infer(Adaptor op) {
  MapKind kind = op.getKind();
  ValueRange inputs = op.getInputs();
  auto fault = [&](const std::string &message) {
    return Fault{std::string(name(kind)) + " " + message};
  };
  if (std::ssize(inputs) != arity(kind))
    return fault(llvm::formatv("takes {0} operand(s), not {1}.", arity(kind), inputs.size()));

  bool selects = typeRule(kind) == TypeRule::Select;
  if (selects && dtypeOf(inputs[0]) != DType::Bool)
    return fault("takes a condition of i1, not " + textOf(inputs[0].getType()) +
                 ". Use fuse.cast.");
  Checked<DType> given = commonDType(inputs.drop_front(selects ? 1 : 0));
  Checked<DType> wanted = given ? operandType(kind, *given) : given;
  if (!wanted)
    return fault(wanted.error());
  if (*wanted != *given)
    return fault(llvm::formatv("does not take {0}. Cast its operands to {1}.",
                               elementText(inputs[0], *given), elementText(inputs[0], *wanted)));
  if (op.getApproximate() && (*given != DType::Float32 || !hasApproximation(kind)))
    return fault("has no approximate form on " + elementText(inputs[0], *given) + ".");

  Checked<Shape> shape = Shape();
  for (Value input : inputs)
    if (shape)
      shape = broadcastShapes(*shape, shapeOf(input));
  return array(resultType(kind, *given), shape);
}

Checked<ArraySpec> CastOp::infer(Adaptor op) {
  Checked<DType> dtype = namedDType(op.getElement());
  if (!dtype)
    return dtype.fault();
  if (std::optional<Fault> fault = checkCast(dtypeOf(op.getInput()), *dtype))
    return *fault;
  return ArraySpec{*dtype, shapeOf(op.getInput())};
}

Checked<ArraySpec> ReduceOp::infer(Adaptor op) {
  ReduceKind kind = op.getKind();
  if (op.getCorrection() && kind != ReduceKind::Var && kind != ReduceKind::Std)
    return Fault{std::string(name(kind)) + " takes no correction; only var and std do."};
  Value input = op.getInput();
  if (std::optional<Fault> fault = checkOperand(kind, dtypeOf(input)))
    return Fault{std::string(name(kind)) + " " + fault->message};
  Axes axes = listedOrAll(op.getListedAxes(), input);
  return array(resultType(kind, dtypeOf(input)),
               reduceShape(kind, shapeOf(input), axes, op.getKeepdims()));
}

Axes ReduceOp::resolveAxes() {
  Axes axes = *normalizeAxes(listedOrAll(getListedAxes(), getInput()), shapeOf(getInput()).size());
  llvm::sort(axes);
  return axes;
}

Checked<ArraySpec> SoftmaxOp::infer(Adaptor op) {
  Value input = op.getInput();
  if (!is_float(dtypeOf(input)))
    return Fault{"takes floats, not " + elementText(input, dtypeOf(input)) + ". Use fuse.cast."};
  return sameAs(input, normalizeAxis(op.getAxis(), shapeOf(input).size()));
}

Checked<ArraySpec> BroadcastOp::infer(Adaptor op) {
  Checked<Shape> shape = listedShape(op);
  return array(dtypeOf(op.getInput()), shape ? broadcastTo(shapeOf(op.getInput()), *shape) : shape);
}

Checked<ArraySpec> ReshapeOp::infer(Adaptor op) {
  Checked<Shape> shape = listedShape(op);
  return array(dtypeOf(op.getInput()), shape ? reshapeTo(shapeOf(op.getInput()), *shape) : shape);
}

Checked<ArraySpec> TransposeOp::infer(Adaptor op) {
  return array(dtypeOf(op.getInput()), transposeShape(shapeOf(op.getInput()), op.getPermutation()));
}

Checked<ArraySpec> SliceOp::infer(Adaptor op) {
  return array(dtypeOf(op.getInput()), slicedShape(op.getBounds(), op.getInput()));
}

SmallVector<Range> SliceOp::getRanges() { return *resolveBounds(getBounds(), shapeOf(getInput())); }

Checked<ArraySpec> FlipOp::infer(Adaptor op) {
  return sameAs(op.getInput(), normalizeAxes(op.getAxes(), shapeOf(op.getInput()).size()));
}

Checked<ArraySpec> RollOp::infer(Adaptor op) {
  return sameAs(op.getInput(), normalizeAxis(op.getAxis(), shapeOf(op.getInput()).size()));
}

Checked<ArraySpec> PadOp::infer(Adaptor op) {
  if (Checked<DType> dtype = commonDType(op.getOperands()); !dtype)
    return dtype.fault();
  if (!shapeOf(op.getFill()).empty())
    return Fault{"fills with one element, not shape " + shapeText(shapeOf(op.getFill())) + "."};
  return array(dtypeOf(op.getInput()),
               padShape(shapeOf(op.getInput()), op.getBefore(), op.getAfter()));
}

Checked<ArraySpec> ConcatOp::infer(Adaptor op) {
  std::vector<Shape> shapes;
  for (Value input : op.getInputs())
    shapes.push_back(shapeOf(input));
  Checked<Shape> shape = concatShape(shapes, op.getAxis());
  Checked<DType> dtype = shape ? commonDType(op.getInputs()) : shape.fault();
  if (!dtype)
    return dtype.fault();
  return array(*dtype, shape);
}

Checked<ArraySpec> UpdateOp::infer(Adaptor op) {
  if (Checked<DType> dtype = commonDType(op.getOperands()); !dtype)
    return dtype.fault();
  Checked<Shape> slice = slicedShape(op.getBounds(), op.getDestination());
  return sameAs(op.getDestination(), slice ? assignTo(shapeOf(op.getValue()), *slice) : slice);
}

SmallVector<Range> UpdateOp::getRanges() {
  return *resolveBounds(getBounds(), shapeOf(getDestination()));
}

SmallVector<int64_t> boundsOf(ArrayRef<Range> ranges, ArrayRef<int64_t> shape) {
  SmallVector<int64_t> bounds;
  for (auto [range, extent] : llvm::zip_equal(ranges, shape)) {
    if (range.count == 0) {
      bounds.append({kUnknown, 0, kUnknown});
      continue;
    }
    int64_t step = range.count == 1 ? 1 : range.step;
    int64_t stop = range.start + range.count * step;
    bounds.push_back(range.start == (step > 0 ? 0 : extent - 1) ? kUnknown : range.start);
    bounds.push_back(stop < 0 || stop >= extent ? kUnknown : stop);
    bounds.push_back(step == 1 ? kUnknown : step);
  }
  return bounds;
}

LogicalResult ConstantOp::verify() {
  if (!isa<IntegerAttr, FloatAttr>(getValue()))
    return emitOpError("holds one number, not ") << getValue() << ". Use fuse.broadcast.";
  return success();
}

LogicalResult EmptyOp::verify() {
  if (isScalar(getResult()) || llvm::is_contained(shapeOf(getResult()), kUnknown))
    return emitOpError("gives a tensor of a static shape, not ") << getType();
  if (Checked<Shape> shape = checkShape(shapeOf(getResult())); !shape)
    return emitOpError(shape.error());
  if (std::optional<Fault> fault = checkRoomForParts(dtypeOf(getResult()), shapeOf(getResult())))
    return emitOpError(fault->message);
  return success();
}

} // namespace fusec::fuse
