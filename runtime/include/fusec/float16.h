// The 16-bit floats, for holding elements on the host. They convert to float for arithmetic.
#pragma once

#include <cstdint>
#include <type_traits>

namespace fusec {

/// An IEEE 754 float with a sign, `ExponentBits` of exponent, and a fraction in the rest of 16
/// bits.
template <int ExponentBits>
class NarrowFloat {
public:
  NarrowFloat() = default;

  /// Rounds once, to nearest with ties to even, even from a double or a 64-bit integer.
  template <class T>
    requires std::is_arithmetic_v<T>
  explicit NarrowFloat(T value) {
    if constexpr (std::is_floating_point_v<T>)
      bits_ = round(static_cast<double>(value));
    else if constexpr (std::is_signed_v<T>)
      bits_ = round(static_cast<int64_t>(value));
    else
      bits_ = round(static_cast<uint64_t>(value));
  }
  template <int Other>
  explicit NarrowFloat(NarrowFloat<Other> value) : NarrowFloat(static_cast<float>(value)) {}

  /// Exact.
  operator float() const;

  static constexpr NarrowFloat from_bits(uint16_t bits) {
    NarrowFloat value;
    value.bits_ = bits;
    return value;
  }
  [[nodiscard]] constexpr uint16_t bits() const { return bits_; }

private:
  static uint16_t round(double value);
  static uint16_t round(int64_t value);
  static uint16_t round(uint64_t value);

  uint16_t bits_ = 0;
};

using Float16 = NarrowFloat<5>;
using BFloat16 = NarrowFloat<8>;

extern template class NarrowFloat<5>;
extern template class NarrowFloat<8>;

} // namespace fusec
