// Emits the values, addresses and accesses of single points.

#include "compiler/schedule/point_emitter.h"

#include "compiler/schedule/scatter.h"
#include "dialects/fuse/emit_pointwise.h"
#include "dialects/simt/ops.h"

#include "llvm/ADT/MapVector.h"

namespace fusec::compiler {

using mlir::Type;
using mlir::Value;

PointEmitter::PointEmitter(KernelBuilder &builder, const Form &form)
    : builder(builder), form(form), parameters(builder.seat.parameters),
      index(builder.getIntegerType(form.wide ? 64 : 32)) {
  for (int dim : form.rows.dims)
    rowDims |= dimBit(dim);
  for (int dim : form.columns.dims)
    columnDims |= dimBit(dim);
  int next = 0;
  for (int points : form.footprint)
    bytes.push_back(points > 1 ? next++ : -1);
}

Value PointEmitter::number(const Number &number, Type type) {
  return number.parameter < 0 ? builder.integer(type, number.value)
                              : builder.resize(parameters[number.parameter], type);
}

std::pair<Value, Value> PointEmitter::divide(Value dividend, const Divisor &divisor) {
  if (divisor.divisor.is(1))
    return {dividend, builder.like(dividend, 0)};
  Value twice = builder.shiftLeft(dividend, builder.like(dividend, 1));
  Value quotient = builder.shiftRight(builder.multiplyHigh(twice, number(divisor.multiplier)),
                                      number(divisor.shift));
  return {quotient,
          builder.subtract(dividend, builder.multiply(quotient, number(divisor.divisor)))};
}

Patch PointEmitter::patchAt(Variable which, Value position) {
  const AxisForm &axis = form.along(which);
  Patch patch = newPatch();
  for (size_t k : llvm::reverse(llvm::seq(axis.dims.size()))) {
    Value coordinate = position;
    if (k > 0)
      std::tie(position, coordinate) = divide(position, axis.extents[k - 1]);
    patch.first[axis.dims[k]] = builder.multiply(coordinate, form.footprint[axis.dims[k]]);
  }
  return patch;
}

llvm::SmallVector<Point> PointEmitter::pointsOf(llvm::ArrayRef<Patch> rows) const {
  llvm::SmallVector<Point> points;
  for (const Patch &row : rows)
    for (uint64_t offsets : offsetsIn(kRow, row))
      points.push_back({&row, nullptr, offsets});
  return points;
}

llvm::SmallVector<Point> PointEmitter::pointsOf(llvm::ArrayRef<Point> rows,
                                                llvm::ArrayRef<Patch> columns) const {
  llvm::SmallVector<Point> points;
  for (const Patch &column : columns)
    for (const Point &row : rows)
      for (uint64_t offsets : offsetsIn(kColumn, column))
        points.push_back({row.row, &column, row.offsets | offsets});
  return points;
}

llvm::SmallVector<uint64_t> PointEmitter::offsetsIn(Variable axis, const Patch &patch) const {
  llvm::SmallVector<uint64_t> all{0};
  for (int dim : llvm::concat<const int>(form.along(axis).dims, form.along(axis).held)) {
    if (bytes[dim] < 0 || patch.single)
      continue;
    for (uint64_t outer : std::exchange(all, {}))
      for (uint64_t offset : llvm::seq<uint64_t>(form.footprint[dim]))
        all.push_back(outer | offset << 8 * bytes[dim]);
  }
  return all;
}

uint64_t PointEmitter::offsetMask(DimSet dims) const {
  uint64_t mask = 0;
  for (auto [dim, byte] : llvm::enumerate(bytes))
    if (byte >= 0 && dims & dimBit(dim))
      mask |= uint64_t{0xff} << 8 * byte;
  return mask;
}

int PointEmitter::offsetOf(const Point &point, int dim) const {
  return bytes[dim] < 0 ? 0 : static_cast<uint8_t>(point.offsets >> 8 * bytes[dim]);
}

PointEmitter::Key PointEmitter::keyOf(Kind kind, int which, int part, DimSet dims,
                                      const Point &point) const {
  return {kind,
          which,
          part,
          dims & rowDims ? point.row->id : 0,
          dims & columnDims ? point.column->id : 0,
          point.offsets & offsetMask(dims)};
}

Value PointEmitter::remember(const Key &key, llvm::function_ref<Value()> make) {
  if (Value value = known.lookup(key))
    return value;
  Value made = make();
  return known[key] = made;
}

Value PointEmitter::value(int node, const Point &point) {
  return remember(keyOf(Kind::Node, node, 0, form.nodes[node].dims, point), [&] {
    mlir::Location outer = builder.getLoc();
    builder.standAt(form.nodes[node].op.line);
    Value made = compute(node, point);
    builder.setLoc(outer);
    return made;
  });
}

void PointEmitter::adopt(int node, const Point &point, Value value) {
  known[keyOf(Kind::Node, node, 0, form.nodes[node].dims, point)] = value;
}

void PointEmitter::finish(int reduction, const Point &point, mlir::ValueRange tuple) {
  for (auto [part, member] : llvm::enumerate(tuple))
    known[keyOf(Kind::Node, reduction, static_cast<int>(part), form.nodes[reduction].dims, point)] =
        member;
}

Value PointEmitter::compute(int id, const Point &point) {
  const NodeForm &node = form.nodes[id];
  const Operation &op = node.op;
  Type type = fuse::registerType(builder.getContext(), op.dtype);
  auto operand = [&](int which) { return value(which, point); };
  auto operandType = [&] { return form.nodes[op.operands.back()].op.dtype; };
  switch (op.kind) {
  case NodeKind::Constant:
  case NodeKind::Scalar:
    return builder.fromBits(number(node.bits, builder.getIntegerType(8 * itemsize(op.dtype))),
                            type);
  case NodeKind::Position:
    return builder.resize(affine(node.index, point), type);
  case NodeKind::Test:
    return holds(node.guards, point, nullptr);
  case NodeKind::Load:
    return load(node, point);
  case NodeKind::Map:
    return fuse::emitMap(builder, builder.getLoc(), op.mapKind(), operandType(),
                         llvm::map_to_vector(op.operands, operand), op.approximate);
  case NodeKind::Cast:
    return fuse::emitCast(builder, builder.getLoc(), operand(op.operands.front()), operandType(),
                          op.dtype);
  case NodeKind::Part:
    if (form.nodes[op.operands.front()].op.kind == NodeKind::Philox)
      operand(op.operands.front());
    return known.at(keyOf(Kind::Node, op.operands.front(), op.variant, node.dims, point));
  case NodeKind::Philox: {
    Values words =
        builder.philox(operand(op.operands[0]), operand(op.operands[1]), operand(op.operands[2]));
    finish(id, point, words);
    return words.front();
  }
  default:
    llvm_unreachable("a store has no value, and those of a sweep come from its schedule");
  }
}

Value PointEmitter::sum(int which, const Point &point) {
  const Sum &of = form.sums[which];
  return remember(keyOf(Kind::Sum, which, 0, of.dims, point), [&] {
    // Offsets come last, so that a patch's points share all the rest.
    Value total = number({}), offset = total;
    for (const SumTerm &term : of.terms) {
      Value factor = number(term.coefficient);
      if (term.dim < 0) {
        total = builder.add(total, builder.multiply(digit(term.digit, point), factor));
        continue;
      }
      const Patch *patch = columnDims & dimBit(term.dim) ? point.column : point.row;
      if (Value first = patch->first[term.dim])
        total = builder.add(total, builder.multiply(first, factor));
      offset = builder.add(offset, builder.multiply(factor, offsetOf(point, term.dim)));
    }
    return builder.add(total, offset);
  });
}

Value PointEmitter::digit(int which, const Point &point) {
  const DigitForm &of = form.digits[which];
  return remember(keyOf(Kind::Digit, which, 0, form.sums[of.source.sum].dims, point), [&] {
    Value quotient = divide(affine(of.source, point), of.stride).first;
    if (of.wrap == Wrap::Once)
      return builder.min(quotient, builder.subtract(quotient, number(of.extent.divisor)));
    return of.wrap == Wrap::Never ? quotient : divide(quotient, of.extent).second;
  });
}

Value PointEmitter::affine(const Affine &of, const Point &point) {
  return builder.add(sum(of.sum, point), number(of.constant));
}

Value PointEmitter::holds(llvm::ArrayRef<Guard> guards, const Point &point, Value given) {
  for (const Guard &guard : guards)
    given = builder.both(given, builder.less(affine(guard.value, point), number(guard.limit)));
  return given;
}

PointEmitter::Place PointEmitter::placeOf(const NodeForm &access, const Point &point) const {
  const StreamForm &stream = form.streams[access.tap.stream];
  int element = access.tap.delta;
  for (const SumTerm &term : form.sums[stream.sum].terms)
    if (term.dim >= 0 && stream.local & dimBit(term.dim))
      element += static_cast<int>(term.coefficient.value) * offsetOf(point, term.dim);
  int width = access.dims & columnDims && point.column->single ? 1 : stream.width;
  int vector = llvm::divideFloorSigned(element, width);
  return {{point.row, point.column, point.offsets & ~offsetMask(stream.local)},
          width,
          vector,
          element - vector * width};
}

std::pair<Value, Value> PointEmitter::address(const NodeForm &access, const Place &place) {
  const StreamForm &stream = form.streams[access.tap.stream];
  const Point &point = place.base;
  Value offset = builder.add(sum(stream.sum, point), int64_t{place.vector} * place.width);
  // Threads beyond the last row may repeat the reads of others, but must keep off what is written.
  // So their positions may be garbage, which must not be reported as a fault.
  bool needsRow = access.dims & rowDims || stream.written || access.op.looksUp();
  Value mask = builder.both(needsRow ? point.row->valid : nullptr,
                            access.dims & columnDims ? point.column->valid : nullptr);
  mask = holds(stream.guards, point, mask);
  if (stream.span)
    mask = builder.both(mask, builder.less(builder.add(offset, number(stream.span->value.constant)),
                                           number(stream.span->limit)));
  return {offset, mask};
}

Type PointEmitter::memoryType(DType dtype) {
  return dtype == DType::Bool ? builder.getI8Type()
                              : fuse::registerType(builder.getContext(), dtype);
}

Value PointEmitter::toMemory(Value value) {
  return value.getType().isInteger(1) ? builder.toBits(value, builder.getI8Type()) : value;
}

Value PointEmitter::fromMemory(Value value, DType dtype) {
  return dtype == DType::Bool ? builder.less(builder.like(value, 0), value) : value;
}

Value PointEmitter::lookUp(const NodeForm &node, const Point &point, Value &mask) {
  llvm::ArrayRef<int> operands = node.op.addressOperands();
  if (operands.size() > 1)
    mask = builder.both(mask, value(operands.back(), point));
  Value given = value(operands.front(), point);
  if (Value whole = node.extent.parameter < 0 ? nullptr : parameters[node.extent.parameter];
      !whole || whole.getType().isInteger(64))
    given = builder.resize(given, builder.getI64Type());
  Value extent = number(node.extent, given.getType()), zero = builder.like(given, 0);
  // As unsigned numbers, a negative position is the larger until the extent is added.
  Value position = builder.min(given, builder.subtract(given, builder.subtract(zero, extent)));
  Value inRange = builder.less(position, extent);
  builder.when(builder.both(mask, builder.negate(inRange)), {}, [&] {
    auto report = [&](size_t offset, Value word) {
      simt::StoreOp::create(
          builder, builder.resize(word, builder.getI64Type()), parameters[form.fault],
          number({.value = static_cast<int64_t>(offset / sizeof(int64_t))}), nullptr);
    };
    report(offsetof(rt::Fault, index), given);
    report(offsetof(rt::Fault, extent), extent);
    report(offsetof(rt::Fault, raised), builder.like(given, 1));
    return Values();
  });
  mask = builder.both(mask, inRange);
  return builder.multiply(builder.resize(position, index), number(node.stride));
}

Value PointEmitter::load(const NodeForm &node, const Point &point) {
  const StreamForm &stream = form.streams[node.tap.stream];
  Place place = placeOf(node, point);
  Key key = keyOf(Kind::Vector, node.tap.stream, place.vector, node.dims, place.base);
  Value vector = remember(key, [&] {
    Type type = memoryType(node.op.dtype);
    auto [offset, mask] = address(node, place);
    if (node.op.looksUp())
      offset = builder.add(offset, lookUp(node, point, mask));
    return simt::LoadOp::create(builder,
                                place.width > 1 ? mlir::VectorType::get(place.width, type) : type,
                                parameters[stream.pointer], offset, mask, !stream.written);
  });
  return fromMemory(builder.lane(vector, place.lane), node.op.dtype);
}

void PointEmitter::prefetch(int id, const Point &point) {
  const NodeForm &node = form.nodes[id];
  auto [offset, mask] = address(node, placeOf(node, point));
  simt::PrefetchOp::create(builder, parameters[form.streams[node.tap.stream].pointer], offset, mask,
                           memoryType(node.op.dtype));
}

void PointEmitter::scatter(const NodeForm &node, const Point &point) {
  auto [offset, mask] = address(node, placeOf(node, point));
  offset = builder.add(offset, lookUp(node, point, mask));
  ScatterEmitter(builder, *this, form, node)
      .send(toMemory(value(node.op.operands.front(), point)), offset, mask);
}

void PointEmitter::store(int id, llvm::ArrayRef<Point> points) {
  const NodeForm &node = form.nodes[id];
  if (node.op.scatters()) {
    for (const Point &point : points)
      scatter(node, point);
    return;
  }
  const StreamForm &stream = form.streams[node.tap.stream];
  llvm::MapVector<Key, std::pair<Place, Values>> vectors;
  for (const Point &point : points) {
    Place place = placeOf(node, point);
    auto &[where, lanes] = vectors[keyOf(Kind::Vector, 0, place.vector, node.dims, place.base)];
    where = place;
    lanes.resize(place.width);
    lanes[place.lane] = toMemory(value(node.op.operands.front(), point));
  }
  for (const auto &[place, lanes] : llvm::make_second_range(vectors)) {
    auto [offset, mask] = address(node, place);
    simt::StoreOp::create(builder, builder.pack(lanes), parameters[stream.pointer], offset, mask);
  }
}

} // namespace fusec::compiler
