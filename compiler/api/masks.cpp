// Work under a mask that is done on all the slices, and so needs no compaction.
#include "compiler/api/call.h"
#include "compiler/api/elementwise.h"
#include "compiler/api/positions.h"
#include "compiler/api/selection.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/elementwise.h"
#include "fusec/indexing.h"

namespace fusec::api {
namespace {

using fuse::MapKind;

/// For each slice that the mask picks, how many picked ones come before it, kept below `length`.
ValuePtr ranksUnder(const ValuePtr &mask, int64_t length) {
  const ValuePtr upTo = runningTotal(mask);
  auto number = [&](int64_t value) { return constantLike(upTo, value); };
  return mapOf(MapKind::Clip,
               {mapOf(MapKind::Subtract, {upTo, number(1)}), number(0), number(length - 1)});
}

/// Moves the slices of `value`, in order, to those of `shape` that the mask picks.
ValuePtr spreadUnder(ValuePtr value, const ValuePtr &mask, const Shape &shape, int axis,
                     Device device) {
  const int64_t length = value->shape()[value->shape().size() - (shape.size() - axis)];
  Shape picked = shape;
  picked[axis] = length;
  value = fitTo(std::move(value), picked);
  const Array count = count_nonzero(makeArray(mask, device));
  if (shape[axis] == 0 || !is_tracing()) {
    if (const int64_t known = shape[axis] == 0 ? 0 : count.item<int64_t>(); known != length)
      fail("the value has {} elements along the masked axis, but the mask picks {}.", length,
           known);
    if (length == 0)
      return broadcastTo(constantLike(value, 0), shape);
  } else {
    // Even a value with no slices needs one, through which to report a count that is not 0.
    if (length == 0) {
      picked[axis] = 1;
      value = broadcastTo(constantLike(value, 0), picked);
    }
    value = faultUnless(read(count == length), std::move(value));
  }
  ValuePtr ranks = laidAlong(ranksUnder(mask, picked[axis]), axis, shape.size());
  return gatherAlong(std::move(value), std::move(ranks), axis);
}

} // namespace

std::optional<Operand> besideAllSlices(const Operand &operand, const ValuePtr &mask,
                                       int axesAfter) {
  if (const std::optional<Masked> masked = maskedOf(operand);
      masked && masked->axesAfter() == axesAfter && knownEqual(read(masked->mask), mask))
    return Operand(masked->values, operand.location());
  const Array *array = operand.array();
  if (!array || array->ndim() <= axesAfter || array->shape(-1 - axesAfter) == 1)
    return operand;
  return std::nullopt;
}

ValuePtr assignUnderMask(const ValuePtr &old, const ValuePtr &mask, int axis, const Operand &value,
                         Device device) {
  const Shape &shape = old->shape();
  const std::optional<Operand> whole =
      besideAllSlices(value, mask, static_cast<int>(shape.size()) - 1 - axis);
  ValuePtr source = whole ? fitTo(readAs(*whole, old->dtype()), shape)
                          : spreadUnder(readAs(value, old->dtype()), mask, shape, axis, device);
  return mapOf(MapKind::Where, {laidAlong(mask, axis, shape.size()), std::move(source), old});
}

} // namespace fusec::api
