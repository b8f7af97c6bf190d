// Elements on the host: the C++ type of each dtype, and a value whose dtype is known at run time.
#pragma once

#include "fusec/dtype.h"
#include "fusec/float16.h"

#include <array>
#include <complex>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace fusec {
namespace detail {
template <class T>
concept ComplexElement =
    std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;
} // namespace detail

/// A C++ type that holds one element of an array.
template <class T>
concept Element =
    (std::is_arithmetic_v<T> && sizeof(T) <= sizeof(uint64_t)) || std::is_same_v<T, Float16> ||
    std::is_same_v<T, BFloat16> || detail::ComplexElement<T>;

template <Element T>
inline constexpr DType dtype_of = [] {
  if (std::is_same_v<T, BFloat16>)
    return DType::BFloat16;
  DTypeKind wanted = std::is_signed_v<T> ? DTypeKind::Signed : DTypeKind::Unsigned;
  if (std::is_same_v<T, bool>)
    wanted = DTypeKind::Bool;
  else if (detail::ComplexElement<T>)
    wanted = DTypeKind::Complex;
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
    std::memcpy(words_.data(), &value, sizeof value);
  }
  /// Takes as many of the low bytes as `dtype` needs. Only a complex dtype has an imaginary part.
  static Scalar from_bits(DType dtype, uint64_t bits, uint64_t imag_bits = 0);
  /// Reads an element from host memory.
  static Scalar from_bytes(DType dtype, const void *from);
  /// Writes `itemsize(dtype())` bytes.
  void to_bytes(void *to) const { std::memcpy(to, words_.data(), itemsize(dtype_)); }

  [[nodiscard]] DType dtype() const { return dtype_; }
  /// The bits of the element, or of its real part, zero-extended.
  [[nodiscard]] uint64_t bits() const {
    return dtype_ == DType::Complex64 ? static_cast<uint32_t>(words_[0]) : words_[0];
  }
  /// The parts, in `real_dtype(dtype())`.
  [[nodiscard]] Scalar real() const;
  [[nodiscard]] Scalar imag() const;

  /// Integers wrap, and floats round to nearest. A float becomes an integer by truncation,
  /// saturating at the ends of the range, with NaN as zero. A complex number becomes no real
  /// dtype but bool: that is a usage error.
  [[nodiscard]] Scalar astype(DType dtype) const;

  /// The value, converted as by astype.
  template <Element T>
  [[nodiscard]] T as() const {
    const Scalar converted = astype(dtype_of<T>);
    T value;
    std::memcpy(static_cast<void *>(&value), converted.words_.data(), sizeof value);
    return value;
  }

private:
  DType dtype_;
  /// The element as it lies in memory, and then zeros.
  std::array<uint64_t, 2> words_{};
};

} // namespace fusec
