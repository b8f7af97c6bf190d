// NumPy's rules for shapes, and the messages for breaking them.
#include "dialects/fuse/shape_rules.h"

#include "runtime/core/shapes.h"

#include <algorithm>
#include <type_traits>

namespace fusec::fuse {
namespace {

using rt::kMaxElements;

template <class Part>
std::string textOf(const Part &part) {
  if constexpr (std::is_integral_v<Part>)
    return std::to_string(part);
  else if constexpr (std::is_convertible_v<Part, std::string_view>)
    return std::string(part);
  else
    return shapeText(part);
}

template <class... Parts>
Fault fault(const Parts &...parts) {
  std::string message;
  ((message += textOf(parts)), ...);
  return {message};
}

bool known(int64_t extent) { return extent != kUnknown; }
bool mayEqual(int64_t a, int64_t b) { return a == b || !known(a) || !known(b); }
bool contains(ShapeRef values, int64_t value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

/// The sum of two extents. It stops above kMaxElements, where checkShape refuses it.
int64_t addExtents(int64_t a, int64_t b) {
  if (!known(a) || !known(b))
    return kUnknown;
  return std::min(a, kMaxElements + 1) + std::min(b, kMaxElements + 1);
}

} // namespace

std::string shapeText(ShapeRef shape) {
  std::string text;
  for (int64_t extent : shape)
    text += (text.empty() ? "" : ", ") + (known(extent) ? std::to_string(extent) : "?");
  return "(" + text + ")";
}

int64_t elementCount(ShapeRef shape) {
  if (contains(shape, 0))
    return 0;
  if (contains(shape, kUnknown))
    return kUnknown;
  int64_t count = 1;
  for (int64_t extent : shape)
    count *= extent;
  return count;
}

Checked<Shape> checkShape(ShapeRef shape) {
  if (shape.size() > rt::kMaxRank)
    return fault("an array has at most ", rt::kMaxRank, " axes, not ", shape.size(), ".");
  int64_t count = 1;
  for (int64_t extent : shape) {
    if (!known(extent) || extent == 0)
      continue;
    if (extent < 0)
      return fault("shape ", shape, " has a negative extent.");
    if (extent > kMaxElements / count)
      return fault("shape ", shape, " is too large: an array has at most ", kMaxElements,
                   " elements.");
    count *= extent;
  }
  return Shape(shape.begin(), shape.end());
}

bool compatible(ShapeRef a, ShapeRef b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), mayEqual);
}

Checked<int64_t> normalizeAxis(int64_t axis, size_t rank) {
  auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count)
    return fault("axis ", axis, " is out of range for an array of rank ", rank, ".");
  return axis < 0 ? axis + count : axis;
}

Checked<Axes> normalizeAxes(std::span<const int64_t> axes, size_t rank) {
  Axes result;
  for (int64_t given : axes) {
    Checked<int64_t> axis = normalizeAxis(given, rank);
    if (!axis)
      return axis.fault();
    if (contains(result, *axis))
      return fault("axes ", axes, " name axis ", *axis, " twice.");
    result.push_back(*axis);
  }
  return result;
}

Checked<int64_t> normalizeIndex(int64_t index, int64_t extent) {
  if (!known(extent))
    return index < 0 ? kUnknown : index;
  if (index < -extent || index >= extent)
    return fault("index ", index, " is out of range for an axis of extent ", extent, ".");
  return index < 0 ? index + extent : index;
}

Checked<Shape> broadcastShapes(ShapeRef a, ShapeRef b) {
  Shape result(std::max(a.size(), b.size()));
  for (size_t back = 1; back <= result.size(); ++back) {
    int64_t x = back <= a.size() ? a[a.size() - back] : 1;
    int64_t y = back <= b.size() ? b[b.size() - back] : 1;
    if (x != 1 && y != 1 && !mayEqual(x, y))
      return fault("shapes ", a, " and ", b, " do not broadcast: axis -", back, " has ", x, " and ",
                   y, ".");
    result[result.size() - back] = x == 1 || (!known(x) && y != 1) ? y : x;
  }
  return checkShape(result);
}

Checked<Shape> broadcastTo(ShapeRef from, ShapeRef to) {
  if (from.size() > to.size())
    return fault("shape ", from, " does not broadcast to ", to, ", which has fewer axes.");
  for (size_t back = 1; back <= from.size(); ++back) {
    int64_t x = from[from.size() - back], y = to[to.size() - back];
    if (x != 1 && !mayEqual(x, y))
      return fault("shape ", from, " does not broadcast to ", to, ": axis -", back, " has ", x,
                   " and ", y, ".");
  }
  return checkShape(to);
}

Checked<Shape> assignTo(ShapeRef from, ShapeRef to) {
  while (from.size() > to.size() && mayEqual(from.front(), 1))
    from = from.subspan(1);
  return broadcastTo(from, to);
}

Checked<Shape> reshapeTo(ShapeRef from, ShapeRef to) {
  if (std::count(to.begin(), to.end(), -1) > 1)
    return fault("shape ", to, " has more than one -1.");
  Shape result(to.begin(), to.end());
  auto free = std::find(result.begin(), result.end(), -1);
  if (free != result.end())
    *free = 1;
  if (Checked<Shape> checked = checkShape(result); !checked)
    return contains(to, -1) ? checkShape(to) : checked;

  int64_t have = elementCount(from), want = elementCount(result);
  bool fits = mayEqual(have, want);
  if (free != result.end()) {
    bool decided = known(have) && known(want);
    fits = want != 0 && (!decided || have % want == 0);
    *free = fits && decided ? have / want : kUnknown;
  }
  if (!fits)
    return fault("cannot reshape ", from, " to ", to, ": the numbers of elements differ.");
  return result;
}

