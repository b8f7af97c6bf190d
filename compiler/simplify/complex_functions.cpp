// The words of complex.def. No step overflows or underflows unless the result does, the sign of a
// zero picks the side of a branch cut, and infinities and NaNs give what the array API standard
// lists. Both sides of each choice are computed, so the sides share what they can.
#include "compiler/simplify/complex_functions.h"

#include <cmath>
#include <numbers>

namespace fusec::compiler {
namespace {

using fuse::MapKind;
using std::numbers::ln2;

constexpr double kHalfPi = std::numbers::pi / 2;

// Real functions

Operand apply(MapKind kind, llvm::ArrayRef<Operand> operands) {
  return llvm::find_if(operands, std::mem_fn(&Operand::formula))->formula->map(kind, operands);
}

#define FUSEC_POINTWISE(Enumerator, name, ...)                                                     \
  template <std::convertible_to<Operand>... Operands>                                              \
  Operand name(Operands... operands) {                                                             \
    return apply(MapKind::Enumerator, {Operand(operands)...});                                     \
  }
#include "fusec/pointwise.def"

Operand operator&&(Operand a, Operand b) { return bitwise_and(a, b); }
Operand operator||(Operand a, Operand b) { return bitwise_or(a, b); }
Operand operator!(Operand a) { return bitwise_invert(a); }

/// A constant in the dtype of `model`.
Operand like(Operand model, double number) {
  return model.formula->cast(number, fuse::dtypeOf(model.value));
}

struct Limits {
  double largest, leastNormal, epsilon;
};

Limits limitsOf(Complex z) {
  auto of = []<class T>(std::numeric_limits<T> limits) {
    return Limits{limits.max(), limits.min(), limits.epsilon()};
  };
  return fuse::dtypeOf(z.re.value) == DType::Float32 ? of(std::numeric_limits<float>())
                                                     : of(std::numeric_limits<double>());
}

// Arithmetic

Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
Complex operator-(Complex z) { return {-z.re, -z.im}; }
Complex operator*(Complex z, Operand scale) { return {z.re * scale, z.im * scale}; }
Complex overI(Complex z) { return {z.im, -z.re}; }
Complex one(Complex model) { return {like(model.re, 1), like(model.re, 0)}; }

Complex where(Operand condition, Complex a, Complex b) {
  return {where(condition, a.re, b.re), where(condition, a.im, b.im)};
}

Operand isZero(Complex z) { return z.re == 0 && z.im == 0; }
Operand largerPart(Complex z) { return maximum(abs(z.re), abs(z.im)); }

/// Whether 1 is lost beside the magnitude of z, even if one part is NaN.
Operand dwarfsOne(Complex z) {
  double limit = 1 / limitsOf(z).epsilon;
  return abs(z.re) > limit || abs(z.im) > limit;
}

/// Scales z by an even power of two, after which a sum of its parts neither overflows nor is
/// subnormal.
class Moderation {
public:
  explicit Moderation(Complex z)
      : limits(limitsOf(z)), size(largerPart(z)), huge(size > limits.largest / 4),
        tiny(size < 4 * limits.leastNormal), scaled(z * ofScale(std::identity())) {}

