// What can be asked of a stencil.

#include "compiler/analysis/stencil/stencil.h"

namespace fusec::compiler::stencil {

int64_t Stencil::strideOf(const Node &access, Axis axis) const {
  for (auto [coordinate, stride] : llvm::zip_equal(access.at, arrays[access.number].strides))
    if (coordinate.axis == axis)
      return stride;
  return 0;
}

int64_t Stencil::offsetOf(const Node &access) const {
  int64_t offset = 0;
  for (auto [coordinate, stride] : llvm::zip_equal(access.at, arrays[access.number].strides))
    offset += coordinate.shift * stride;
  return offset;
}

bool Stencil::repeatsLoad(const Node &access) const {
  auto isNear = [](Coordinate a, Coordinate b) {
    return a.axis == b.axis && std::abs(a.shift - b.shift) <= (a.axis ? kReach : 0);
  };
  return isWholeLoad(access) && std::any_of(nodes.data(), &access, [&](const Node &other) {
           return isWholeLoad(other) && other.number == access.number &&
                  2 * volumeOf(other.box) > volumeOf(access.box) &&
                  llvm::equal(other.at, access.at, isNear);
         });
}

Output Output::of(mlir::Value value) {
  if (auto slice = value.getDefiningOp<fuse::SliceOp>())
    return {slice.getInput(), llvm::map_to_vector<3>(slice.getRanges(), [](fuse::Range range) {
              return (Interval{0, 1} | Interval{0, 1} + (range.count - 1) * range.step) +
                     range.start;
            })};
  auto total = value.getDefiningOp<fuse::ReduceOp>();
  value = total ? total.getInput() : value;
  return {value,
          llvm::map_to_vector<3>(fuse::shapeOf(value), [](int64_t n) { return Interval{0, n}; }),
          total};
}

} // namespace fusec::compiler::stencil
