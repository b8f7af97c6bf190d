// The shapes of matrix products. Nothing here needs MLIR or throws: the API applies the same rule.
#pragma once

#include "dialects/fuse/shape_rules.h"

#include <algorithm>

namespace fusec::fuse {

/// The axes that come before those of a matrix.
inline ShapeRef batchOf(ShapeRef shape) {
  return shape.first(shape.size() - std::min<size_t>(shape.size(), 2));
}

/// NumPy's rule for `left @ right`.
inline Checked<Shape> matmulShape(ShapeRef left, ShapeRef right) {
  auto refuse = [&](const std::string &why) {
    return Fault{"shapes " + shapeText(left) + " and " + shapeText(right) + " " + why};
  };
  if (left.empty() || right.empty())
    return refuse("cannot be multiplied: each needs an axis. To scale an array, use multiply.");
  const ShapeRef depth = right.subspan(batchOf(right).size(), 1);
  if (!compatible(left.last(1), depth))
    return refuse("do not match: the rows of the first have " + std::to_string(left.back()) +
                  " elements, and the columns of the second have " + std::to_string(depth[0]) +
                  ".");
  const Checked<Shape> batch = broadcastShapes(batchOf(left), batchOf(right));
  if (!batch)
    return refuse("do not match: their axes before the last two must broadcast.");
  Shape shape = *batch;
  if (left.size() > 1)
    shape.push_back(left[left.size() - 2]);
  if (right.size() > 1)
    shape.push_back(right.back());
  // The terms of the sums are an array too, though they are never stored.
  Shape terms = *batch;
  terms.insert(terms.end(), {left.size() > 1 ? left[left.size() - 2] : 1, left.back(),
                             right.size() > 1 ? right.back() : 1});
  if (!checkShape(terms))
    return refuse("have too many axes or elements to be multiplied.");
  return shape;
}

/// For each batch, a matrix of `rows` by `depth` times one of `depth` by `columns`.
struct ProductSizes {
  int64_t batches, rows, columns, depth;
};

/// From the `sizes` of a fuse.gemm.
inline ProductSizes sizesOf(ShapeRef sizes) { return {sizes[0], sizes[1], sizes[2], sizes[3]}; }

} // namespace fusec::fuse
