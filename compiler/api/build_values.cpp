// Making values: scalars and their arithmetic on the host, casts, and reads and writes of views.
#include "compiler/api/call.h"
#include "compiler/api/recycled.h"
#include "compiler/api/sharded/splits.h"
#include "compiler/api/tracer.h"
#include "compiler/api/value.h"
#include "dialects/fuse/evaluate.h"
#include "dialects/fuse/shape_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace fusec::api {
namespace {

using Kind = ViewStep::Kind;

compiler::Node constantNode(Scalar number) {
  compiler::Node op = {.opcode = Opcode::Constant,
                       .dtype = number.dtype(),
                       .numbers = {static_cast<int64_t>(number.bits())}};
  if (is_complex(op.dtype))
    op.numbers.push_back(static_cast<int64_t>(number.imag().bits()));
  return op;
}

/// Why `op` cannot take complex elements, if it cannot.
std::optional<fuse::Fault> refusalOf(const compiler::Node &op, DType complex) {
  switch (op.opcode) {
  case Opcode::Cast:
    return fuse::checkCast(complex, op.dtype);
  case Opcode::Map: {
    const auto taken = fuse::operandType(static_cast<fuse::MapKind>(op.kind), complex);
    return taken ? std::nullopt : std::optional(taken.fault());
  }
  case Opcode::Reduce:
  case Opcode::Cumulative:
    return fuse::checkOperand(static_cast<fuse::ReduceKind>(op.kind), complex);
  case Opcode::Scatter:
    return fuse::checkOperand(static_cast<fuse::ScatterKind>(op.kind), complex);
  case Opcode::Softmax:
  case Opcode::Sort:
  case Opcode::Search:
    return fuse::checkOrdered(complex);
  default:
    return std::nullopt;
  }
}

void checkTakes(const compiler::Node &op, DType operand) {
  if (const auto fault = is_complex(operand) ? refusalOf(op, operand) : std::nullopt)
    fail(Cause::Type, "{}", fault->message);
}

/// Arithmetic on scalars stays on the host, so that no thread of a kernel repeats it in float64.
ValuePtr makeComputable(compiler::Node op, std::vector<ValuePtr> operands) {
  auto every = [&](auto test) { return std::all_of(operands.begin(), operands.end(), test); };
  if (every([](const ValuePtr &operand) { return operand->isNumber(); })) {
    std::vector<Scalar> numbers;
    for (const ValuePtr &operand : operands)
      numbers.push_back(numberOf(*operand));
    return makeNumber(computeOnHost(op, numbers));
  }
  const bool onHost =
      every([](const ValuePtr &operand) { return operand->onHost || operand->isNumber(); });
  return makeValue(std::move(op), std::move(operands), onHost);
}

ValuePtr transposeBy(ValuePtr value, const std::vector<int64_t> &order) {
  if (std::is_sorted(order.begin(), order.end()))
    return value;
  compiler::Node op = {.opcode = Opcode::Transpose, .dtype = value->dtype(), .numbers = order};
  for (int64_t axis : order)
    op.shape.push_back(value->shape()[axis]);
  return makeValue(std::move(op), {std::move(value)});
}

/// A selection, as a slice that keeps the rank, a transpose, and a reshape that only adds and drops
/// axes of length 1.
struct SelectionParts {
  SelectionParts(const ViewStep &step, const Shape &source) : sliced(source.size(), 1) {
    std::vector<int> moved;
    for (size_t i = 0; i < step.axes.size(); ++i) {
      if (step.shape[i] > 1) {
        sliced[step.axes[i]] = step.shape[i];
        moved.push_back(step.axes[i]);
      }
    }
    auto next = moved.begin();
    for (size_t axis = 0; axis < source.size(); ++axis) {
      slice.insert(slice.end(), {step.starts[axis], step.steps[axis]});
      takesAll &= sliced[axis] == source[axis] && step.steps[axis] == 1;
      order.push_back(sliced[axis] > 1 ? *next++ : static_cast<int64_t>(axis));
    }
  }

