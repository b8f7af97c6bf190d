// Conversions between the types of elements.
#include "fusec/scalar.h"

#include "runtime/core/dtypes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace fusec {
namespace {

template <int ExponentBits>
struct NarrowFormat {
  static constexpr int kFractionBits = 15 - ExponentBits;
  static constexpr int kBias = (1 << (ExponentBits - 1)) - 1;
  static constexpr uint16_t kSign = 0x8000;
  static constexpr uint16_t kInfinity = ((1 << ExponentBits) - 1) << kFractionBits;
  static constexpr uint16_t kQuietNan = kInfinity | 1 << (kFractionBits - 1);

  /// The bits of the value that is nearest to magnitude * 2^exponent.
  static uint16_t nearest(uint64_t magnitude, int exponent) {
    if (magnitude == 0)
      return 0;
    const int highestBit = 63 - std::countl_zero(magnitude) + exponent;
    const int binade = std::max(highestBit, 1 - kBias);
    const int dropped = binade - kFractionBits - exponent;
    if (dropped >= 64)
      return 0;
    uint64_t significand = dropped > 0 ? magnitude >> dropped : magnitude << -dropped;
    if (dropped > 0) {
      const uint64_t rest = magnitude - (significand << dropped);
      const uint64_t half = uint64_t{1} << (dropped - 1);
      if (rest > half || (rest == half && significand % 2 == 1))
        ++significand;
    }
    // The leading bit, or a carry out of the rounding, adds itself to the exponent's field.
    const uint64_t bits =
        (static_cast<uint64_t>(binade + kBias - 1) << kFractionBits) + significand;
    return static_cast<uint16_t>(std::min<uint64_t>(bits, kInfinity));
  }
};

template <class To, class From>
To convert(From value) {
  if constexpr (is_integer(dtype_of<To>) && is_float(dtype_of<From>)) {
    using Limits = std::numeric_limits<To>;
    const auto wide = static_cast<double>(value);
    if (std::isnan(wide))
      return 0;
    if (wide <= static_cast<double>(Limits::min()))
      return Limits::min();
    return wide >= static_cast<double>(Limits::max()) ? Limits::max() : static_cast<To>(wide);
  } else {
    return static_cast<To>(value);
  }
}

} // namespace

template <int ExponentBits>
uint16_t NarrowFloat<ExponentBits>::round(double value) {
  using Format = NarrowFormat<ExponentBits>;
  const uint16_t sign = std::signbit(value) ? Format::kSign : 0;
  if (!std::isfinite(value))
    return sign | (std::isnan(value) ? Format::kQuietNan : Format::kInfinity);
  constexpr int kDigits = std::numeric_limits<double>::digits;
  int exponent = 0;
  const double significand = std::frexp(std::abs(value), &exponent) * (uint64_t{1} << kDigits);
  return sign | Format::nearest(static_cast<uint64_t>(significand), exponent - kDigits);
}

template <int ExponentBits>
uint16_t NarrowFloat<ExponentBits>::round(int64_t value) {
  const auto bits = static_cast<uint64_t>(value);
  return value < 0 ? NarrowFormat<ExponentBits>::kSign | round(-bits) : round(bits);
}

template <int ExponentBits>
uint16_t NarrowFloat<ExponentBits>::round(uint64_t value) {
  return NarrowFormat<ExponentBits>::nearest(value, 0);
}

template <int ExponentBits>
NarrowFloat<ExponentBits>::operator float() const {
  using Format = NarrowFormat<ExponentBits>;
  constexpr int kFloatFractionBits = 23;
  constexpr int kFloatBias = 127;
  const uint32_t magnitude = bits_ & (Format::kSign - 1);
  const uint32_t widened = magnitude << (kFloatFractionBits - Format::kFractionBits);
  // Scaling by the difference of the biases is exact, for subnormals too.
  constexpr auto kScale =
      std::bit_cast<float>((2 * kFloatBias - Format::kBias) << kFloatFractionBits);
  const float value = magnitude >= Format::kInfinity
                          ? std::bit_cast<float>(widened | 0xffU << kFloatFractionBits)
                          : std::bit_cast<float>(widened) * kScale;
  return (bits_ & Format::kSign) != 0 ? -value : value;
}

template class NarrowFloat<5>;
template class NarrowFloat<8>;

Scalar Scalar::from_bits(DType dtype, uint64_t bits) {
  bits &= ~uint64_t{0} >> (64 - 8 * itemsize(dtype));
  Scalar scalar(bits != 0);
  if (dtype != DType::Bool) {
    scalar.dtype_ = dtype;
    scalar.bits_ = bits;
  }
  return scalar;
}

Scalar Scalar::astype(DType dtype) const {
  if (dtype == dtype_)
    return *this;
  return rt::dispatch(dtype_, [&]<class From>(From value) {
    std::memcpy(static_cast<void *>(&value), &bits_, sizeof value);
    return rt::dispatch(dtype, [&]<class To>(To) { return Scalar(convert<To>(value)); });
  });
}

} // namespace fusec
