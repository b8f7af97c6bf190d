// Writes each op that needs all of a split axis in terms of those that an all-reduce can finish: a
// sum, a product, a minimum or a maximum, of what each rank's rows give.
#include "compiler/api/positions.h"
#include "compiler/api/recycled.h"
#include "compiler/api/sharded/splits.h"
#include "dialects/fuse/shape_rules.h"

namespace fusec::api {
namespace {

using compiler::Node;
using fuse::MapKind;
using fuse::ReduceKind;

ValuePtr makePartial(Node op, std::vector<ValuePtr> operands) {
  return makeRecycled<Value>(std::move(op), std::move(operands));
}

/// Reductions over one set of axes, which they keep.
class Reducer {
public:
  Reducer(const Node &op, const Shape &shape) : op_(op), kept_(shape) {
    for (const int64_t axis : op.numbers)
      count_ *= std::exchange(kept_[axis], 1);
  }

  [[nodiscard]] ValuePtr reduce(ReduceKind kind, ValuePtr x) const {
    x = castTo(x, fuse::accumulatorType(kind, x->dtype()));
    switch (kind) {
    case ReduceKind::All:
      return reduce(ReduceKind::Min, x);
    case ReduceKind::Any:
      return reduce(ReduceKind::Max, x);
    case ReduceKind::Mean:
      return dividedSum(x, static_cast<double>(count_));
    case ReduceKind::Var:
      return dividedSum(squared(mapOf(MapKind::Subtract, {x, reduce(ReduceKind::Mean, x)})),
                        std::max(static_cast<double>(count_) - op_.correction, 0.0));
    case ReduceKind::Std:
      return mapOf(MapKind::Sqrt, {reduce(ReduceKind::Var, x)});
    case ReduceKind::Argmin:
      return firstPlaceOf(reduce(ReduceKind::Min, x), x);
    case ReduceKind::Argmax:
      return firstPlaceOf(reduce(ReduceKind::Max, x), x);
    default:
      return makePartial({.opcode = Opcode::Reduce,
                          .kind = static_cast<uint8_t>(kind),
                          .dtype = x->dtype(),
                          .shape = kept_,
                          .numbers = op_.numbers,
                          .file = op_.file,
                          .line = op_.line},
                         {x});
    }
  }

  [[nodiscard]] ValuePtr softmax(ValuePtr x) const {
    x = castTo(x, fuse::computeType(x->dtype()));
    const ValuePtr e =
        mapOf(MapKind::Exp, {mapOf(MapKind::Subtract, {x, reduce(ReduceKind::Max, x)})});
    return mapOf(MapKind::Divide, {e, reduce(ReduceKind::Sum, e)});
  }

private:
  [[nodiscard]] ValuePtr dividedSum(const ValuePtr &x, double divisor) const {
    return mapOf(MapKind::Divide, {reduce(ReduceKind::Sum, x), constantLike(x, divisor)});
  }

  static ValuePtr squared(const ValuePtr &x) {
    if (!is_complex(x->dtype()))
      return mapOf(MapKind::Multiply, {x, x});
    return mapOf(MapKind::Add,
                 {squared(mapOf(MapKind::Real, {x})), squared(mapOf(MapKind::Imag, {x}))});
  }

  /// If there is a NaN, it is the extreme.
  [[nodiscard]] ValuePtr firstPlaceOf(const ValuePtr &extreme, const ValuePtr &x) const {
    Shape along(kept_.size(), 1);
    for (const int64_t axis : op_.numbers)
      along[axis] = x->shape()[axis];
    const ValuePtr found = mapOf(MapKind::LogicalOr, {mapOf(MapKind::Equal, {x, extreme}),
                                                      mapOf(MapKind::NotEqual, {x, x})});
    return reduce(
        ReduceKind::Min,
        mapOf(MapKind::Where, {found, reshapeTo(countingTo(count_), along), makeConstant(count_)}));
  }

  const Node &op_;
  Shape kept_;
  int64_t count_ = 1;
};

} // namespace

ValuePtr combineAcrossRanks(const Node &op, std::vector<ValuePtr> operands, size_t lead) {
  const ValuePtr first = operands.front();
  switch (op.opcode) {
  case Opcode::Softmax:
    return castTo(Reducer(op, first->shape()).softmax(first), op.dtype);
  case Opcode::Reduce: {
    const auto kind = static_cast<ReduceKind>(op.kind);
    // An all-reduce combines the parts of complex numbers apart.
    if (kind == ReduceKind::Prod && is_complex(op.dtype))
      return nullptr;
    return castTo(reshapeTo(Reducer(op, first->shape()).reduce(kind, first), op.shape), op.dtype);
  }
  case Opcode::Matmul: {
    Node wide = op;
    wide.dtype = fuse::computeType(op.dtype);
    for (ValuePtr &operand : operands)
      operand = castTo(operand, wide.dtype);
    return castTo(makePartial(std::move(wide), std::move(operands)), op.dtype);
  }
  case Opcode::Gather:
    operands[1] =
        settledIndices(operands[1], operands[lead]->op.split.axis, first->shape()[op.numbers[0]]);
    return makePartial(op, std::move(operands));
  case Opcode::Scatter:
    if (static_cast<fuse::ScatterKind>(op.kind) != fuse::ScatterKind::Add)
      return makePartial(op, std::move(operands));
    // The destination must count once, and not once for each rank.
    operands.front() = broadcastTo(constantLike(first, 0), op.shape);
    return mapOf(MapKind::Add, {first, makePartial(op, std::move(operands))});
  default:
    return nullptr;
  }
}

} // namespace fusec::api
