// Reading and writing by positions: destinations, take and put, and the scatters.
#include "fusec/indexing.h"

#include "compiler/api/call.h"
#include "compiler/api/elementwise.h"
#include "compiler/api/places.h"
#include "compiler/api/positions.h"
#include "compiler/api/tracer.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/creation.h"
#include "fusec/elementwise.h"
#include "fusec/manipulation.h"
#include "fusec/reduction.h"

namespace fusec {
namespace {

using api::ValuePtr;
using fuse::MapKind;
using fuse::ScatterKind;

/// A number goes to the device of the array that it indexes.
Array indicesFor(const Array &x, const Operand &indices) {
  api::requireSameDevice(x, indices);
  return indices.array() ? *indices.array() : full({}, indices, {}, x.device());
}

void scatterInto(std::string_view call, ScatterKind kind, const Array &x, const Operand &indices,
                 const Operand &values, int axis) {
  const api::Call named(call, indices);
  api::requireSameDevice(x, values);
  if (fuse::combinerOf(kind))
    api::requireStorable(x, values);
  ValuePtr next =
      api::scatterAlong(kind, api::read(x), api::readIndices(indicesFor(x, indices)),
                        api::readAs(values, x.dtype()), api::resolveAxis(axis, x.ndim()));
  api::write(x, std::move(next));
}

void scatterInto(std::string_view call, ScatterKind kind, const Destination &to,
                 const Operand &values) {
  const api::Call named(call, values);
  if (const api::Places *places = to.places())
    places->combine(kind, values);
  else
    api::update(*fuse::combinerOf(kind), to, values);
}

Array updateDestination(MapKind map, const Destination &to, const Operand &other) {
  const api::Call call(fuse::name(map), other);
  const api::Places *places = to.places();
  Array elements = places ? places->read() : static_cast<const Array &>(to);
  api::update(map, elements, other);
  if (places)
    places->assign(elements);
  return elements;
}

/// For each element of the result of `repeat`, the one that it repeats.
Array sourcesOfRepeat(const Array &counts) {
  api::requireDataForSize();
  const Array wide = astype(counts, DType::Int64);
  const Array least = min(wide);
  const Array total = sum(wide);
  eval(least, total);
  if (const auto count = least.item<int64_t>(); count < 0)
    api::fail("an element cannot be repeated {} times.", count);
  const auto length = total.item<int64_t>();
  api::checkShape({length});
  if (length == 0)
    return zeros({0}, DType::Int64, counts.device());
  // The source moves on by one wherever a run ends.
  const ValuePtr ends = api::runningTotal(api::read(wide));
  const ValuePtr none = api::makeConstant(Scalar(0).astype(api::counterFor(counts.size())));
  ValuePtr steps = api::scatterAlong(
      ScatterKind::Add, api::broadcastTo(none, {length}), ends, api::constantLike(none, 1), 0,
      api::mapOf(MapKind::Less, {ends, api::constantLike(ends, length)}));
  return api::makeArray(api::runningTotal(std::move(steps)), counts.device());
}

} // namespace

Destination Array::at(std::span<const Index> indices) const {
  if (!api::hasArrays(indices))
    return Destination((*this)(indices));
  const api::Call call("index", indices.front().location);
  return Destination(std::make_shared<const api::Places>(*this, indices));
}

void Destination::operator=(const Operand &value) const {
  const api::Call call("assign", value);
  if (places_)
    places_->assign(value);
  else
    assign(view_, value);
}

Destination::operator const Array &() const {
  if (places_)
    api::fail(api::Cause::Index, "a subscript with an array gives no view. Assign to x.at(...) "
                                 "itself, or read a copy with x(...).");
  return view_;
}

#define FUSEC_ROW(symbol, compound, function)                                                      \
  Array Destination::operator compound(const Operand &other) const {                               \
    static const MapKind kKind = fuse::mapKindNamed(#function).value();                            \
    return updateDestination(kKind, *this, other);                                                 \
  }
FUSEC_ARITHMETIC_OPERATORS(FUSEC_ROW)
#undef FUSEC_ROW

Array take(const Operand &x, const Operand &indices, std::optional<int> axis) {
  const api::Call call("take", x);
  const auto [source, along] = api::axisOrFlattened(x, axis);
  const Array picks = indicesFor(source, indices);
  std::vector<Index> subscript(along, all);
  subscript.emplace_back(picks.dtype() == DType::Bool ? astype(picks, DType::Int32) : picks);
  return source(subscript);
}

void put(const Array &x, const Operand &indices, const Operand &values) {
  const api::Call call("put", indices);
  api::requireSameDevice(x, values);
  ValuePtr positions = api::laidAlong(api::readIndices(indicesFor(x, indices)), 0, 1);
  ValuePtr next = api::laidAlong(api::readAs(values, x.dtype()), 0, 1);
  const int64_t needed = positions->shape().front();
  const int64_t given = next->shape().front();
  if (given == 0)
    return;
  if (given != 1 && given != needed) {
    const ValuePtr turn = api::countingTo(needed);
    next = api::gatherAlong(
        std::move(next), api::mapOf(MapKind::Remainder, {turn, api::constantLike(turn, given)}), 0);
  }
  next = api::scatterAlong(ScatterKind::Assign, api::laidAlong(api::read(x), 0, 1),
                           std::move(positions), std::move(next), 0);
  next = api::reshapeTo(std::move(next), x.shape());
  api::write(x, std::move(next));
}

void put_along_axis(const Array &x, const Operand &indices, const Operand &values, int axis) {
  scatterInto("put_along_axis", ScatterKind::Assign, x, indices, values, axis);
}

std::vector<Array> ix_(const std::vector<Array> &vectors, Location here) {
  const api::Call call("ix_", here);
  std::vector<Array> grid;
  for (const Array &vector : vectors) {
    if (vector.ndim() != 1)
      api::fail("takes vectors, but argument {} has {} axes.", grid.size(), vector.ndim());
    const Array indices = vector.dtype() == DType::Bool ? flatnonzero(vector) : vector;
    Shape shape(vectors.size(), 1);
    shape[grid.size()] = indices.size();
    grid.push_back(reshape(indices, shape));
  }
  return grid;
}

void scatter_add(const Array &x, const Operand &indices, const Operand &values, int axis) {
  scatterInto("scatter_add", ScatterKind::Add, x, indices, values, axis);
}
void scatter_min(const Array &x, const Operand &indices, const Operand &values, int axis) {
  scatterInto("scatter_min", ScatterKind::Min, x, indices, values, axis);
}
void scatter_max(const Array &x, const Operand &indices, const Operand &values, int axis) {
  scatterInto("scatter_max", ScatterKind::Max, x, indices, values, axis);
}

void scatter_add(const Destination &to, const Operand &values) {
  scatterInto("scatter_add", ScatterKind::Add, to, values);
}
void scatter_min(const Destination &to, const Operand &values) {
  scatterInto("scatter_min", ScatterKind::Min, to, values);
}
void scatter_max(const Destination &to, const Operand &values) {
  scatterInto("scatter_max", ScatterKind::Max, to, values);
}

Array repeat(const Operand &x, const Operand &counts, std::optional<int> axis) {
  const api::Call call("repeat", x);
  const auto [source, along] = api::axisOrFlattened(x, axis);
  const Array each = indicesFor(source, counts);
  const int64_t extent = source.shape()[along];
  if (is_float(real_dtype(each.dtype())))
    api::fail(api::Cause::Type, "takes integer counts, not {}.", name(each.dtype()));
  if (each.ndim() > 1 || (each.size() != 1 && each.size() != extent))
    api::fail("the counts have shape {}, but the axis has length {}.",
              fuse::shapeText(each.shape()), extent);
  if (extent == 0)
    return copy(source);
  if (each.size() != 1)
    return take(source, sourcesOfRepeat(each), along);

  if (counts.array())
    api::requireDataForSize();
  const auto count = counts.array() ? each.item<int64_t>() : counts.number()->as<int64_t>();
  if (count < 0)
    api::fail("an element cannot be repeated {} times.", count);
  Shape copies = source.shape();
  copies.insert(copies.begin() + along + 1, count);
  ValuePtr spread = api::read(broadcast_to(expand_dims(source, along + 1), copies));
  Shape shape = source.shape();
  shape[along] *= count;
  return api::makeArray(api::reshapeTo(std::move(spread), shape), source.device());
}

} // namespace fusec
