// The interpreter's values, and the one loop that moves their elements.
#pragma once

#include "dialects/fuse/evaluate.h"
#include "dialects/fuse/shape_rules.h"

#include <vector>

namespace fusec::compiler {

/// All the elements of an array, in row-major order.
using Elements = std::vector<fuse::Bits>;

/// Where the elements of a view lie: the one at index i is at offset + i . strides.
struct Layout {
  Shape shape;
  Strides strides;
  int64_t offset = 0;

  static Layout rowMajor(fuse::ShapeRef shape);
  [[nodiscard]] Layout broadcast(fuse::ShapeRef to) const;
  [[nodiscard]] Layout transpose(std::span<const int64_t> permutation) const;
  [[nodiscard]] Layout slice(std::span<const fuse::Range> ranges) const;
  /// A slice of one axis.
  [[nodiscard]] Layout slice(size_t axis, fuse::Range range) const;

  /// Calls `visit` with the position of each element, in row-major order.
  template <class Visit>
  void forEach(Visit visit) const {
    Shape index(shape.size());
    int64_t position = offset;
    for (int64_t left = fuse::elementCount(shape); left > 0; --left) {
      visit(position);
      for (size_t axis = shape.size(); axis-- > 0;) {
        position += strides[axis];
        if (++index[axis] < shape[axis])
          break;
        position -= strides[axis] * shape[axis];
        index[axis] = 0;
      }
    }
  }
};

/// The elements of the view `layout` of `array`.
Elements gather(const Elements &array, const Layout &layout);
/// Writes `values` over the view `layout` of `array`.
void scatter(Elements &array, const Layout &layout, const Elements &values);

} // namespace fusec::compiler
