// What each primitive op computes, in the plainest way. Single elements are the business of
// dialects/fuse/evaluate.h.
#include "compiler/reference/definitions.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cmath>
#include <numeric>

namespace fusec::compiler {
namespace {

using namespace fuse;
using mlir::Value;
using Row = std::span<const Bits>;

// Sources

Semantics define(ConstantOp op) {
  return [bits = op.getBits()](Operands) { return Elements{bits}; };
}

Semantics define(EmptyOp op) {
  return [size = sizeOf(op)](Operands) { return Elements(size); };
}

Semantics define(IotaOp op) {
  return [size = sizeOf(op), dtype = dtypeOf(op.getResult())](Operands) {
    Elements result(size);
    for (int64_t i = 0; i < size; ++i)
      result[i] = fromInteger(i, dtype);
    return result;
  };
}

// Pointwise ops. `approximate` is only a permission, so the reference stays exact.

Semantics define(MapOp op) {
  DType dtype = op.getOperandDType();
  Evaluator evaluate = evaluatorOf(op.getKind(), dtype);
  if (!evaluate)
    return nullptr;
  std::vector<Layout> reads;
  for (Value input : op.getInputs())
    reads.push_back(layoutOf(input).broadcast(shapeOf(op.getResult())));
  return [=](Operands operands) {
    std::array<Elements, kMaxArity> spread;
    for (size_t i = 0; i < reads.size(); ++i)
      spread[i] = gather(operands[i], reads[i]);
    auto &[a, b, c] = spread;
    for (size_t i = 0; i < a.size(); ++i)
      a[i] = evaluate(dtype, a[i], b.empty() ? 0 : b[i], c.empty() ? 0 : c[i]);
    return std::move(a);
  };
}

Semantics define(CastOp op) {
  return [from = dtypeOf(op.getInput()), to = dtypeOf(op.getResult())](Operands operands) {
    Elements result = operands[0];
    for (Bits &element : result)
      element = castElement(element, from, to);
    return result;
  };
}

// Reductions

Bits fold(MapKind kind, DType dtype, Row row) {
  Evaluator evaluate = evaluatorOf(kind, dtype);
  return std::accumulate(row.begin() + 1, row.end(), row.front(),
                         [&](Bits a, Bits b) { return evaluate(dtype, a, b, 0); });
}

/// Halves the row, in long double, so that the error is far below that of any order on a device.
template <class Combine, class Term = std::identity>
long double pairwise(DType dtype, Row row, Combine combine, Term term = {}) {
  if (row.size() == 1)
    return term(toDouble(row.front(), dtype));
  size_t half = row.size() / 2;
  return combine(pairwise(dtype, row.first(half), combine, term),
                 pairwise(dtype, row.subspan(half), combine, term));
}

long double sumExp(DType dtype, Row row) {
  long double top = toDouble(fold(MapKind::Maximum, dtype, row), dtype);
  return pairwise(dtype, row, std::plus(), [&](double x) { return std::exp(x - top); });
}

long double sumSquaredDeviations(DType dtype, Row row) {
  long double mean = pairwise(dtype, row, std::plus()) / row.size();
  return pairwise(dtype, row, std::plus(), [&](double x) { return (x - mean) * (x - mean); });
}

/// The position of the first NaN, or else of the first element that no other is `better` than.
Bits firstBest(MapKind better, DType dtype, Row row) {
  Evaluator isBetter = evaluatorOf(better, dtype), isNan = evaluatorOf(MapKind::Isnan, dtype);
  size_t best = 0;
  for (size_t i = 0; i < row.size(); ++i) {
    if (isNan(dtype, row[i], 0, 0))
      return i;
    if (isBetter(dtype, row[i], row[best], 0))
      best = i;
  }
  return best;
}

Bits reduceRow(ReduceKind kind, DType dtype, Row row) {
  auto rounded = [&](long double value) { return fromDouble(static_cast<double>(value), dtype); };
  auto total = [&](MapKind onIntegers, auto onFloats) {
    return is_float(dtype) ? rounded(pairwise(dtype, row, onFloats)) : fold(onIntegers, dtype, row);
  };
  switch (kind) {
  case ReduceKind::Sum:
    // It starts from +0, and so is never -0.
    return total(MapKind::Add, [](long double a, long double b) { return 0 + a + b; });
  case ReduceKind::Prod:
    return total(MapKind::Multiply, std::multiplies());
  case ReduceKind::Min:
    return fold(MapKind::Minimum, dtype, row);
  case ReduceKind::Max:
    return fold(MapKind::Maximum, dtype, row);
  case ReduceKind::SumExp:
    return rounded(sumExp(dtype, row));
  case ReduceKind::SumSquares:
    return rounded(sumSquaredDeviations(dtype, row));
  default:
    return firstBest(kind == ReduceKind::Argmin ? MapKind::Less : MapKind::Greater, dtype, row);
  }
}

Semantics define(ReduceOp op) {
  if (!isPrimitive(op.getKind()) || sizeOf(op.getInput()) == 0)
    return nullptr;
  // With the reduced axes last, each element of the result comes from one row.
  Axes order, reduced = op.resolveAxes();
  for (int64_t axis : llvm::seq<int64_t>(std::ssize(shapeOf(op.getInput()))))
    if (!llvm::is_contained(reduced, axis))
      order.push_back(axis);
  llvm::append_range(order, reduced);
  return [kind = op.getKind(), dtype = dtypeOf(op.getInput()), size = sizeOf(op),
          rows = layoutOf(op.getInput()).transpose(order)](Operands operands) {
    Elements input = gather(operands[0], rows), result(size);
    size_t length = input.size() / result.size();
    for (size_t i = 0; i < result.size(); ++i)
      result[i] = reduceRow(kind, dtype, Row(input).subspan(i * length, length));
    return result;
  };
}

// Views

Semantics view(const Layout &layout) {
  return [=](Operands operands) { return gather(operands[0], layout); };
}

Semantics define(BroadcastOp op) {
  return view(layoutOf(op.getInput()).broadcast(shapeOf(op.getResult())));
}
Semantics define(ReshapeOp op) { return view(layoutOf(op)); }
Semantics define(SliceOp op) { return view(layoutOf(op.getInput()).slice(op.getRanges())); }
Semantics define(TransposeOp op) {
  return view(layoutOf(op.getInput()).transpose(op.getPermutation()));
}

// Joins

/// A view of an operand, and the view of the result that it is copied to.
struct Copy {
  size_t operand;
  Layout from;
  Layout to;
};

/// Makes the copies in order, so that a later one overwrites an earlier one.
Semantics join(Value result, const std::vector<Copy> &copies) {
  return [=, size = sizeOf(result)](Operands operands) {
    Elements joined(size);
    for (const Copy &copy : copies)
      scatter(joined, copy.to, gather(operands[copy.operand], copy.from));
    return joined;
  };
}

Semantics define(RollOp op) {
  Layout whole = layoutOf(op);
  int64_t shift = op.getShift(), rest = whole.shape[op.getAxis()] - shift;
  auto part = [&](int64_t start, int64_t count) {
    return whole.slice(op.getAxis(), {start, 1, count});
  };
  return join(op, {{0, part(0, rest), part(shift, rest)}, {0, part(rest, shift), part(0, shift)}});
}

Semantics define(PadOp op) {
  Layout whole = layoutOf(op), input = layoutOf(op.getInput()), inside = whole;
  for (auto [axis, before] : llvm::enumerate(op.getBefore()))
    inside = inside.slice(axis, {before, 1, input.shape[axis]});
  return join(op, {{1, layoutOf(op.getFill()).broadcast(whole.shape), whole}, {0, input, inside}});
}

Semantics define(ConcatOp op) {
  std::vector<Copy> copies;
  int64_t start = 0;
  for (auto [operand, part] : llvm::enumerate(op.getInputs())) {
    int64_t count = shapeOf(part)[op.getAxis()];
    copies.push_back(
        {operand, layoutOf(part), layoutOf(op).slice(op.getAxis(), {start, 1, count})});
    start += count;
  }
  return join(op, copies);
}

Semantics define(UpdateOp op) {
  Layout whole = layoutOf(op);
  return join(op, {{0, whole, whole}, {1, layoutOf(op.getValue()), whole.slice(op.getRanges())}});
}

} // namespace

Semantics semanticsOf(mlir::Operation *op) {
  return llvm::TypeSwitch<mlir::Operation *, Semantics>(op)
      .Case<ConstantOp, EmptyOp, IotaOp, MapOp, CastOp, ReduceOp, BroadcastOp, ReshapeOp, SliceOp,
            TransposeOp, RollOp, PadOp, ConcatOp, UpdateOp>(
          [](auto typed) { return define(typed); })
      .Case<GatherOp, ScatterOp, ScanOp, SortOp, PhiloxOp, MatmulOp, GemmOp>(
          [](auto typed) { return compiler::define(typed); })
      .Default(Semantics());
}

} // namespace fusec::compiler