  /// A function of the scale, which is worked out here and not in the kernel.
  [[nodiscard]] Operand ofScale(llvm::function_ref<double(double)> function) const {
    return where(huge, function(0.25),
                 where(tiny, function(std::pow(limits.epsilon, -2)), like(size, function(1))));
  }
  [[nodiscard]] Complex value() const { return scaled; }
  [[nodiscard]] Operand magnitude() const { return hypot(scaled.re, scaled.im); }

private:
  Limits limits;
  Operand size, huge, tiny;
  Complex scaled;
};

/// Smith's method, which divides through by the larger part of the divisor.
Complex operator/(Complex a, Complex b) {
  Operand huge = maximum(largerPart(a), largerPart(b)) > limitsOf(a).largest / 2;
  Operand scale = where(huge, 0.5, like(a.re, 1));
  Operand turned = abs(b.re) < abs(b.im), byZero = isZero(b);
  Complex top = where(turned, overI(a), a) * scale, bottom = where(turned, overI(b), b) * scale;
  Operand ratio = bottom.im / bottom.re;
  Operand divisor = where(byZero, 0, fma(bottom.im, ratio, bottom.re));
  top = where(byZero, top, {fma(top.im, ratio, top.re), fma(-top.re, ratio, top.im)});
  return {top.re / divisor, top.im / divisor};
}

Complex reciprocal(Complex z) { return one(z) / z; }

Complex sign(Complex z) {
  Moderation moderate(z);
  Operand magnitude = moderate.magnitude(), zero = isZero(z);
  auto share = [&](Operand part, Operand other) {
    Operand alone = isinf(part) && isfinite(other);
    return where(zero, 0, where(alone, copysign(1, part), part / magnitude));
  };
  auto [x, y] = moderate.value();
  return {share(x, y), where(isnan(x), x, share(y, x))};
}

/// The larger part comes from a sum that cannot cancel, and the smaller from their product.
Complex sqrt(Complex z) {
  Moderation moderate(z);
  Operand larger = sqrt((abs(moderate.value().re) + moderate.magnitude()) * 0.5) *
                   moderate.ofScale([](double scale) { return 1 / std::sqrt(scale); });
  Operand smaller = where(larger == 0, 0, abs(z.im) / (larger + larger));
  Complex root = where(z.re < 0, Complex{smaller, larger}, Complex{larger, smaller});
  root = where(isinf(z.im), Complex{INFINITY, INFINITY}, root);
  return {root.re, copysign(root.im, z.im)};
}

// Exponentials and logarithms

/// Whether exp(x) is near overflow, so that it must be taken as the square of exp(x / 2).
Operand isSteep(Complex model, Operand x) { return x > std::log(limitsOf(model).largest) - 1; }

/// The cosine of the imaginary part. Times an infinity or a zero, it need not be known.
Operand cosineOf(Complex z, Operand decided) {
  return where(decided && !isfinite(z.im), 1, cos(z.im));
}

Complex exp(Complex z) {
  auto [x, y] = z;
  Operand steep = isSteep(z, x), growth = exp(where(steep, x * 0.5, x));
  Complex result = Complex{cosineOf(z, isinf(x)), sin(y)} * growth * where(steep, growth, 1);
  Operand flat = y == 0 || (x == -INFINITY && !isfinite(y));
  return {result.re, where(flat, copysign(0, y), result.im)};
}

Complex expm1(Complex z) {
  auto [x, y] = z;
  Complex whole = exp(z);
  Operand half = sin(y * 0.5);
  // Adding 0 turns -0 into +0.
  Operand near = fma(expm1(x), cos(y), half * half * -2) + 0;
  return {where(abs(x) < 1, near, whole.re - 1), whole.im};
}

/// log(|z|), which is accurate away from the unit circle.
Operand logMagnitude(Complex z) {
  Moderation moderate(z);
  return log(moderate.magnitude()) - moderate.ofScale([](double scale) { return std::log(scale); });
}

Complex log(Complex z) {
  Operand x = largerPart(z), y = minimum(abs(z.re), abs(z.im));
  // |z|^2 - 1 cancels, so the rounding errors of the squares are added back.
  Operand xx = x * x, yy = y * y;
  Operand excess = (xx - 1 + yy) + (fma(x, x, -xx) + fma(y, y, -yy));
  return {where(x > 0.5 && x < 2, log1p(excess) * 0.5, logMagnitude(z)), atan2(z.im, z.re)};
}

Complex log1p(Complex z) {
  auto [x, y] = z;
  Operand near = log1p(fma(x, x, fma(y, y, x + x))) * 0.5;
  return {where(largerPart(z) < 0.5, near, logMagnitude({x + 1, y})), atan2(y, x + 1)};
}

/// The value of a real constant, or else NaN.
double literalOf(Complex z) {
  auto number = [](Operand part) {
    std::optional<fuse::Bits> bits = fuse::constantBits(part.value);
    return bits ? fuse::toDouble(*bits, fuse::dtypeOf(part.value)) : NAN;
  };
  return number(z.im) == 0 ? number(z.re) : NAN;
}

Complex pow(Complex a, Complex b) {
  constexpr double kHighestProduct = 64;
  double literal = literalOf(b), size = std::fabs(literal);
  if (size == 0)
    return one(a);
  if (size == 0.5 || (size <= kHighestProduct && size == std::trunc(size))) {
    Complex power = size == 0.5 ? sqrt(a) : raise(a, static_cast<int>(size));
    return literal < 0 ? reciprocal(power) : power;
  }
  Operand ofZero = where(b.re > 0, 0, like(a.re, NAN));
  return where(isZero(b), one(a), where(isZero(a), Complex{ofZero, ofZero}, exp(b * log(a))));
}

// Hyperbolic functions

/// sinh(x) and cosh(x) of the real part, each still to be multiplied by `rest`.
struct Hyperbolic {
  explicit Hyperbolic(Complex z) {
    Operand steep = isSteep(z, abs(z.re)), x = where(steep, z.re * 0.5, z.re);
    odd = sinh(x);
    even = cosh(x);
    rest = where(steep, even + even, 1);
  }

