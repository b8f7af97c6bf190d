// The rules of the ops in scan.td, and their combiners as plain data.
#include "dialects/fuse/rules.h"
#include "dialects/fuse/scalar_function.h"

namespace fusec::fuse {

using namespace mlir;

namespace {

constexpr std::array kCumulativeKinds{ReduceKind::Sum, ReduceKind::Prod, ReduceKind::Min,
                                      ReduceKind::Max};

} // namespace

Checked<ArraySpec> CumulativeOp::infer(Adaptor op) {
  if (!llvm::is_contained(kCumulativeKinds, op.getKind()))
    return Fault{"takes sum, prod, min or max, not " + std::string(name(op.getKind())) + "."};
  if (std::optional<Fault> fault = checkOperand(op.getKind(), dtypeOf(op.getInput())))
    return Fault{std::string(name(op.getKind())) + " " + fault->message};
  ArrayRef<int64_t> shape = shapeOf(op.getInput());
  if (Checked<int64_t> axis = normalizeAxis(op.getAxis(), shape.size()); !axis)
    return axis.fault();
  return ArraySpec{resultType(op.getKind(), dtypeOf(op.getInput())), shape};
}

Checked<ArraySpec> ScanOp::infer(Adaptor op) {
  ValueRange inputs = op.getInputs();
  if (op.getMember() < 0 || op.getMember() >= std::ssize(inputs))
    return Fault{
        llvm::formatv("has no member {0} among its {1} arrays.", op.getMember(), inputs.size())};
  Shape shape = shapeOf(inputs[op.getMember()]);
  for (Value input : inputs)
    if (!compatible(shapeOf(input), shape))
      return Fault{llvm::formatv("takes arrays of one shape, not {0} and {1}. Use fuse.broadcast.",
                                 shapeText(shape), shapeText(shapeOf(input)))};
  Checked<int64_t> axis = normalizeAxis(op.getAxis(), shape.size());
  if (!axis)
    return axis.fault();
  if (op.getLast() && std::exchange(shape[*axis], 1) == 0)
    return Fault{"has no last element, since its axis is empty."};
  return ArraySpec{dtypeOf(inputs[op.getMember()]), shape};
}

LogicalResult ScanOp::verifyRegions() {
  auto isTuple = [&](TypeRange types) {
    return llvm::equal(types, getInputs(), [](Type type, Value input) {
      return isArrayType(type) && shapeOf(type).empty() && dtypeOf(type) == dtypeOf(input);
    });
  };
  Block &body = *getBody();
  TypeRange parameters = ValueRange(body.getArguments()).getTypes();
  size_t half = parameters.size() / 2;
  if (!isTuple(parameters.take_front(half)) || !isTuple(parameters.drop_front(half)))
    return emitOpError("needs a combiner that takes an element of each array, twice over");
  if (!isa<YieldOp>(body.back()) || !isTuple(body.back().getOperandTypes()))
    return emitOpError("needs a combiner that yields an element of each array");
  for (Operation &op : body.without_terminator())
    if (!isa<ConstantOp, MapOp, CastOp, BroadcastOp>(op) || !shapeOf(op.getResult(0)).empty())
      return op.emitOpError("cannot be in a combiner, which maps and casts single elements");
  return success();
}

std::optional<ScalarFunction> ScalarFunction::of(Region &region) {
  using Kind = ScalarStep::Kind;
  ScalarFunction function{.stepwise = cast<ScanOp>(region.getParentOp()).getStepwise()};
  llvm::DenseMap<Value, int> numbers;
  auto numbered = [&](ValueRange values) {
    auto all = llvm::map_range(values, [&](Value value) { return numbers.at(value); });
    return std::vector<int>(all.begin(), all.end());
  };
  auto add = [&](Value value, Kind kind, uint64_t number, ValueRange operands) {
    function.steps.push_back({kind, dtypeOf(value), number, numbered(operands)});
    numbers[value] = static_cast<int>(function.steps.size()) - 1;
  };
  for (Value parameter : region.getArguments())
    add(parameter, Kind::Parameter, 0, {});
  for (Operation &op : region.front().without_terminator()) {
    if (auto constant = dyn_cast<ConstantOp>(op))
      add(constant, Kind::Constant, constant.getBits(), {});
    else if (auto map = dyn_cast<MapOp>(op); map && isPrimitive(map.getKind()))
      add(map, Kind::Map, static_cast<uint64_t>(map.getKind()), map.getInputs());
    else if (isa<CastOp, BroadcastOp>(op))
      add(op.getResult(0), Kind::Cast, 0, op.getOperand(0));
    else
      return std::nullopt;
  }
  function.results = numbered(region.front().getTerminator()->getOperands());
  return function;
}

std::optional<ReduceKind> ScalarFunction::asReduction() const {
  for (ReduceKind kind : kCumulativeKinds) {
    ScalarStep combination{ScalarStep::Kind::Map,
                           steps.front().dtype,
                           static_cast<uint64_t>(combinerOf(kind)),
                           {0, 1}};
    if (!stepwise && results.size() == 1 && steps[results.front()] == combination)
      return kind;
  }
  return std::nullopt;
}

int ScalarFunction::instructions() const {
  int total = 0;
  for (const ScalarStep &step : steps)
    if (step.kind == ScalarStep::Kind::Map)
      total +=
          instructionCost(static_cast<MapKind>(step.number), steps[step.operands.back()].dtype);
  return total;
}

std::vector<Bits> ScalarFunction::evaluate(std::vector<Bits> arguments) const {
  std::vector<Bits> values = std::move(arguments), tuple;
  for (const ScalarStep &step : llvm::drop_begin(steps, values.size())) {
    if (step.kind == ScalarStep::Kind::Constant) {
      values.push_back(step.number);
      continue;
    }
    std::array<Bits, kMaxArity> x{};
    llvm::transform(step.operands, x.begin(), [&](int operand) { return values[operand]; });
    DType from = steps[step.operands.back()].dtype;
    values.push_back(
        step.kind == ScalarStep::Kind::Cast
            ? castElement(x[0], from, step.dtype)
            : evaluatorOf(static_cast<MapKind>(step.number), from)(from, x[0], x[1], x[2]));
  }
  for (int result : results)
    tuple.push_back(values[result]);
  return tuple;
}

} // namespace fusec::fuse