  /// The numbers of a Slice or an Update.
  std::vector<int64_t> slice;
  bool takesAll = true;
  Shape sliced;
  std::vector<int64_t> order;
};

ValuePtr partOf(const ValuePtr &source, int part) {
  return makeMap(part == 0 ? fuse::MapKind::Real : fuse::MapKind::Imag, source->shape(), {source});
}

ValuePtr readStep(ValuePtr source, const ViewStep &step) {
  if (step.kind == Kind::Part)
    return partOf(source, step.part);
  if (step.kind == Kind::Broadcast)
    return broadcastTo(std::move(source), step.shape);
  if (step.kind == Kind::Select) {
    SelectionParts parts(step, source->shape());
    if (!parts.takesAll) {
      source = makeValue({.opcode = Opcode::Slice,
                          .dtype = source->dtype(),
                          .shape = parts.sliced,
                          .numbers = parts.slice},
                         {source});
      source->shifts = step.shifts;
    }
    source = transposeBy(std::move(source), parts.order);
  }
  return reshapeTo(std::move(source), step.shape);
}

ValuePtr writeStep(const ValuePtr &source, const ViewStep &step, ValuePtr part) {
  if (step.kind == Kind::Part) {
    std::vector<ValuePtr> parts(2, partOf(source, 1 - step.part));
    parts[step.part] = std::move(part);
    return makeMap(fuse::MapKind::Complex, source->shape(), std::move(parts));
  }
  if (step.kind == Kind::Reshape)
    return reshapeTo(std::move(part), source->shape());
  SelectionParts parts(step, source->shape());
  Shape transposed;
  std::vector<int64_t> inverse(parts.order.size());
  for (int64_t axis : parts.order) {
    inverse[axis] = std::ssize(transposed);
    transposed.push_back(parts.sliced[axis]);
  }
  part = transposeBy(reshapeTo(std::move(part), transposed), inverse);
  if (parts.takesAll)
    return part;
  ValuePtr updated = makeValue({.opcode = Opcode::Update,
                                .dtype = source->dtype(),
                                .shape = source->shape(),
                                .numbers = parts.slice},
                               {source, std::move(part)});
  updated->shifts = step.shifts;
  return updated;
}

std::string textOf(Scalar number) {
  if (is_float(number.dtype()))
    return fmt::to_string(number.as<double>());
  return kind(number.dtype()) == DTypeKind::Signed ? fmt::to_string(number.as<int64_t>())
                                                   : fmt::to_string(number.bits());
}

} // namespace

ValuePtr makeValue(compiler::Node op, std::vector<ValuePtr> operands, bool onHost) {
  checkShape(op.shape);
  if (const std::optional<fuse::Fault> fault = fuse::checkRoomForParts(op.dtype, op.shape))
    fail("{}", fault->message);
  bool sharded = false;
  for (const ValuePtr &operand : operands) {
    checkTakes(op, operand->dtype());
    sharded |= bool(operand->op.split);
  }
  if (!op.file) {
    const SourceLine line = Call::line();
    op.file = line.file;
    op.line = line.line;
  }
  if (sharded)
    return makeOnShards(std::move(op), std::move(operands));
  return makeRecycled<Value>(std::move(op), std::move(operands), onHost);
}

ValuePtr makeResident(DType dtype, const Shape &shape, BlockPtr block) {
  ValuePtr value = makeValue({.dtype = dtype, .shape = shape});
  value->settleIn(std::move(block));
  return value;
}

ValuePtr makeConstant(Scalar number) { return makeValue(constantNode(number)); }

ValuePtr makeNumber(Scalar number) {
  const Tracer *tracer = Tracer::current();
  return makeValue(constantNode(number), {},
                   !tracer || tracer->mode() == Tracer::Mode::LiftsNumbers);
}

Scalar numberOf(const compiler::Node &constant) {
  return Scalar::from_bits(constant.dtype, constant.numbers.front(), constant.numbers.back());
}

ValuePtr makeAlias(ValuePtr value) {
  return makeValue({.opcode = Opcode::Cast, .dtype = value->dtype(), .shape = value->shape()},
                   {value});
}

ValuePtr castTo(ValuePtr value, DType dtype, uint8_t kind) {
  if (value->dtype() == dtype)
    return value;
  return makeComputable(
      {.opcode = Opcode::Cast, .kind = kind, .dtype = dtype, .shape = value->shape()}, {value});
}

ValuePtr broadcastTo(ValuePtr value, const Shape &shape) {
  if (value->shape() == shape)
    return value;
  return makeValue({.opcode = Opcode::Broadcast, .dtype = value->dtype(), .shape = shape}, {value});
}

