// Elements on the host: the C++ type of each dtype, and a value whose dtype is known at run time.
#pragma once

#include "fusec/dtype.h"
#include "fusec/float16.h"

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace fusec {

/// A C++ type that holds one element of an array.
template <class T>
concept Element = (std::is_arithmetic_v<T> && sizeof(T) <= sizeof(uint64_t)) ||
                  std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <Element T>
inline constexpr DType dtype_of = [] {
  if (std::is_same_v<T, BFloat16>)
    return DType::BFloat16;
  DTypeKind wanted = std::is_signed_v<T> ? DTypeKind::Signed : DTypeKind::Unsigned;
  if (std::is_same_v<T, bool>)
    wanted = DTypeKind::Bool;
  else if (!std::is_integral_v<T>)
    wanted = DTypeKind::Float;
  const detail::DTypeRow *row = detail::kDTypes;
  while (row->kind != wanted || row->bytes != sizeof(T))
    ++row;
  return row->dtype;
}();

/// One element of any dtype.
class Scalar {
public:
  template <Element T>
  Scalar(T value) : dtype_(dtype_of<T>) {
    std::memcpy(&bits_, &value, sizeof value);
  }
  /// Takes the low `itemsize(dtype)` bytes of `bits`.
  static Scalar from_bits(DType dtype, uint64_t bits);

  [[nodiscard]] DType dtype() const { return dtype_; }
  /// The element's bits, zero-extended.
  [[nodiscard]] uint64_t bits() const { return bits_; }

  /// Integers wrap, and floats round to nearest. A float becomes an integer by truncation,
  /// saturating at the ends of the range, with NaN as zero.
  [[nodiscard]] Scalar astype(DType dtype) const;

  /// The value, converted as by astype.
  template <Element T>
  [[nodiscard]] T as() const {
    const uint64_t bits = astype(dtype_of<T>).bits_;
    T value;
    std::memcpy(static_cast<void *>(&value), &bits, sizeof value);
    return value;
  }

private:
  DType dtype_;
  uint64_t bits_ = 0;
};

} // namespace fusec
