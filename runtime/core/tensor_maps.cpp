// The limits of the copy engine.
#include "runtime/core/tensor_maps.h"

#include "runtime/core/shapes.h"
#include "runtime/core/target.h"

#include <algorithm>

namespace fusec::rt {
namespace {

constexpr int kMaxElementBytes = 8;
/// Coordinates are signed and have 32 bits.
constexpr int64_t kMaxExtent = int64_t{1} << 31;
constexpr int64_t kStrideBytesLimit = int64_t{1} << 40;
/// No card has more shared memory to put a box in.
constexpr int kMaxBoxBytes = Target().sharedBytes;

bool allFromOneTo(int64_t most, std::span<const int64_t> values) {
  return std::ranges::all_of(values, [&](int64_t value) { return value >= 1 && value <= most; });
}

} // namespace

bool suitsTileCopies(DType dtype, const Shape &shape, const Strides &strides, const Shape &box) {
  const size_t rank = shape.size();
  const int size = itemsize(dtype);
  if (rank < 1 || rank > kMaxTileRank || strides.size() != rank || box.size() != rank ||
      size > kMaxElementBytes)
    return false;
  const auto isWholeUnits = [&](int64_t elements) { return elements * size % kTileUnitBytes == 0; };
  const auto outerStrides = std::span(strides).first(rank - 1);
  return allFromOneTo(kMaxExtent, shape) && strides.back() == 1 &&
         allFromOneTo(kStrideBytesLimit / size - 1, outerStrides) &&
         std::ranges::all_of(outerStrides, isWholeUnits) && allFromOneTo(kMaxBoxExtent, box) &&
         isWholeUnits(box.back()) && byteCount(dtype, box) <= kMaxBoxBytes;
}

} // namespace fusec::rt
