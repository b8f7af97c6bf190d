// Subscripts with arrays: taking them apart, and reading and writing through them.
#include "compiler/api/places.h"

#include "compiler/api/call.h"
#include "compiler/api/elementwise.h"
#include "compiler/api/positions.h"
#include "compiler/api/selection.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/indexing.h"

#include <algorithm>

namespace fusec::api {
namespace {

using fuse::MapKind;

/// An array of a subscript, and the neighbouring axes of the view that it indexes.
struct Entry {
  const Array *array;
  int firstAxis;
  int axes;

  [[nodiscard]] bool isMask() const { return array->dtype() == DType::Bool; }
};

/// A subscript taken apart.
struct Parts {
  Parts(int rank, std::span<const Index> indices) {
    int named = 0;
    for (const Index &index : indices)
      named += index.axes_named();
    int axis = 0;
    bool gap = false;
    bool sawPicker = false;
    for (const Index &index : indices) {
      // Beside an array, an integer counts as one.
      if (index.array() || std::holds_alternative<int64_t>(index.entry)) {
        separated |= gap;
        sawPicker = true;
      } else {
        gap = sawPicker;
        axis += std::holds_alternative<Ellipsis>(index.entry) ? rank - named : 1;
      }
      if (index.array())
        axis += addArray(*index.array(), axis);
      else
        basic.push_back(index);
    }
  }

