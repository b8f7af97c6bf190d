// Gathers and scatters take indices of i32 or i64. A scatter's values have an element for each of
// its points, and those that combine are 4 or 8 bytes wide, as atomic instructions need.
//
//   compact(x, m)    ->  put(empty, cumsum(m) - 1, x) where m
//   count(m)         ->  the last of cumsum(m)
//   assign(d, i, v)  ->  put(d, i, v) where the point is the last that has its index
#include "compiler/simplify/decompose.h"

namespace fusec::compiler {
namespace {

using namespace mlir;
using namespace fuse;

Value asPositions(Formula &formula, Value indices) {
  Operand given = formula.of(indices);
  // One that i64 cannot hold would turn negative, and might come into range.
  if (dtypeOf(indices) == DType::UInt64)
    given = formula.minimum(given,
                            formula.constant(DType::UInt64, std::numeric_limits<int64_t>::max()));
  return formula.cast(given, holds(DType::Int32, dtypeOf(indices)) ? DType::Int32 : DType::Int64)
      .value;
}

/// A vector as an array of this rank, in which it runs along `axis`.
Operand along(Formula &formula, Operand vector, int64_t axis, size_t rank) {
  Shape shape(rank, 1);
  shape[axis] = sizeOf(vector.value);
  return formula.reshape(vector, shape);
}

/// Scatters to one set of places.
struct Scatterer {
  Operand operator()(ScatterKind kind, Operand destination, Operand values, Value where) const {
    Value spread = formula.conform(values, dtypeOf(destination.value), points);
    return formula.create<ScatterOp>(kind, destination.value, indices, spread, where, axis);
  }

  Formula &formula;
  Value indices;
  int64_t axis;
  Shape points;
};

/// The points that no later one overwrites. Only the elements that they reach are touched, so the
/// time does not grow with the destination.
Value lastWriters(Formula &formula, ScatterOp op, Value indices, int64_t axis) {
  int64_t count = shapeOf(indices)[axis];
  Shape points = shapeOf(indices);
  // Along an axis where the indices and the mask repeat, so does the answer.
  if (op.getMask())
    points = *broadcastShapes(points, shapeOf(op.getMask()));
  Shape shape = points;
  shape[axis] = shapeOf(op.getDestination())[axis];

  Scatterer scatter{formula, indices, axis, points};
  DType counter = counterFor(count);
  Operand turn = along(formula, formula.create<IotaOp>(counter, count), axis, shape.size());
  Operand latest = formula.create<EmptyOp>(arrayType(op.getContext(), counter, shape));
  latest = scatter(ScatterKind::Put, latest, 0, op.getMask());
  latest = scatter(ScatterKind::Max, latest, turn, op.getMask());
  if (!op.getMask())
    return (formula.create<GatherOp>(latest.value, indices, axis) == turn).value;
  Operand mask = formula.of(op.getMask());
  Value safe = formula.where(mask, formula.of(indices), 0).value;
  return formula.minimum(mask, formula.create<GatherOp>(latest.value, safe, axis) == turn).value;
}

bool variesAlong(Value values, int64_t axis, size_t rank) {
  while (auto broadcast = values.getDefiningOp<BroadcastOp>())
    values = broadcast.getInput();
  int64_t own = axis - static_cast<int64_t>(rank - shapeOf(values).size());
  return own >= 0 && shapeOf(values)[own] > 1;
}

Operand countUpTo(Formula &formula, Value mask, bool last) {
  return scanBy(formula, MapKind::Add, formula.cast(formula.of(mask), counterFor(sizeOf(mask))), 0,
                last);
}

} // namespace

Operand decompose(Formula &formula, GatherOp op) {
  return formula.create<GatherOp>(op.getInput(), asPositions(formula, op.getIndices()),
                                  axisOf(op.getAxis(), op));
}

Operand decompose(Formula &formula, ScatterOp op) {
  Operand destination = formula.of(op.getDestination()), values = formula.of(op.getValues());
  Scatterer scatter{formula, asPositions(formula, op.getIndices()), axisOf(op.getAxis(), op),
                    op.getPoints()};
  if (elementCount(scatter.points) == 0)
    return destination;
  if (!combinerOf(op.getKind())) {
    bool ordered = op.getKind() == ScatterKind::Assign &&
                   variesAlong(values.value, scatter.axis, scatter.points.size());
    return scatter(ScatterKind::Put, destination, values,
                   ordered ? lastWriters(formula, op, scatter.indices, scatter.axis)
                           : op.getMask());
  }
  DType dtype = dtypeOf(destination.value);
  DType wide = itemsize(dtype) >= 4 ? dtype : is_float(dtype) ? DType::Float32 : DType::Int32;
  return scatter(op.getKind(), formula.cast(destination, wide), values, op.getMask());
}

Operand decompose(Formula &formula, CompactOp op) {
  Shape shape = shapeOf(op.getInput());
  int64_t axis = axisOf(op.getAxis(), op);
  auto spread = [&](Operand vector) { return along(formula, vector, axis, shape.size()).value; };
  Scatterer scatter{formula, spread(countUpTo(formula, op.getMask(), false) - 1), axis, shape};
  return scatter(ScatterKind::Put, formula.create<EmptyOp>(op.getType()), formula.of(op.getInput()),
                 spread(formula.of(op.getMask())));
}

Operand decompose(Formula &formula, CountOp op) {
  return sizeOf(op.getMask()) == 0 ? 0
                                   : formula.reshape(countUpTo(formula, op.getMask(), true), {});
}

} // namespace fusec::compiler
