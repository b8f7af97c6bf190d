// Elements are computed in one of three types, and then rounded or wrapped to their dtype: double;
// float, for the narrower floats too; and an integer wide enough for every signed and unsigned one.
#include "dialects/fuse/evaluate.h"

#include <bit>
#include <cmath>
#include <concepts>
#include <utility>

namespace fusec::fuse {
namespace {

using Integer = __int128;

int widthOf(DType dtype) { return 8 * itemsize(dtype); }

template <class T>
T decode(Bits bits, DType dtype) {
  if constexpr (std::same_as<T, double>) {
    return std::bit_cast<double>(bits);
  } else if constexpr (std::same_as<T, float>) {
    if (dtype == DType::Float32)
      return std::bit_cast<float>(static_cast<uint32_t>(bits));
    auto half = static_cast<uint16_t>(bits);
    return dtype == DType::Float16 ? float{Float16::from_bits(half)}
                                   : float{BFloat16::from_bits(half)};
  } else {
    int unused = 64 - widthOf(dtype);
    if (kind(dtype) == DTypeKind::Signed)
      return static_cast<int64_t>(bits << unused) >> unused;
    return bits;
  }
}

/// Rounds to a float dtype.
Bits encode(double value, DType dtype) {
  if (dtype == DType::Float64)
    return std::bit_cast<Bits>(value);
  if (dtype == DType::Float32)
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  return dtype == DType::Float16 ? Float16(value).bits() : BFloat16(value).bits();
}

/// Wraps to bool or an integer dtype.
Bits encode(Integer value, DType dtype) {
  if (dtype == DType::Bool)
    return value != 0;
  return static_cast<Bits>(value) & (~Bits{0} >> (64 - widthOf(dtype)));
}

// The helpers of the table's reference column.

/// Library functions are evaluated in double, which makes a better oracle for the narrow floats.
double wide(auto a) { return static_cast<double>(a); }

Integer product(Integer a, Integer b) {
  return static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
}
auto product(std::floating_point auto a, std::floating_point auto b) { return a * b; }

Integer magnitude(Integer a) { return a < 0 ? -a : a; }
auto magnitude(std::floating_point auto a) { return std::fabs(a); }

Integer whole(Integer a, double (*)(double)) { return a; }
double whole(std::floating_point auto a, double (*round)(double)) { return round(a); }

/// NaN wins, and +0 is above -0.
template <class T>
T maximum(T a, T b) {
  return std::isnan(wide(a)) || a > b || (a == b && std::signbit(wide(b))) ? a : b;
}
template <class T>
T minimum(T a, T b) {
  return std::isnan(wide(a)) || a < b || (a == b && std::signbit(wide(a))) ? a : b;
}

Integer truncatedRemainder(Integer a, Integer b) { return b == 0 ? 0 : a % b; }
template <std::floating_point T>
T truncatedRemainder(T a, T b) {
  return std::fmod(a, b);
}

/// Whether the quotient was truncated upwards, given its remainder.
template <class T>
bool truncatedUp(T rest, T b) {
  return rest != 0 && (rest < 0) != (b < 0);
}

template <class T>
T floorRemainder(T a, T b) {
  T rest = truncatedRemainder(a, b);
  if (rest == 0)
    return static_cast<T>(std::copysign(0.0, wide(b)));
  return truncatedUp(rest, b) ? rest + b : rest;
}

Integer floorDivide(Integer a, Integer b) { return b == 0 ? 0 : a / b - truncatedUp(a % b, b); }
template <std::floating_point T>
T floorDivide(T a, T b) {
  if (b == 0 || std::isinf(a) || std::isinf(b))
    return a / b;
  T rest = std::fmod(a, b);
  T quotient = (a - rest) / b - (truncatedUp(rest, b) ? 1 : 0);
  if (quotient == 0)
    return std::copysign(T{0}, a / b);
  // The quotient is whole but for rounding.
  T below = std::floor(quotient);
  return quotient - below > T{0.5} ? below + 1 : below;
}

/// A negative exponent gives the exact power, truncated, and 0 for a base of 0.
Integer power(Integer a, Integer b) {
  if (b < 0 && magnitude(a) != 1)
    return 0;
  Integer result = 1;
  for (b = magnitude(b); b != 0; b /= 2, a = product(a, a))
    if (b % 2 != 0)
      result = product(result, a);
  return result;
}
template <std::floating_point T>
double power(T a, T b) {
  return std::pow(wide(a), wide(b));
}

Integer gcd(Integer a, Integer b) {
  while (b != 0)
    a = std::exchange(b, a % b);
  return magnitude(a);
}
Integer lcm(Integer a, Integer b) {
  return a == 0 ? 0 : product(magnitude(a) / gcd(a, b), magnitude(b));
}

Integer shiftLeft(Integer a, Integer b) { return b < 0 || b >= 64 ? 0 : a << b; }
Integer shiftRight(Integer a, Integer b) { return a >> (b < 0 || b >= 64 ? 64 : b); }

template <std::floating_point T>
T nextAfter(DType dtype, T a, T b) {
  if (computeType(dtype) == dtype || a == b || std::isunordered(a, b))
    return std::nextafter(a, b);
  if (a == 0)
    return std::copysign(decode<T>(1, dtype), b);
  Bits bits = encode(wide(a), dtype);
  return decode<T>((a < b) == (a > 0) ? bits + 1 : bits - 1, dtype);
}

/// std::lgamma writes a global, which threads would race on.
double logGamma(double a) {
  int sign = 0;
  return ::lgamma_r(a, &sign);
}

/// Runs `Formula`, a row's reference value, in the type T.
template <class T, TypeRule rule, class Formula>
Bits evaluate(DType dtype, Bits a, Bits b, Bits c) {
  T first = rule == TypeRule::Select ? static_cast<T>(a) : decode<T>(a, dtype);
  auto result = Formula{}(dtype, first, decode<T>(b, dtype), decode<T>(c, dtype));
  if constexpr (rule == TypeRule::Compare)
    return result;
  else if constexpr (std::floating_point<T>)
    return encode(wide(static_cast<T>(result)), dtype);
  else
    return encode(result, dtype);
}

template <TypeRule rule, class Formula>
Evaluator instantiate(DType dtype, Formula) {
  if constexpr (rule != TypeRule::Integer && rule != TypeRule::Bitwise)
    if (is_float(dtype))
      return dtype == DType::Float64 ? evaluate<double, rule, Formula>
                                     : evaluate<float, rule, Formula>;
  if constexpr (rule != TypeRule::Float && rule != TypeRule::Quotient)
    return evaluate<Integer, rule, Formula>;
  return nullptr;
}

} // namespace

Evaluator evaluatorOf(MapKind kind, DType operands) {
  switch (kind) {
#define FUSEC_PRIMITIVE(Enumerator, name, arity, rule, cost, ulps, lowering, reference)            \
  case MapKind::Enumerator:                                                                        \
    return instantiate<TypeRule::rule>(                                                            \
        operands, []([[maybe_unused]] DType dtype, auto a, [[maybe_unused]] auto b,                \
                     [[maybe_unused]] auto c) { return reference; });
#include "fusec/pointwise.def"
  default:
    return nullptr;
  }
}

} // namespace fusec::fuse