Checked<Range> resolveSlice(const Slice &slice, int64_t extent) {
  if (slice.step == 0)
    return fault("the step of a slice cannot be 0.");
  if (!known(extent))
    return Range{0, slice.step, kUnknown};

  int64_t step = std::clamp(slice.step, -kMaxElements, kMaxElements);
  int64_t lowest = step > 0 ? 0 : -1, highest = extent + lowest;
  auto bound = [&](std::optional<int64_t> index, int64_t absent) {
    return index ? std::clamp(*index < 0 ? *index + extent : *index, lowest, highest) : absent;
  };
  int64_t start = bound(slice.start, step > 0 ? lowest : highest);
  int64_t stop = bound(slice.stop, step > 0 ? highest : lowest);
  int64_t distance = step > 0 ? stop - start : start - stop;
  if (distance <= 0)
    return Range{};
  int64_t count = (distance - 1) / std::abs(step) + 1;
  return Range{start, count > 1 ? step : 1, count};
}

Checked<Shape> transposeShape(ShapeRef shape, std::span<const int64_t> permutation) {
  if (permutation.size() != shape.size())
    return fault("axes ", permutation, " must name each axis of shape ", shape, " once.");
  Checked<Axes> axes = normalizeAxes(permutation, shape.size());
  if (!axes)
    return axes.fault();
  Shape result;
  for (int64_t axis : *axes)
    result.push_back(shape[axis]);
  return result;
}

Checked<Shape> padShape(ShapeRef shape, std::span<const int64_t> before,
                        std::span<const int64_t> after) {
  if (before.size() != shape.size() || after.size() != shape.size())
    return fault("widths ", before, " and ", after, " must have one entry for each axis of shape ",
                 shape, ".");
  Shape result;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (before[axis] < 0 || after[axis] < 0)
      return fault("widths ", before, " and ", after, " cannot be negative. To crop, slice.");
    result.push_back(addExtents(shape[axis], addExtents(before[axis], after[axis])));
  }
  return checkShape(result);
}

Checked<Shape> concatShape(std::span<const Shape> shapes, int64_t axis) {
  if (shapes.empty())
    return fault("needs at least one array.");
  Shape result = shapes.front();
  Checked<int64_t> joined = normalizeAxis(axis, result.size());
  if (!joined)
    return joined.fault();
  for (const Shape &shape : shapes.subspan(1)) {
    if (shape.size() != result.size())
      return fault("shapes ", shapes.front(), " and ", shape, " differ in rank.");
    for (int64_t i = 0; i < std::ssize(shape); ++i) {
      if (i == *joined)
        result[i] = addExtents(result[i], shape[i]);
      else if (!mayEqual(result[i], shape[i]))
        return fault("shapes ", shapes.front(), " and ", shape, " cannot be joined along axis ",
                     axis, ": axis ", i, " has ", result[i], " and ", shape[i], ".");
      else if (known(shape[i]))
        result[i] = shape[i];
    }
  }
  return checkShape(result);
}

Checked<Shape> gatherShape(ShapeRef shape, ShapeRef indices, int64_t axis) {
  if (shape.size() != indices.size())
    return fault("the array has shape ", shape, " and the indices ", indices,
                 ", which differ in rank. Add axes of extent 1.");
  Checked<int64_t> along = normalizeAxis(axis, shape.size());
  if (!along)
    return along.fault();
  if (shape[*along] == 0 && elementCount(indices) > 0)
    return fault("axis ", axis, " of shape ", shape, " is empty, so no index is in range.");
  Shape others(shape.begin(), shape.end());
  others[*along] = 1;
  for (size_t i = 0; i < others.size(); ++i)
    if (others[i] != 1 && indices[i] != 1 && !mayEqual(others[i], indices[i]))
      return fault("shape ", shape, " and indices of shape ", indices, " do not broadcast: axis ",
                   i, " has ", shape[i], " and ", indices[i], ".");
  return broadcastShapes(others, indices);
}

Checked<Shape> scatterPoints(ShapeRef destination, ShapeRef indices, ShapeRef values, ShapeRef mask,
                             int64_t axis) {
  Checked<Shape> picked = gatherShape(destination, indices, axis);
  if (!picked)
    return picked;
  Shape points(destination.begin(), destination.end());
  int64_t along = *normalizeAxis(axis, points.size());
  points[along] = indices[along];
  for (ShapeRef part : {indices, values, mask})
    if (Checked<Shape> fits = broadcastTo(part, points); !fits)
      return fits;
  return points;
}

Checked<Shape> reduceShape(ReduceKind kind, ShapeRef shape, std::span<const int64_t> axes,
                           bool keepdims) {
  Checked<Axes> reduced = normalizeAxes(axes, shape.size());
  if (!reduced)
    return reduced.fault();
  Shape result;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (!contains(*reduced, axis))
      result.push_back(shape[axis]);
    else if (shape[axis] == 0 && needsElement(kind))
      return fault("axis ", axis, " of shape ", shape, " is empty, so it has no ", name(kind), ".");
    else if (keepdims)
      result.push_back(1);
  }
  return result;
}

} // namespace fusec::fuse
