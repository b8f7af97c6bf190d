// Arithmetic on shapes and strides, checked for overflow.
#include "runtime/core/shapes.h"

#include "runtime/core/errors.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace fusec::rt {
namespace {

bool isEmpty(std::span<const int64_t> shape) {
  return std::find(shape.begin(), shape.end(), 0) != shape.end();
}

} // namespace

std::optional<int64_t> tryElementCount(std::span<const int64_t> shape) noexcept {
  if (shape.size() > kMaxRank)
    return std::nullopt;
  int64_t count = 1;
  for (const int64_t extent : shape)
    if (extent < 0 || __builtin_mul_overflow(count, std::max<int64_t>(extent, 1), &count) ||
        count > kMaxElements)
      return std::nullopt;
  return isEmpty(shape) ? 0 : count;
}

int64_t elementCount(std::span<const int64_t> shape) {
  if (const std::optional<int64_t> count = tryElementCount(shape))
    return *count;
  if (shape.size() > kMaxRank)
    usageError("an array of {} axes is over the limit of {}", shape.size(), kMaxRank);
  if (*std::min_element(shape.begin(), shape.end()) < 0)
    usageError("shape {} has a negative extent", formatShape(shape));
  usageError("shape {} has too many elements: the limit is {}", formatShape(shape), kMaxElements);
}

int64_t byteCount(DType dtype, std::span<const int64_t> shape) {
  return elementCount(shape) * itemsize(dtype);
}

Strides rowMajorStrides(std::span<const int64_t> shape) {
  Strides strides(shape.size());
  uint64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = static_cast<int64_t>(stride);
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

bool sameLayout(std::span<const int64_t> shape, std::span<const int64_t> strides,
                std::span<const int64_t> otherStrides) {
  if (strides.size() != shape.size() || otherStrides.size() != shape.size())
    return false;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] != 1 && strides[axis] != otherStrides[axis])
      return isEmpty(shape);
  return true;
}

bool isRowMajor(std::span<const int64_t> shape, std::span<const int64_t> strides) {
  if (strides.size() != shape.size())
    return false;
  uint64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != static_cast<int64_t>(expected))
      return isEmpty(shape);
    expected *= shape[axis];
  }
  return true;
}

AddressSpan addressSpan(DType dtype, std::span<const int64_t> shape,
                        std::span<const int64_t> strides) {
  if (strides.size() != shape.size())
    usageError("strides {} do not fit shape {}: give one for each axis", formatShape(strides),
               formatShape(shape));
  if (elementCount(shape) == 0)
    return {};
  int64_t lowest = 0;
  int64_t highest = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t reach = 0;
    int64_t &side = strides[axis] < 0 ? lowest : highest;
    if (__builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach) ||
        __builtin_add_overflow(side, reach, &side) || side < -kMaxElements || side > kMaxElements)
      usageError("strides {} on shape {} reach beyond any memory", formatShape(strides),
                 formatShape(shape));
  }
  return {lowest * itemsize(dtype), (highest + 1) * itemsize(dtype)};
}

std::string formatShape(std::span<const int64_t> shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

std::string formatBytes(int64_t bytes) {
  if (bytes < 1024)
    return fmt::format("{} B", bytes);
  const char *prefix = "KMGTPE";
  double amount = static_cast<double>(bytes) / 1024;
  while (amount >= 1024) {
    amount /= 1024;
    ++prefix;
  }
  return fmt::format("{:.1f} {}iB", amount, *prefix);
}

} // namespace fusec::rt
