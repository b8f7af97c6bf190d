// The generator's statements that compute: casts, pointwise functions and reductions.

#include "test/random/bounds.h"
#include "test/random/generator.h"

#include <fmt/format.h>

#include <algorithm>

namespace fusec::test {
namespace {

enum class Takes : uint8_t { Anything, Numbers, Integers, Floats };

/// A function whose result is defined to the bit.
struct ExactFunction {
  const char *text;
  Takes takes;
  Array (*compute)(const Operand &a, const Operand &b);
};

/// The sign of a NaN is not defined.
Array withoutNan(const Operand &x) { return where(isnan(x), 1, x); }

#define FUSEC_ROW(takes, expression)                                                               \
  {#expression, Takes::takes, [](const Operand &a, const Operand &b) { return expression; }}
constexpr ExactFunction kExactFunctions[] = {
    FUSEC_ROW(Anything, add(a, b)),
    FUSEC_ROW(Anything, multiply(a, b)),
    FUSEC_ROW(Anything, maximum(a, b)),
    FUSEC_ROW(Anything, minimum(a, b)),
    FUSEC_ROW(Anything, less(a, b)),
    FUSEC_ROW(Anything, greater_equal(a, b)),
    FUSEC_ROW(Anything, equal(a, b)),
    FUSEC_ROW(Anything, logical_xor(a, b)),
    FUSEC_ROW(Anything, where(not_equal(a, b), a, b)),
    FUSEC_ROW(Anything, add(multiply(a, b), a)),
    FUSEC_ROW(Numbers, subtract(a, b)),
    FUSEC_ROW(Numbers, subtract(b, square(a))),
    FUSEC_ROW(Numbers, floor_divide(a, b)),
    FUSEC_ROW(Numbers, remainder(a, b)),
    FUSEC_ROW(Numbers, fmod(a, b)),
    FUSEC_ROW(Numbers, clip(a, b, 5)),
    FUSEC_ROW(Numbers, multiply(sign(a), b)),
    FUSEC_ROW(Integers, bitwise_xor(a, b)),
    FUSEC_ROW(Integers, bitwise_and(bitwise_invert(a), b)),
    FUSEC_ROW(Integers, bitwise_or(a, b)),
    FUSEC_ROW(Integers, bitwise_left_shift(a, b)),
    FUSEC_ROW(Integers, bitwise_right_shift(a, b)),
    FUSEC_ROW(Integers, gcd(a, b)),
    FUSEC_ROW(Integers, add(pow(a, 3), b)),
    FUSEC_ROW(Floats, add(floor(a), b)),
    FUSEC_ROW(Floats, subtract(round(a), b)),
    FUSEC_ROW(Floats, add(ceil(a), multiply(frac(a), b))),
    FUSEC_ROW(Floats, copysign(b, withoutNan(a))),
    FUSEC_ROW(Floats, nextafter(a, b)),
    FUSEC_ROW(Floats, where(isfinite(a), a, b)),
};
#undef FUSEC_ROW

bool takes(Takes rule, DType dtype) {
  return rule == Takes::Anything || (rule == Takes::Floats ? is_float(dtype) : is_integer(dtype)) ||
         (rule == Takes::Numbers && is_float(dtype));
}

/// A function of floats through which an error can be followed.
struct SmoothFunction {
  const char *text;
  Array (*compute)(Operands x);
  Array (*carried)(const Terms &);
  double ulps = 0;
  bool hasCheaperForm = false;
};

constexpr SmoothFunction kSmoothUnary[] = {
    {"-$0", [](Operands x) { return negative(x[0]); }, throughGentleSlope},
    {"abs($0)", [](Operands x) { return abs(x[0]); }, throughGentleSlope},
    {"relu($0)", [](Operands x) { return relu(x[0]); }, throughGentleSlope},
    {"sqrt(abs($0))", [](Operands x) { return sqrt(abs(x[0])); },
     [](const Terms &t) { return throughSqrt({{abs(t.x[0])}, t.e}); }},
    {"exp($0)", [](Operands x) { return exp(x[0]); }, throughExp, kLibraryUlps, true},
    {"tanh($0)", [](Operands x) { return tanh(x[0]); }, throughGentleSlope, kLibraryUlps, true},
    {"sin($0)", [](Operands x) { return sin(x[0]); }, throughGentleSlope, kLibraryUlps},
    {"atan($0)", [](Operands x) { return atan(x[0]); }, throughGentleSlope, kLibraryUlps},
    {"erf($0)", [](Operands x) { return erf(x[0]); }, throughErf, kLibraryUlps, true},
    {"log1p(abs($0))", [](Operands x) { return log1p(abs(x[0])); }, throughGentleSlope,
     kLibraryUlps},
};

constexpr SmoothFunction kSmoothBinary[] = {
    {"$0 + $1", [](Operands x) { return add(x[0], x[1]); }, throughAdd},
    {"$0 - $1", [](Operands x) { return subtract(x[0], x[1]); }, throughAdd},
    {"$0 * $1", [](Operands x) { return multiply(x[0], x[1]); }, throughMultiply},
    {"$0 / $1", [](Operands x) { return divide(x[0], x[1]); }, throughDivide, 0, true},
    {"maximum($0, $1)", [](Operands x) { return maximum(x[0], x[1]); }, throughExtremum},
};

Statement statementOf(const SmoothFunction &function, std::vector<int> operands, bool exactOperands,
                      bool narrowFloats) {
  const Accuracy accuracy{function.ulps, function.hasCheaperForm && narrowFloats};
  const bool exact = exactOperands && accuracy.ulps == 0 && !accuracy.approximate;
  return {function.text, std::move(operands), function.compute,
          exact ? Bound() : rounded(function.carried, accuracy)};
}

using Reduce = Array (*)(const Operand &, const Axes &, KeepDims);

struct Reduction {
  const char *name;
  Reduce reduce;
  bool needsElement = false;
};

Statement statementOf(const Reduction &reduction, int a, const std::vector<int> &axes, bool keep,
                      Bound bound = {}) {
  return {fmt::format("{}($0, [{}], keepdims={})", reduction.name, fmt::join(axes, ", "), keep),
          {a},
          [=](Operands x) { return reduction.reduce(x[0], axes, {keep}); },
          std::move(bound)};
}

int64_t countAlong(const Array &x, const std::vector<int> &axes) {
  int64_t count = 1;
  for (const int axis : axes)
    count *= x.shape(axis);
  return count;
}

} // namespace

Generator::Id Generator::cast(Id a, DType dtype) {
  if (isNumber(a) || array(a).dtype() == dtype)
    return a;
  return define({fmt::format("astype($0, {})", name(dtype)),
                 {a},
                 [dtype](Operands x) { return astype(x[0], dtype); },
                 isExact(a) ? Bound() : rounded(throughGentleSlope)});
}

Generator::Id Generator::asFloat(Id a) {
  return is_float(array(a).dtype()) ? a : cast(a, oneOf(floats_));
}

Generator::Id Generator::smooth(Smooth function, std::vector<Id> operands) {
  constexpr std::string_view kTexts[] = {"$0 + $1", "$0 - $1", "$0 * $1", "$0 / $1", "exp($0)"};
  using Functions = std::span<const SmoothFunction>;
  const Functions all = operands.size() == 1 ? Functions(kSmoothUnary) : Functions(kSmoothBinary);
  const auto found =
      std::ranges::find(all, kTexts[static_cast<int>(function)], &SmoothFunction::text);
  for (Id &operand : operands)
    operand = cast(operand, array(operands.back()).dtype());
  const bool exact = std::ranges::all_of(operands, [&](Id id) { return isExact(id); });
  return define(statementOf(*found, std::move(operands), exact, narrowFloats_));
}

Generator::Id Generator::unary(Id a) {
  if (!is_float(array(a).dtype()) && chance(60))
    return exactFunction(a, number(array(a).dtype()));
  a = asFloat(a);
  return define(statementOf(oneOf(kSmoothUnary), {a}, isExact(a), narrowFloats_));
}

/// `a` is an array; `b` may be a number.
Generator::Id Generator::binary(Id a, Id b) {
  if (isExact(a) && isExact(b) && chance(is_float(array(a).dtype()) ? 45 : 85))
    return exactFunction(a, b);
  a = asFloat(a);
  b = cast(b, array(a).dtype());
  if (chance(15))
    return selected(a, b);
  if (chance(30))
    std::swap(a, b);
  return define(statementOf(oneOf(kSmoothBinary), {a, b}, isExact(a) && isExact(b), narrowFloats_));
}

Generator::Id Generator::exactFunction(Id a, Id b) {
  ExactFunction function = oneOf(kExactFunctions);
  while (!takes(function.takes, array(a).dtype()))
    function = oneOf(kExactFunctions);
  if (function.takes != Takes::Anything || chance(50))
    b = cast(b, array(a).dtype());
  return define({fmt::format("(lambda a, b: {})($0, $1)", function.text),
                 {a, b},
                 [function](Operands x) { return function.compute(x[0], x[1]); }});
}

Generator::Id Generator::selected(Id a, Id b) {
  Id condition = partnerFor(a);
  if (isNumber(condition) || !isExact(condition))
    condition = input(array(a).shape(), DType::Bool);
  Bound bound;
  if (!isExact(a) || !isExact(b))
    bound = [](const Terms &t) { return where(t.x[0] > 0, t.e[1], t.e[2]); };
  return define({"where($0 > 0, $1, $2)",
                 {condition, a, b},
                 [](Operands x) { return where(greater(x[0], 0), x[1], x[2]); },
                 bound});
}

std::vector<int> Generator::someAxes(Id a) {
  const int rank = array(a).ndim();
  if (rank > 0 && chance(35))
    return {-1};
  std::vector<int> axes = permutation(rank);
  if (rank > 0)
    axes.resize(chance(50) ? 1 : between(1, rank));
  return axes;
}

Generator::Id Generator::reduced(Id a, const std::vector<int> &axes, bool keep) {
  if (isExact(a) && chance(is_float(array(a).dtype()) ? 55 : 85))
    return exactlyReduced(a, axes, keep);
  using enum Statistic;
  a = asFloat(a);
  return reducedBy(countAlong(array(a), axes) == 0 ? Sum : oneOf({Sum, Sum, Mean, Variance, Max}),
                   a, axes, keep);
}

Generator::Id Generator::reducedBy(Statistic statistic, Id a, const std::vector<int> &axes,
                                   bool keep) {
  const int64_t count = countAlong(array(a), axes);
  const Accuracy division{1, narrowFloats_};
  const Bound ofSum = [=](const Terms &t) { return throughSum(t, axes, {keep}, count); };
  const Bound ofVariance = [=](const Terms &t) {
    return throughVariance(t, axes, {keep}, count, division);
  };
  const auto reduceBy = [&](const Reduction &reduction, Bound bound) {
    return define(statementOf(reduction, a, axes, keep, std::move(bound)));
  };
  switch (statistic) {
  case Statistic::Mean:
    return reduceBy({"mean", mean},
                    rounded([=](const Terms &t) { return ofSum(t) / count; }, division));
  case Statistic::Variance:
    return reduceBy({"var", [](const Operand &x, const Axes &along,
                               KeepDims kept) { return var(x, along, kept); }},
                    rounded(ofVariance, division));
  case Statistic::Max:
    return reduceBy(
        {"max", max},
        isExact(a) ? Bound() : [=](const Terms &t) { return max(t.e[0], axes, {keep}); });
  default:
    return reduceBy({"sum", sum}, rounded(ofSum));
  }
}

Generator::Id Generator::asTerms(Id a) {
  const DType dtype = array(a).dtype();
  if (!is_float(dtype))
    return a;
  // No partial sum of these reaches 2^24, so float32 holds every one.
  static_assert(128 * 2 * kMostElements < 1 << 24);
  return cast(
      hidden(define(
          {"astype($0 * 8, int8)", {a}, [](Operands x) { return astype(x[0] * 8, DType::Int8); }})),
      dtype);
}

Generator::Id Generator::asFactors(Id a) {
  const DType dtype = array(a).dtype();
  if (is_float(dtype))
    return cast(
        hidden(define(
            {"where($0 < 0, -1, 1)", {a}, [](Operands x) { return where(x[0] < 0, -1, 1); }})),
        dtype);
  // Even factors would soon wrap the product to zero.
  return is_integer(dtype) ? define({"$0 | 1", {a}, [](Operands x) { return x[0] | 1; }}) : a;
}

/// A reduction whose result does not depend on the order of its steps.
Generator::Id Generator::exactlyReduced(Id a, const std::vector<int> &axes, bool keep) {
  const Reduction kinds[] = {{"sum", sum},
                             {"sum", sum},
                             {"sum", sum},
                             {"prod", prod},
                             {"any", any},
                             {"all", [](const Operand &x, const Axes &along,
                                        KeepDims kept) { return all(x, along, kept); }},
                             {"min", min, true},
                             {"max", max, true},
                             {"argmin", argmin, true},
                             {"argmax", argmax, true}};
  Reduction reduction = oneOf(kinds);
  if (reduction.needsElement && countAlong(array(a), axes) == 0)
    reduction = kinds[0];

  if (reduction.reduce == kinds[0].reduce)
    a = asTerms(a);
  else if (reduction.reduce == Reduce(prod))
    a = asFactors(a);
  return define(statementOf(reduction, a, axes, keep));
}

/// Reductions whose results are broadcast back, each feeding the next, as in softmax.
Generator::Id Generator::normalised(Id a) {
  std::vector<int> axes = someAxes(a);
  do {
    a = binary(a, reduced(a, axes, true));
    if (chance(30))
      a = unary(a);
    if (chance(20))
      axes = someAxes(a);
  } while (chance(45));
  return a;
}

} // namespace fusec::test
