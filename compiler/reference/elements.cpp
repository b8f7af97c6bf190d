// Views as offsets and strides.
#include "compiler/reference/elements.h"

#include "runtime/core/shapes.h"

namespace fusec::compiler {

Layout Layout::rowMajor(fuse::ShapeRef shape) {
  return {Shape(shape.begin(), shape.end()), rt::rowMajorStrides(shape)};
}

Layout Layout::broadcast(fuse::ShapeRef to) const {
  Layout result{Shape(to.begin(), to.end()), Strides(to.size()), offset};
  for (size_t axis = 0; axis < shape.size(); ++axis)
    result.strides[to.size() - shape.size() + axis] = shape[axis] == 1 ? 0 : strides[axis];
  return result;
}

Layout Layout::transpose(std::span<const int64_t> permutation) const {
  Layout result{{}, {}, offset};
  for (int64_t axis : permutation) {
    result.shape.push_back(shape[axis]);
    result.strides.push_back(strides[axis]);
  }
  return result;
}

Layout Layout::slice(size_t axis, fuse::Range range) const {
  Layout result = *this;
  result.offset += range.start * strides[axis];
  result.strides[axis] *= range.step;
  result.shape[axis] = range.count;
  return result;
}

Layout Layout::slice(std::span<const fuse::Range> ranges) const {
  Layout result = *this;
  for (size_t axis = 0; axis < ranges.size(); ++axis)
    result = result.slice(axis, ranges[axis]);
  return result;
}

Elements gather(const Elements &array, const Layout &layout) {
  Elements values;
  values.reserve(fuse::elementCount(layout.shape));
  layout.forEach([&](int64_t position) { values.push_back(array[position]); });
  return values;
}

void scatter(Elements &array, const Layout &layout, const Elements &values) {
  auto next = values.begin();
  layout.forEach([&](int64_t position) { array[position] = *next++; });
}

} // namespace fusec::compiler