  /// With whole axes in the place of each array.
  std::vector<Index> basic;
  std::vector<Entry> entries;
  /// Whether another entry stands between two arrays, which then give the result's first axes.
  bool separated = false;

private:
  /// Returns how many axes of the view it covers. A mask with no axes covers a new one.
  int addArray(const Array &array, int axis) {
    const size_t before = basic.size();
    if (array.dtype() != DType::Bool)
      basic.emplace_back(all);
    else if (array.ndim() == 0)
      basic.emplace_back(newaxis);
    else
      // An empty axis of a mask fits any axis.
      for (const int64_t extent : array.shape())
        basic.push_back(extent == 0 ? Index(range(0, 0)) : Index(all));
    entries.push_back({&array, axis, static_cast<int>(basic.size() - before)});
    return entries.back().axes;
  }
};

Shape coveredBy(const Entry &entry, const Shape &shape) {
  return {shape.begin() + entry.firstAxis, shape.begin() + entry.firstAxis + entry.axes};
}

void checkEntry(const Entry &entry, const Shape &shape) {
  const Array &array = *entry.array;
  if (!entry.isMask() && !is_integer(array.dtype()))
    fail(Cause::Index, "an array in a subscript holds integers or bools, not {}. Cast it.",
         name(array.dtype()));
  if (entry.isMask() && array.ndim() > 0 && array.shape() != coveredBy(entry, shape))
    fail(Cause::Index, "a mask of shape {} does not match the axes {} that it indexes.",
         fuse::shapeText(array.shape()), fuse::shapeText(coveredBy(entry, shape)));
}

Array withIndexedAxesFirst(const Array &view, std::span<const Entry> entries) {
  std::vector<int64_t> order;
  for (const Entry &entry : entries)
    for (int i = 0; i < entry.axes; ++i)
      order.push_back(entry.firstAxis + i);
  for (int axis = 0; axis < view.ndim(); ++axis)
    if (std::ranges::count(order, axis) == 0)
      order.push_back(axis);
  return applyStep(view, selectPermuted(view.shape(), order));
}

/// `shape` with `count` axes, from `axis` on, replaced by `others`.
Shape spliced(Shape shape, int axis, size_t count, const Shape &others) {
  const auto first = shape.begin() + axis;
  shape.insert(shape.erase(first, first + static_cast<ptrdiff_t>(count)), others.begin(),
               others.end());
  return shape;
}

} // namespace

bool hasArrays(std::span<const Index> indices) {
  return std::ranges::any_of(indices, [](const Index &index) { return index.array() != nullptr; });
}

Places::Places(const Array &x, std::span<const Index> indices) {
  const Parts parts(x.ndim(), indices);
  const Array view = applyStep(x, selectBy(x.shape(), parts.basic));
  std::optional<Device> device = x.device();
  size_t indexed = 0;
  int64_t total = 1;
  for (const Entry &entry : parts.entries) {
    joinDevice(device, *entry.array);
    checkEntry(entry, view.shape());
    const int64_t extent = fuse::elementCount(coveredBy(entry, view.shape()));
    indexed += entry.axes;
    total *= extent;
    if (entry.isMask() && parts.entries.size() == 1)
      mask_ = *entry.array;
    else
      picks_.push_back({entry.isMask() ? flatnonzero(*entry.array) : *entry.array, extent});
  }
  view_ = parts.separated ? withIndexedAxesFirst(view, parts.entries) : view;
  axis_ = parts.separated ? 0 : parts.entries.front().firstAxis;
  merged_ = spliced(view_.shape(), axis_, indexed, {total});
  for (const Pick &pick : picks_)
    picked_ = checked(fuse::broadcastShapes(picked_, pick.indices.shape()), Cause::Index);
  if (!mask_)
    checkElementAccess(x.shape(), resultShape());
}

ValuePtr Places::readMerged() const { return reshapeTo(api::read(view_), merged_); }

ValuePtr Places::readMask() const { return laidAlong(api::read(*mask_), 0, 1); }

Shape Places::resultShape() const { return spliced(merged_, axis_, 1, picked_); }

ValuePtr Places::positions() const {
  if (picks_.size() == 1)
    return laidAlong(api::read(picks_.front().indices), axis_, merged_.size());
  auto number = [](int64_t value) { return makeConstant(value); };
  ValuePtr flat = number(0);
  ValuePtr valid = makeConstant(true);
  for (const auto &[indices, extent] : picks_) {
    ValuePtr index = castTo(api::read(indices), DType::Int64);
    if (kind(indices.dtype()) == DTypeKind::Signed)
      index = mapOf(MapKind::Where, {mapOf(MapKind::Less, {index, number(0)}),
                                     mapOf(MapKind::Add, {index, number(extent)}), index});
    // Without its sign, an index that is still negative is too large.
    ValuePtr inRange = mapOf(
        MapKind::Less, {castTo(index, DType::UInt64), makeConstant(static_cast<uint64_t>(extent))});
    valid = mapOf(MapKind::LogicalAnd, {valid, std::move(inRange)});
    flat = mapOf(MapKind::Add, {mapOf(MapKind::Multiply, {flat, number(extent)}), index});
  }
  // An index that is out of range on its own axis must not reach an element of the next row.
  return laidAlong(mapOf(MapKind::Where, {valid, flat, number(merged_[axis_])}), axis_,
                   merged_.size());
}

ValuePtr Places::gather() const {
  return reshapeTo(gatherAlong(readMerged(), positions(), axis_), resultShape());
}

void Places::scatter(fuse::ScatterKind kind, ValuePtr value) const {
  const Shape result = resultShape();
  checked(fuse::assignTo(value->shape(), result));
  Shape own(result.size(), 1);
  std::copy_n(value->shape().rbegin(), std::min(own.size(), value->shape().size()), own.rbegin());
  value = reshapeTo(std::move(value), own);
  // A value that is the same for all positions stays so, and the order of writes need not be kept.
  const auto along = std::span(own).subspan(axis_, picked_.size());
  const bool varies = fuse::elementCount(along) != 1;
  if (varies)
    value = broadcastTo(std::move(value), spliced(own, axis_, picked_.size(), picked_));
  value = reshapeTo(std::move(value), spliced(own, axis_, picked_.size(),
                                              {varies ? fuse::elementCount(picked_) : 1}));
  value = reshapeTo(scatterAlong(kind, readMerged(), positions(), std::move(value), axis_),
                    view_.shape());
  write(view_, std::move(value));
}

Array Places::read() const {
  const Device device = view_.device();
  if (!mask_)
    return makeArray(gather(), device);
  return makeSelection(
      Masked{makeArray(readMerged(), device), makeArray(readMask(), device), axis_});
}

bool Places::isViewedBy(const Operand &value) const {
  const Array *array = value.array();
  if (mask_ || !array || array->selection() || !array->handle().view.chain.empty())
    return false;
  const Places *other = array->handle().storage->origin.get();
  return other && other->view_.handle().storage == view_.handle().storage &&
         other->view_.handle().view.chain == view_.handle().view.chain &&
         other->merged_ == merged_ && other->picked_ == picked_ && other->axis_ == axis_ &&
         knownEqual(other->positions(), positions());
}

void Places::assign(const Operand &value) const {
  requireSameDevice(view_, value);
  // Python's `x[i] += y` ends by assigning the elements to themselves.
  if (isViewedBy(value))
    return;
  if (!mask_)
    return scatter(fuse::ScatterKind::Assign, readAs(value, view_.dtype()));
  ValuePtr next = assignUnderMask(readMerged(), readMask(), axis_, value, view_.device());
  next = reshapeTo(std::move(next), view_.shape());
  write(view_, std::move(next));
}

void Places::combine(fuse::ScatterKind kind, const Operand &value) const {
  if (mask_) {
    const Array picked = read();
    update(*fuse::combinerOf(kind), picked, value);
    return assign(picked);
  }
  requireSameDevice(view_, value);
  requireStorable(view_, value);
  scatter(kind, readAs(value, view_.dtype()));
}

} // namespace fusec::api