  Operand odd, even, rest;
};

Complex sinh(Complex z) {
  auto [x, y] = z;
  auto [odd, even, rest] = Hyperbolic(z);
  return {odd * cosineOf(z, isinf(x) || x == 0) * rest, where(y == 0, y, even * sin(y) * rest)};
}

Complex cosh(Complex z) {
  auto [x, y] = z;
  auto [odd, even, rest] = Hyperbolic(z);
  Operand sine = sin(y);
  return {even * cosineOf(z, isinf(x)) * rest,
          where(x == 0 || y == 0, copysign(0, x) * copysign(1, sine), odd * sine * rest)};
}

/// Kahan's form, whose denominator is a sum of squares.
Complex tanh(Complex z) {
  auto [x, y] = z;
  Operand t = tan(y), secant2 = fma(t, t, 1), s = sinh(x), divisor = fma(secant2 * s, s, 1);
  Complex near{secant2 * sqrt(fma(s, s, 1)) * s / divisor, t / divisor};
  Complex far{copysign(1, x), where(isinf(x), copysign(0, y), 4 * t / secant2 * exp(abs(x) * -2))};
  Operand saturated = abs(x) > 2 - std::log(limitsOf(z).epsilon) / 2 && isfinite(y);
  Complex result = where(saturated || isinf(x), far, near);
  return {where(x == 0, x, result.re), where(y == 0, y, result.im)};
}

// Inverse functions

/// What asin, acos and acosh share. Kahan's forms in sqrt(1 - z) and sqrt(1 + z) add only terms of
/// one sign.
struct Arc {
  explicit Arc(Complex z)
      : below(sqrt(Complex{1 - z.re, abs(z.im)})), above(sqrt(Complex{1 + z.re, abs(z.im)})),
        far(dwarfsOne(z)), height(where(far, logMagnitude(z) + ln2,
                                        asinh(below.re * above.im + below.im * above.re))) {}

  /// The two roots, each with an imaginary part that is not negative.
  Complex below, above;
  Operand far;
  /// The magnitude of the result's imaginary part.
  Operand height;
};

Complex asin(Complex z) {
  auto [x, y] = z;
  auto [below, above, far, height] = Arc(z);
  Operand cosine = where(far, abs(y), below.re * above.re + below.im * above.im);
  return {where(x == 0, x, atan2(x, cosine)), copysign(height, y)};
}

Complex acos(Complex z) {
  auto [x, y] = z;
  auto [below, above, far, height] = Arc(z);
  Operand angle = atan2(where(far, abs(y), below.re), where(far, x, above.re));
  return {where(x == 0, kHalfPi, where(far, angle, angle + angle)), -copysign(height, y)};
}

Complex acosh(Complex z) {
  Complex arc = acos(z);
  return {abs(arc.im), copysign(arc.re, z.im)};
}

Complex atanh(Complex z) {
  Operand x = abs(z.re), y = abs(z.im), gap = 1 - x;
  // At the pole, the square of y may underflow.
  Operand atPole = x == 1 && y < limitsOf(z).epsilon;
  Complex near{where(atPole, (ln2 - log(y)) * 0.5, log1p(4 * x / fma(gap, gap, y * y)) * 0.25),
               atan2(y + y, fma(gap, 1 + x, -(y * y))) * 0.5};
  Operand half = hypot(x * 0.5, y * 0.5);
  Complex far{where(isinf(half), 0, x * 0.25 / half / half),
              where(isnan(y) || isnan(half), NAN, like(y, kHalfPi))};
  Complex result = where(dwarfsOne(z), far, near);
  return {copysign(where(x == 0, 0, result.re), z.re), copysign(result.im, z.im)};
}

Complex asResult(Complex z) { return z; }
Complex asResult(Operand real) { return {real, {}}; }

} // namespace

Complex operator*(Complex a, Complex b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

Complex expandComplex(MapKind kind, Complex a, Complex b, Complex c) {
  switch (kind) {
#define FUSEC_COMPLEX(Enumerator, result, definition)                                              \
  case MapKind::Enumerator:                                                                        \
    return asResult(definition);
#include "dialects/fuse/complex.def"
  default:
    llvm_unreachable("the verifier refuses complex operands for the other kinds");
  }
}

} // namespace fusec::compiler
