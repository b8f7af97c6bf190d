// Identities and combining rules.

#include "compiler/schedule/combiner.h"

#include "dialects/fuse/emit_pointwise.h"
#include "dialects/simt/ops.h"

#include <limits>

namespace fusec::compiler {
namespace {

using fuse::MapKind;
using fuse::ReduceKind;
using llvm::ArrayRef;
using mlir::Value;
using mlir::ValueRange;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Value fromBits(KernelBuilder &builder, fuse::Bits bits, DType dtype) {
  return builder.fromBits(builder.integer(builder.getI64Type(), static_cast<int64_t>(bits)),
                          fuse::registerType(builder.getContext(), dtype));
}

/// A cast to an integer saturates, so the infinities stand for the limits of every dtype.
Value constantOf(KernelBuilder &builder, double value, DType dtype) {
  return fromBits(builder, dtype == DType::Bool ? value > 0 : fuse::fromDouble(value, dtype),
                  dtype);
}

/// A balanced tree keeps both the error and the chain of latencies short.
template <class T, class Combine>
T inTree(ArrayRef<T> items, Combine combine) {
  if (items.size() == 1)
    return items.front();
  T first = inTree(items.take_front(items.size() / 2), combine);
  return combine(first, inTree(items.drop_front(items.size() / 2), combine));
}

} // namespace

Value identityOf(KernelBuilder &builder, MapKind op, DType dtype) {
  return constantOf(builder,
                    op == MapKind::Minimum    ? kInfinity
                    : op == MapKind::Maximum  ? -kInfinity
                    : op == MapKind::Multiply ? 1
                                              : -0.0,
                    dtype);
}

Combiner::Combiner(KernelBuilder &builder, const Form &form, int reduction)
    : builder(builder), scans(form.nodes[reduction].op.kind == NodeKind::Scan) {
  const Operation &op = form.nodes[reduction].op;
  if (!scans) {
    kind = op.reduceKind();
    dtypes = tupleOf(kind, op.dtype, form.nodes[op.operands.back()].op.dtype);
    return;
  }
  const fuse::ScalarFunction &given = form.combiners[op.variant];
  dtypes = tupleOf(given);
  if (std::optional<ReduceKind> known = given.asReduction())
    kind = *known;
  else
    function = &given;
}

ValueRange Combiner::take(ValueRange &values) const {
  return std::exchange(values, values.drop_front(dtypes.size())).take_front(dtypes.size());
}

Value Combiner::constant(double value) const { return constantOf(builder, value, dtypes.front()); }

Value Combiner::map(MapKind op, ArrayRef<Value> operands) const {
  return fuse::emitMap(builder, builder.getLoc(), op, dtypes.front(), operands);
}

Values Combiner::identity() const {
  if (function)
    return llvm::map_to_vector<6>(dtypes,
                                  [&](DType dtype) { return constantOf(builder, 0, dtype); });
  if (kind == ReduceKind::SumSquares)
    return Values(3, constant(0));
  if (kind == ReduceKind::SumExp)
    return {constant(-kInfinity), constant(0)};
  // A sum starts from +0, as NumPy's does, while a running sum keeps a leading -0.
  Values tuple{kind == ReduceKind::Sum && !scans
                   ? constant(0)
                   : identityOf(builder, combinerOf(kind), dtypes.front())};
  // The largest position loses every tie.
  if (findsPosition(kind))
    tuple.push_back(constantOf(builder, kInfinity, dtypes.back()));
  return tuple;
}

Values Combiner::applyFunction(ValueRange a, ValueRange b) const {
  using Kind = fuse::ScalarStep::Kind;
  Values values = joined(a.drop_back(), b.drop_back());
  if (function->stepwise)
    for (auto [earlier, later] : llvm::zip(values, b.drop_back()))
      earlier = builder.select(a.back(), earlier, later);
  for (const fuse::ScalarStep &step : llvm::drop_begin(function->steps, values.size())) {
    if (step.kind == Kind::Constant) {
      values.push_back(fromBits(builder, step.number, step.dtype));
      continue;
    }
    auto operands = llvm::map_to_vector(step.operands, [&](int k) { return values[k]; });
    DType from = function->steps[step.operands.back()].dtype;
    values.push_back(
        step.kind == Kind::Cast
            ? fuse::emitCast(builder, builder.getLoc(), operands.front(), from, step.dtype)
            : fuse::emitMap(builder, builder.getLoc(), static_cast<MapKind>(step.number), from,
                            operands));
  }
  Values tuple;
  for (auto [result, first, second] : llvm::zip(function->results, a, b)) {
    Value combined = builder.select(b.back(), values[result], first);
    tuple.push_back(function->stepwise ? combined : builder.select(a.back(), combined, second));
  }
  tuple.push_back(builder.bitOr(a.back(), b.back()));
  return tuple;
}

Values Combiner::combine(ValueRange a, ValueRange b) const {
  if (function)
    return applyFunction(a, b);
  if (findsPosition(kind))
    return combinePositions(a, b);
  if (kind == ReduceKind::SumExp) {
    Value maximum = map(MapKind::Maximum, {a[0], b[0]});
    auto rescaled = [&](ValueRange t) {
      return map(MapKind::Multiply, {t[1], scaledExp(t[0], maximum)});
    };
    return {maximum, map(MapKind::Add, {rescaled(a), rescaled(b)})};
  }
  if (kind == ReduceKind::SumSquares) {
    Value swaps =
        builder.select(map(MapKind::Equal, {a[0], b[0]}), map(MapKind::Less, {a[1], b[1]}),
                       map(MapKind::Less, {a[0], b[0]}));
    Values first, second;
    for (auto [x, y] : llvm::zip_equal(a, b)) {
      first.push_back(builder.select(swaps, y, x));
      second.push_back(builder.select(swaps, x, y));
    }
    return joinMoments(first, second);
  }
  return {map(combinerOf(kind), {a[0], b[0]})};
}

// A correction is dear, so the elements that a thread has at once share one.
Values Combiner::accumulate(ValueRange total, ArrayRef<Batch> batches) const {
  bool areTuples = batches.front().operands.front().size() == dtypes.size();
  if (!areTuples && kind == ReduceKind::SumSquares)
    return joinMoments(total, momentsOf(batches));
  if (!areTuples && kind == ReduceKind::Sum)
    return {addProducts(total[0], batches)};
  if (!areTuples) {
    Value maximum = fold(MapKind::Maximum, total[0], batches, [](Value x) { return x; });
    auto term = [&](Value x) { return scaledExp(x, maximum); };
    return {maximum,
            fold(MapKind::Add, map(MapKind::Multiply, {total[1], term(total[0])}), batches, term)};
  }
  if (findsPosition(kind) && batches.size() * batches.front().operands.size() > 2)
    return findPosition(total, batches);
  Values running = total;
  for (const Batch &batch : batches) {
    Values own =
        inTree<Values>(batch.operands, [&](auto &a, const auto &b) { return combine(a, b); });
    for (auto [old, next] : llvm::zip_equal(running, combine(running, own)))
      old = builder.select(batch.valid, next, old);
  }
  return running;
}

Value Combiner::addProducts(Value total, ArrayRef<Batch> batches) const {
  for (const Batch &batch : batches) {
    Value next = total;
    for (const Values &factors : batch.operands)
      next = map(MapKind::Fma, {factors[0], factors[1], next});
    total = builder.select(batch.valid, next, total);
  }
  return total;
}

Value Combiner::fold(MapKind op, Value start, ArrayRef<Batch> batches,
                     llvm::function_ref<Value(Value)> term) const {
  auto apply = [&](Value a, Value b) { return map(op, {a, b}); };
  for (const Batch &batch : batches) {
    auto terms = llvm::map_to_vector(batch.operands, [&](const Values &x) { return term(x[0]); });
    start = builder.select(batch.valid, apply(start, inTree<Value>(terms, apply)), start);
  }
  return start;
}

// An extreme is NaN if any value is, so a value attains it by being equal to it or NaN.
Value Combiner::positionIfAttained(ValueRange tuple, Value extreme, Value otherwise) const {
  Value attains = map(MapKind::Equal, {tuple[0], extreme});
  if (is_float(dtypes.front()))
    attains = builder.select(attains, attains, map(MapKind::Isnan, tuple[0]));
  return builder.select(attains, tuple[1], otherwise);
}

Values Combiner::combinePositions(ValueRange a, ValueRange b) const {
  Value extreme = map(combinerOf(kind), {a[0], b[0]});
  return {extreme,
          builder.min(positionIfAttained(a, extreme, b[1]), positionIfAttained(b, extreme, a[1]))};
}

// Further along a row, ever fewer steps hold a new extreme, and only those look for its position.
Values Combiner::findPosition(ValueRange total, ArrayRef<Batch> batches) const {
  Values none = identity();
  Value extreme = fold(combinerOf(kind), none[0], batches, [](Value x) { return x; });
  Value loses =
      map(kind == ReduceKind::Argmax ? MapKind::Less : MapKind::Greater, {extreme, total[0]});
  return builder.when(builder.equal(loses, builder.like(loses, 0)), total, [&] {
    Value first = none[1];
    for (const Batch &batch : batches) {
      Value next = first;
      for (const Values &tuple : batch.operands)
        next = builder.min(next, positionIfAttained(tuple, extreme, none[1]));
      first = builder.select(batch.valid, next, first);
    }
    return combinePositions(total, {extreme, first});
  });
}

Value Combiner::scaledExp(Value x, Value maximum) const {
  Value shift =
      builder.select(map(MapKind::Equal, {maximum, constant(-kInfinity)}), constant(0), maximum);
  return map(MapKind::Exp, map(MapKind::Subtract, {x, shift}));
}

Value Combiner::inverseOf(Value count) const {
  Value positive = map(MapKind::Maximum, {count, constant(1)});
  if (dtypes.front() != DType::Float32)
    return map(MapKind::Divide, {constant(1), positive});
  return simt::LibmOp::create(builder, count.getType(), "fast_rcp", positive);
}

// With d the difference of the means and w the second set's share of the count:
//
//   mean = mean_a + d w        sum = sum_a + sum_b + (d w) (d n_a)
Values Combiner::joinMoments(ValueRange a, ValueRange b) const {
  Value count = map(MapKind::Add, {a[0], b[0]});
  Value share = map(MapKind::Multiply, {b[0], inverseOf(count)});
  Value distance = map(MapKind::Subtract, {b[1], a[1]});
  Value move = map(MapKind::Multiply, {distance, share});
  return {count, map(MapKind::Add, {a[1], move}),
          map(MapKind::Fma,
              {move, map(MapKind::Multiply, {distance, a[0]}), map(MapKind::Add, {a[2], b[2]})})};
}

Values Combiner::momentsOf(ArrayRef<Batch> batches) const {
  Value zero = constant(0), count = zero;
  for (const Batch &batch : batches)
    count =
        map(MapKind::Add,
            {count, builder.select(batch.valid,
                                   constant(static_cast<double>(batch.operands.size())), zero)});
  Value inverse = inverseOf(count);
  Value mean = map(MapKind::Multiply,
                   {fold(MapKind::Add, zero, batches, [](Value x) { return x; }), inverse});
  return {count, mean, fold(MapKind::Add, zero, batches, [&](Value x) {
            Value deviation = map(MapKind::Subtract, {x, mean});
            return map(MapKind::Multiply, {deviation, deviation});
          })};
}

Values identitiesOf(llvm::ArrayRef<Combiner> combiners) {
  Values all;
  for (const Combiner &combiner : combiners)
    all.append(combiner.identity());
  return all;
}

Values combineAll(llvm::ArrayRef<Combiner> combiners, mlir::ValueRange earlier,
                  mlir::ValueRange later) {
  Values all;
  for (const Combiner &combiner : combiners)
    all.append(combiner.combine(combiner.take(earlier), combiner.take(later)));
  return all;
}

void fillCombiner(KernelBuilder &builder, mlir::Region &region, ArrayRef<Combiner> combiners,
                  ValueRange tuples) {
  mlir::OpBuilder::InsertionGuard guard(builder);
  mlir::Block *body = builder.createBlock(&region);
  for (Value member : llvm::concat<Value>(tuples, tuples))
    body->addArgument(member.getType(), builder.getLoc());
  ValueRange both = body->getArguments();
  simt::YieldOp::create(builder, combineAll(combiners, both, both.drop_front(tuples.size())));
}

} // namespace fusec::compiler
