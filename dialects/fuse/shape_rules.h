// NumPy's rules for shapes. Nothing here needs MLIR or throws: the dialect's verifiers and the API
// apply the same rules. A rule that meets an unknown extent checks what it can.
#pragma once

#include "dialects/fuse/checked.h"
#include "dialects/fuse/kinds.h"
#include "fusec/shape.h"

#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace fusec::fuse {

/// An extent written `?`. It equals mlir::ShapedType::kDynamic.
inline constexpr int64_t kUnknown = std::numeric_limits<int64_t>::min();

using ShapeRef = std::span<const int64_t>;
using Axes = std::vector<int64_t>;

/// Python's `start:stop:step`.
struct Slice {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;
};

/// The indices start, start + step, ..., of which there are `count`.
struct Range {
  int64_t start = 0;
  int64_t step = 1;
  int64_t count = 0;

  bool operator==(const Range &) const = default;
};

/// Such as "(128, ?)".
std::string shapeText(ShapeRef shape);
/// The product of the extents of a shape that passed checkShape, or kUnknown.
int64_t elementCount(ShapeRef shape);
/// Refuses negative extents and more axes or elements than an array may have.
Checked<Shape> checkShape(ShapeRef shape);
/// Whether the shapes can be equal once their unknown extents are known.
bool compatible(ShapeRef a, ShapeRef b);

/// Counts a negative axis from the end.
Checked<int64_t> normalizeAxis(int64_t axis, size_t rank);
/// The same for distinct axes, which keep their order.
Checked<Axes> normalizeAxes(std::span<const int64_t> axes, size_t rank);
/// Counts a negative index from the end, and refuses one outside the axis.
Checked<int64_t> normalizeIndex(int64_t index, int64_t extent);

/// The shape that both broadcast to.
Checked<Shape> broadcastShapes(ShapeRef a, ShapeRef b);
/// `to`, if `from` broadcasts to it.
Checked<Shape> broadcastTo(ShapeRef from, ShapeRef to);
/// `to`, if `from` can be assigned to it: as broadcastTo, but `from` may have extra leading 1s.
Checked<Shape> assignTo(ShapeRef from, ShapeRef to);
/// `to`, with its one -1 worked out.
Checked<Shape> reshapeTo(ShapeRef from, ShapeRef to);
/// The indices that a slice picks. With fewer than two the step is 1, and with none the start is 0.
/// On an unknown extent the count is unknown.
Checked<Range> resolveSlice(const Slice &slice, int64_t extent);
/// Axis `i` of the result is axis `permutation[i]` of `shape`; these may be negative.
Checked<Shape> transposeShape(ShapeRef shape, std::span<const int64_t> permutation);
Checked<Shape> padShape(ShapeRef shape, std::span<const int64_t> before,
                        std::span<const int64_t> after);
Checked<Shape> concatShape(std::span<const Shape> shapes, int64_t axis);
/// The shape of take_along_axis: that of the indices on `axis`, and both broadcast on the others.
Checked<Shape> gatherShape(ShapeRef shape, ShapeRef indices, int64_t axis);
/// The shape that a scatter's indices, values and mask broadcast to.
Checked<Shape> scatterPoints(ShapeRef destination, ShapeRef indices, ShapeRef values, ShapeRef mask,
                             int64_t axis);
/// Also refuses to reduce no elements by a kind that has no identity.
Checked<Shape> reduceShape(ReduceKind kind, ShapeRef shape, std::span<const int64_t> axes,
                           bool keepdims);

} // namespace fusec::fuse