ValuePtr reshapeTo(ValuePtr value, const Shape &shape) {
  if (value->shape() == shape)
    return value;
  return makeValue({.opcode = Opcode::Reshape, .dtype = value->dtype(), .shape = shape}, {value});
}

ValuePtr makeMap(fuse::MapKind kind, Shape shape, std::vector<ValuePtr> operands) {
  // Only the compiler knows the definitions of composites and of complex functions.
  const bool computable = fuse::isPrimitive(kind) && !is_complex(operands.back()->dtype());
  compiler::Node op = {.opcode = Opcode::Map,
                       .kind = static_cast<uint8_t>(kind),
                       .dtype = fuse::resultType(kind, operands.back()->dtype()),
                       .shape = std::move(shape)};
  return computable ? makeComputable(std::move(op), std::move(operands))
                    : makeValue(std::move(op), std::move(operands));
}

bool inRange(Scalar number, DType dtype) {
  if (!is_integer(dtype))
    return true;
  // A long double holds every 64-bit integer exactly.
  const long double value = is_float(number.dtype()) ? std::trunc(number.as<double>())
                            : kind(number.dtype()) == DTypeKind::Signed
                                ? static_cast<long double>(number.as<int64_t>())
                                : static_cast<long double>(number.bits());
  const bool isSigned = kind(dtype) == DTypeKind::Signed;
  const long double end = std::ldexp(1.0L, 8 * itemsize(dtype) - (isSigned ? 1 : 0));
  return value < end && value >= (isSigned ? -end : 0);
}

DType defaultDType(Scalar number) {
  if (is_integer(number.dtype()))
    return inRange(number, DType::Int64) ? DType::Int64 : DType::UInt64;
  if (is_complex(number.dtype()))
    return DType::Complex128;
  return is_float(number.dtype()) ? DType::Float64 : DType::Bool;
}

Scalar convertNumber(Scalar number, DType dtype) {
  return computeOnHost({.opcode = Opcode::Cast, .kind = kCheckedCast, .dtype = dtype},
                       {&number, 1});
}

Scalar computeOnHost(const compiler::Node &op, std::span<const Scalar> operands) {
  const Scalar last = operands.back();
  if (op.opcode == Opcode::Cast) {
    checkTakes(op, last.dtype());
    if (op.kind == kCheckedCast && !inRange(last, op.dtype))
      fail(Cause::Range, "the number {} is out of range for {}. Cast the array to a wider dtype.",
           textOf(last), name(op.dtype));
    return last.astype(op.dtype);
  }
  auto bits = [&](size_t i) { return i < operands.size() ? operands[i].bits() : 0; };
  const fuse::Evaluator evaluator =
      fuse::evaluatorOf(static_cast<fuse::MapKind>(op.kind), last.dtype());
  return Scalar::from_bits(op.dtype, evaluator(last.dtype(), bits(0), bits(1), bits(2)));
}

ValuePtr readThrough(ValuePtr whole, const View &view) {
  // The chain of an empty view may select from axes that it added itself.
  if (!view.chain.empty() && fuse::elementCount(view.layout.shape) == 0) {
    const DType dtype = view.showsPart() ? real_dtype(whole->dtype()) : whole->dtype();
    const Shape &shape = view.layout.shape;
    ValuePtr nothing = broadcastTo(makeConstant(Scalar::from_bits(dtype, 0)), shape);
    const compiler::Split split = whole->op.split;
    const bool keepsSplit = split && split.axis < std::ssize(shape) && shape[split.axis] == 0;
    return keepsSplit ? placed(std::move(nothing), split) : std::move(nothing);
  }
  for (const ViewStep &step : view.chain)
    whole = readStep(std::move(whole), step);
  return whole;
}

ValuePtr writeThrough(ValuePtr whole, const View &view, ValuePtr part) {
  std::vector<ValuePtr> sources = {std::move(whole)};
  for (size_t i = 0; i + 1 < view.chain.size(); ++i)
    sources.push_back(readStep(sources.back(), view.chain[i]));
  for (size_t i = view.chain.size(); i-- > 0;)
    part = writeStep(sources[i], view.chain[i], std::move(part));
  return part;
}

} // namespace fusec::api
