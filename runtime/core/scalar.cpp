// Conversions between the types of elements.
#include "fusec/scalar.h"

#include "runtime/core/dtypes.h"
#include "runtime/core/errors.h"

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
  if constexpr (is_complex(dtype_of<To>)) {
    using Part = To::value_type;
    if constexpr (is_complex(dtype_of<From>))
      return {convert<Part>(value.real()), convert<Part>(value.imag())};
    else
      return convert<Part>(value);
  } else if constexpr (is_complex(dtype_of<From>)) {
    if constexpr (std::is_same_v<To, bool>)
      return value != From();
    else
      rt::usageError("the complex number ({}{:+}j) cannot become {}. Take its real() or its abs().",
                     value.real(), value.imag(), name(dtype_of<To>));
  } else if constexpr (is_integer(dtype_of<To>) && is_float(dtype_of<From>)) {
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

Scalar Scalar::from_bits(DType dtype, uint64_t bits, uint64_t imag_bits) {
  const uint64_t mask = ~uint64_t{0} >> (64 - 8 * itemsize(real_dtype(dtype)));
  Scalar scalar((bits & mask) != 0);
  if (dtype == DType::Bool)
    return scalar;
  scalar.dtype_ = dtype;
  scalar.words_ = {bits & mask, dtype == DType::Complex128 ? imag_bits : 0};
  if (dtype == DType::Complex64)
    scalar.words_[0] |= imag_bits << 32;
  return scalar;
}

Scalar Scalar::from_bytes(DType dtype, const void *from) {
  const size_t width = itemsize(real_dtype(dtype));
  uint64_t real = 0;
  uint64_t imag = 0;
  std::memcpy(&real, from, width);
  if (is_complex(dtype))
    std::memcpy(&imag, static_cast<const std::byte *>(from) + width, width);
  return from_bits(dtype, real, imag);
}

Scalar Scalar::real() const { return from_bits(real_dtype(dtype_), words_[0]); }

Scalar Scalar::imag() const {
  return from_bits(real_dtype(dtype_), dtype_ == DType::Complex64 ? words_[0] >> 32 : words_[1]);
}

Scalar Scalar::astype(DType dtype) const {
  if (dtype == dtype_)
    return *this;
  return rt::dispatch(dtype_, [&]<class From>(From value) {
    std::memcpy(static_cast<void *>(&value), words_.data(), sizeof value);
    return rt::dispatch(dtype, [&]<class To>(To) { return Scalar(convert<To>(value)); });
  });
}

} // namespace fusec
