// Arithmetic on shapes and strides, and their text.
#pragma once

#include "fusec/dtype.h"
#include "fusec/shape.h"

#include <optional>
#include <span>
#include <string>

namespace fusec::rt {

/// The most axes that an array may have, as in NumPy.
inline constexpr int kMaxRank = 64;
/// No array holds more elements, so that sizes in bytes, and sums of a few, fit in an int64_t.
inline constexpr int64_t kMaxElements = int64_t{1} << 56;

/// Nothing if an extent is negative, or the rank or the count is over its limit. The limit applies
/// to the product of the extents that are not zero, so that an empty array's strides fit too.
std::optional<int64_t> tryElementCount(std::span<const int64_t> shape) noexcept;
/// As tryElementCount, but throws a usage error that names the cause.
int64_t elementCount(std::span<const int64_t> shape);
int64_t byteCount(DType dtype, std::span<const int64_t> shape);

Strides rowMajorStrides(std::span<const int64_t> shape);
/// Whether two sets of strides give the same addresses: those of axes of length 1, and all those of
/// an empty array, do not matter.
bool sameLayout(std::span<const int64_t> shape, std::span<const int64_t> strides,
                std::span<const int64_t> otherStrides);
bool isRowMajor(std::span<const int64_t> shape, std::span<const int64_t> strides);

/// Bytes from an array's first element: `begin` to the lowest that it touches, and `end` to one
/// past the highest. Both are zero for an empty array.
struct AddressSpan {
  int64_t begin = 0;
  int64_t end = 0;

  [[nodiscard]] int64_t bytes() const { return end - begin; }
};

/// Throws a usage error if the strides do not match the rank, or reach further than any memory.
AddressSpan addressSpan(DType dtype, std::span<const int64_t> shape,
                        std::span<const int64_t> strides);

/// The largest power of two that divides `address`, up to `limit`, which is one too.
inline int alignmentOf(const void *address, int limit) {
  const uintptr_t bits = reinterpret_cast<uintptr_t>(address) | static_cast<uintptr_t>(limit);
  return static_cast<int>(bits & -bits);
}

/// "(3, 4)", "(3,)" or "()".
std::string formatShape(std::span<const int64_t> shape);
/// "512 B" or "1.5 MiB".
std::string formatBytes(int64_t bytes);

} // namespace fusec::rt
