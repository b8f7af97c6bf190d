// Every row of the pointwise table, on every real dtype that it takes, against plain host
// arithmetic.
#include "test/api/support.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <numbers>

namespace fusec::test {
namespace {

using Operands = const std::vector<Array> &;

struct Row {
  std::string name;
  std::string rule;
  int ulps;
  Array (*apply)(Operands);
};

#define OPERANDS_1 x[0]
#define OPERANDS_2 x[0], x[1]
#define OPERANDS_3 x[0], x[1], x[2]
#define ROW(name, arity, rule, ulps)                                                               \
  {#name, #rule, ulps, [](Operands x) { return fusec::name(OPERANDS_##arity); }},
const Row kRows[] = {
#define FUSEC_PRIMITIVE(Enumerator, name, arity, rule, cost, ulps, ...) ROW(name, arity, rule, ulps)
#define FUSEC_COMPOSITE(Enumerator, name, arity, rule, ...) ROW(name, arity, rule, 0)
#include "fusec/pointwise.def"
};

/// The place of a float among those of its dtype, in order; both zeros are at 0.
int64_t ordinal(double value, DType dtype) {
  const auto magnitude = static_cast<int64_t>(Scalar(std::abs(value)).astype(dtype).bits());
  return value < 0 ? -magnitude : magnitude;
}
double fromOrdinal(int64_t place, DType dtype) {
  return std::copysign(Scalar::from_bits(dtype, std::abs(place)).as<double>(), place);
}
double roundTo(DType dtype, double value) { return Scalar(value).astype(dtype).as<double>(); }

double neighbour(double a, double b, DType dtype) {
  if (a == b || std::isunordered(a, b))
    return a == b ? b : kNaN;
  const double next = fromOrdinal(ordinal(a, dtype) + (a < b ? 1 : -1), dtype);
  return next == 0 ? std::copysign(0, a) : next;
}
double larger(double a, double b) { return std::isunordered(a, b) ? kNaN : std::max(a, b); }
double smaller(double a, double b) { return std::isunordered(a, b) ? kNaN : std::min(a, b); }

double modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  return rest == 0 ? std::copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}
double quotient(double a, double b) {
  if (b == 0 || std::isinf(a) || std::isinf(b))
    return a / b;
  const double rest = std::fmod(a, b);
  const double whole = std::round((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
  return whole == 0 ? std::copysign(0, a / b) : whole;
}
double logSumOfExps(double a, double b) {
  if (std::isinf(a) || std::isinf(b))
    return larger(a, b);
  const long double most = larger(a, b);
  return static_cast<double>(most + std::log(std::exp(a - most) + std::exp(b - most)));
}

enum class Check : uint8_t {
  Strict,     ///< within the table's ulps, and a zero has the right sign
  EitherZero, ///< NumPy leaves the sign of a zero open
  Rounded,    ///< a few operations, each rounded
  Cancelling, ///< the same, on moderate operands, with errors relative to the largest term
};
struct FloatOracle {
  double (*value)(double a, double b, double c, DType dtype);
  Check check = Check::Strict;
};

#define F(expression)                                                                              \
  []([[maybe_unused]] double a, [[maybe_unused]] double b, [[maybe_unused]] double c,              \
     [[maybe_unused]] DType dtype) -> double { return expression; }
#define LIBM(name)                                                                                 \
  {                                                                                                \
    #name, { F(static_cast<double>(std::name(static_cast<long double>(a)))) }                      \
  }
// clang-format off
const std::map<std::string, FloatOracle> kFloatOracles = {
    {"add", {F(a + b)}}, {"subtract", {F(a - b)}}, {"multiply", {F(a * b)}}, {"divide", {F(a / b)}},
    {"fma", {F(dtype == kF64 ? std::fma(a, b, c) : std::fmaf(a, b, c))}},
    {"negative", {F(-a)}}, {"abs", {F(std::abs(a))}}, {"positive", {F(a)}}, {"square", {F(a * a)}},
    {"reciprocal", {F(1 / a)}}, {"real", {F(a)}}, {"imag", {F(0)}}, {"conj", {F(a)}},
    {"angle", {F(std::atan2(0, a)), Check::Rounded}},
    {"maximum", {F(larger(a, b)), Check::EitherZero}},
    {"minimum", {F(smaller(a, b)), Check::EitherZero}},
    {"clip", {F(smaller(larger(a, b), c)), Check::EitherZero}},
    {"relu", {F(larger(a, 0)), Check::EitherZero}},
    {"sign", {F(std::isnan(a) ? a : (a > 0) - (a < 0)), Check::EitherZero}},
    {"floor_divide", {F(quotient(a, b)), Check::Rounded}},
    {"remainder", {F(modulo(a, b))}}, {"fmod", {F(std::fmod(a, b))}},
    {"pow", {F(std::pow(a, b))}}, {"sqrt", {F(std::sqrt(a))}},
    {"rsqrt", {F(static_cast<double>(1 / std::sqrt(static_cast<long double>(a))))}},
    LIBM(floor), LIBM(ceil), LIBM(trunc), {"round", {F(std::nearbyint(a))}},
    {"copysign", {F(std::copysign(a, b))}}, {"nextafter", {F(neighbour(a, b, dtype))}},
    LIBM(signbit), LIBM(isnan), LIBM(isinf), LIBM(isfinite), {"frac", {F(a - std::trunc(a))}},
    {"equal", {F(a == b)}}, {"not_equal", {F(a != b)}}, {"less", {F(a < b)}},
    {"less_equal", {F(a <= b)}}, {"greater", {F(a > b)}}, {"greater_equal", {F(a >= b)}},
    {"where", {F(a != 0 ? b : c)}}, {"threshold", {F(a <= b ? c : a)}},
    {"logical_and", {F(a != 0 && b != 0)}}, {"logical_or", {F(a != 0 || b != 0)}},
    {"logical_xor", {F((a != 0) != (b != 0))}}, {"logical_not", {F(a == 0)}},
    LIBM(exp), LIBM(exp2), LIBM(expm1), LIBM(log), LIBM(log2), LIBM(log10), LIBM(log1p), LIBM(cbrt),
    LIBM(erf), LIBM(erfc), LIBM(lgamma), LIBM(sin), LIBM(cos), LIBM(tan), LIBM(asin), LIBM(acos),
    LIBM(atan), LIBM(sinh), LIBM(cosh), LIBM(tanh), LIBM(asinh), LIBM(acosh), LIBM(atanh),
    {"hypot", {F(std::hypot(a, b))}}, {"atan2", {F(std::atan2(a, b))}},
    {"deg2rad", {F(a * (std::numbers::pi / 180)), Check::Rounded}},
    {"rad2deg", {F(a * (180 / std::numbers::pi)), Check::Rounded}},
    {"logaddexp", {F(logSumOfExps(a, b)), Check::Cancelling}},
    {"sigmoid", {F(1 / (1 + std::exp(-a))), Check::Cancelling}},
    {"gelu", {F(a / 2 * std::erfc(-a / std::numbers::sqrt2)), Check::Cancelling}},
    {"lerp", {F(a + c * (b - a)), Check::Cancelling}},
    {"addcmul", {F(a + b * c), Check::Cancelling}},
};
// clang-format on

using Wide = __int128;

Wide magnitude(Wide a) { return a < 0 ? -a : a; }
Wide times(Wide a, Wide b) { return static_cast<uint64_t>(a) * static_cast<uint64_t>(b); }
Wide floorDivide(Wide a, Wide b) { return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0)); }
Wide euclid(Wide a, Wide b) { return b == 0 ? magnitude(a) : euclid(b, a % b); }
Wide raise(Wide a, Wide b) {
  if (b <= 0)
    return b == 0 || magnitude(a) == 1 ? (b % 2 == 0 ? 1 : a) : 0;
  const Wide root = raise(a, b / 2);
  return times(times(root, root), b % 2 == 0 ? 1 : a);
}

#define I(expression)                                                                              \
  []([[maybe_unused]] Wide a, [[maybe_unused]] Wide b, [[maybe_unused]] Wide c) -> Wide {          \
    return expression;                                                                             \
  }
// clang-format off
const std::map<std::string, Wide (*)(Wide, Wide, Wide)> kIntegerOracles = {
    {"add", I(a + b)}, {"subtract", I(a - b)}, {"multiply", I(times(a, b))}, {"negative", I(-a)},
    {"abs", I(magnitude(a))}, {"maximum", I(std::max(a, b))}, {"minimum", I(std::min(a, b))},
    {"floor_divide", I(floorDivide(a, b))}, {"fmod", I(b == 0 ? 0 : a % b)},
    {"remainder", I(b == 0 ? 0 : a - floorDivide(a, b) * b)}, {"pow", I(raise(a, b))},
    {"gcd", I(euclid(a, b))},
    {"lcm", I(a == 0 ? 0 : times(magnitude(a) / euclid(a, b), magnitude(b)))},
    {"positive", I(a)}, {"square", I(times(a, a))}, {"sign", I((a > 0) - (a < 0))},
    {"clip", I(std::min(std::max(a, b), c))}, {"real", I(a)}, {"imag", I(0)}, {"conj", I(a)},
    {"floor", I(a)}, {"ceil", I(a)}, {"trunc", I(a)}, {"round", I(a)},
    {"signbit", I(a < 0)}, {"isnan", I(0)}, {"isinf", I(0)}, {"isfinite", I(1)},
    {"equal", I(a == b)}, {"not_equal", I(a != b)}, {"less", I(a < b)}, {"less_equal", I(a <= b)},
    {"greater", I(a > b)}, {"greater_equal", I(a >= b)}, {"where", I(a != 0 ? b : c)},
    {"bitwise_and", I(a & b)}, {"bitwise_or", I(a | b)}, {"bitwise_xor", I(a ^ b)},
    {"bitwise_invert", I(~a)},
    {"bitwise_left_shift", I(b < 0 || b > 63 ? 0 : times(a, Wide{1} << b))},
    {"bitwise_right_shift", I(b < 0 || b > 63 ? -(a < 0) : a >> b)},
    {"logical_and", I(a != 0 && b != 0)}, {"logical_or", I(a != 0 || b != 0)},
    {"logical_xor", I((a != 0) != (b != 0))}, {"logical_not", I(a == 0)},
    {"relu", I(std::max<Wide>(a, 0))}, {"threshold", I(a <= b ? c : a)},
    {"addcmul", I(a + times(b, c))},
};
// clang-format on

/// Three columns in which the first two go through all pairs of `values`.
template <class T>
std::array<std::vector<T>, 3> columnsOf(const std::vector<T> &values) {
  std::array<std::vector<T>, 3> columns;
  for (size_t i = 0; i < values.size(); ++i) {
    for (size_t j = 0; j < values.size(); ++j) {
      columns[0].push_back(values[i]);
      columns[1].push_back(values[j]);
      columns[2].push_back(values[(i + 2 * j + 1) % values.size()]);
    }
  }
  return columns;
}

bool givesBool(const Row &row) { return row.rule == "Compare" || row.rule == "Logical"; }

bool agrees(double actual, double expected, int ulps, bool signedZero, DType dtype) {
  if (std::isnan(actual) || std::isnan(expected))
    return std::isnan(actual) && std::isnan(expected);
  if (actual == 0 && expected == 0)
    return !signedZero || std::signbit(actual) == std::signbit(expected);
  return magnitude(Wide{ordinal(actual, dtype)} - ordinal(expected, dtype)) <= ulps;
}

std::string nameOf(const testing::TestParamInfo<DType> &info) {
  return std::string(name(info.param));
}

using FloatFunctions = testing::TestWithParam<DType>;

TEST_P(FloatFunctions, AgreeWithTheHostOnSpecialValues) {
  const DType dtype = GetParam();
  const double largest = neighbour(kInf, 0, dtype);
  const double least = neighbour(0, 1, dtype);
  const double epsilon = neighbour(1, 2, dtype) - 1;
  const auto columns =
      columnsOf<double>({0, -0.0, 1, -1, 0.5, -0.5, 2.5, -1.5, 3, 7.25, 100, -100,
                         roundTo(dtype, 0.1), least, largest, -largest, kInf, -kInf, kNaN});
  std::vector<Array> operands;
  for (const Doubles &column : columns)
    operands.push_back(upload(column, {std::ssize(column)}, dtype));

  std::vector<const Row *> rows;
  std::vector<Array> results;
  for (const Row &row : kRows) {
    if (row.rule == "Parts") {
      EXPECT_EQ(row.apply(operands).dtype(), result_type(dtype, DType::Complex64));
      continue;
    }
    if (row.rule == "Integer" || row.rule == "Bitwise") {
      EXPECT_TRUE(refuses([&] { row.apply(operands); }, {row.name, "integers"}));
      continue;
    }
    rows.push_back(&row);
    results.push_back(row.apply(operands));
    EXPECT_EQ(results.back().dtype(), givesBool(row) ? DType::Bool : dtype) << row.name;
  }
  eval(results);

  for (size_t r = 0; r < rows.size(); ++r) {
    const Row &row = *rows[r];
    ASSERT_TRUE(kFloatOracles.contains(row.name)) << row.name << " has no expected values";
    const auto [value, check] = kFloatOracles.at(row.name);
    const Doubles actual = results[r].to_vector<double>();
    for (size_t i = 0; i < actual.size(); ++i) {
      const double a = columns[0][i], b = columns[1][i], c = columns[2][i];
      const double expected = roundTo(dtype, value(a, b, c, dtype));
      const double scale = (1 + std::abs(a) + std::abs(b)) * (1 + std::abs(c));
      const bool right =
          check == Check::Cancelling
              ? !(scale < 1e3) || std::abs(actual[i] - expected) <= 2 * epsilon * scale
              : agrees(actual[i], expected, check == Check::Rounded ? 2 : row.ulps,
                       check != Check::EitherZero, dtype);
      if (!right) {
        ADD_FAILURE() << row.name << "(" << a << ", " << b << ", " << c << ") is " << actual[i]
                      << ", not " << expected;
        break;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Pointwise, FloatFunctions,
                         testing::Values(DType::Float16, DType::BFloat16, kF32, kF64), nameOf);

using IntegerFunctions = testing::TestWithParam<DType>;

/// The value of `dtype` that has the low bits of `value`.
Wide wrap(Wide value, DType dtype) {
  if (dtype == DType::Bool)
    return value != 0;
  const Wide span = Wide{1} << 8 * itemsize(dtype);
  const Wide low = value & (span - 1);
  return kind(dtype) == DTypeKind::Signed && low >= span / 2 ? low - span : low;
}

TEST_P(IntegerFunctions, AgreeWithTheHostAtTheEndsOfTheRange) {
  const DType dtype = GetParam();
  const Wide bits = 8 * itemsize(dtype);
  const Wide half = Wide{1} << (bits - 1);
  std::vector<Wide> values = {0, 1, 2, 3, 12, -1, -2, -9, bits - 1, bits, half, half - 1, half + 1};
  for (Wide &value : values)
    value = wrap(value, dtype);
  const auto columns = columnsOf(values);
  std::vector<Array> operands;
  for (const std::vector<Wide> &column : columns) {
    std::vector<std::byte> bytes(column.size() * itemsize(dtype));
    for (size_t i = 0; i < column.size(); ++i)
      std::memcpy(&bytes[i * itemsize(dtype)], &column[i], itemsize(dtype));
    operands.push_back(from_host(bytes.data(), {std::ssize(column)}, dtype));
  }

  std::vector<const Row *> rows;
  std::vector<Array> results;
  for (const Row &row : kRows) {
    if (row.rule == "Number" && dtype == DType::Bool) {
      EXPECT_TRUE(refuses([&] { row.apply(operands); }, {row.name, "bool"}));
    } else if (row.rule == "Parts") {
      EXPECT_EQ(row.apply(operands).dtype(), bits <= 16 ? DType::Complex64 : DType::Complex128);
    } else if (row.rule == "Float" || row.rule == "Quotient") {
      const DType narrowest = bits == 8 ? DType::Float16 : bits == 16 ? kF32 : kF64;
      EXPECT_EQ(row.apply(operands).dtype(), row.rule == "Float" ? narrowest : kF64) << row.name;
    } else {
      rows.push_back(&row);
      results.push_back(row.apply(operands));
      const bool counts = dtype == DType::Bool && (row.rule == "Counting" || row.rule == "Integer");
      const DType expected = givesBool(row) ? DType::Bool : counts ? DType::Int8 : dtype;
      EXPECT_EQ(results.back().dtype(), expected) << row.name;
    }
  }
  eval(results);

  for (size_t r = 0; r < rows.size(); ++r) {
    const bool negatesBool = dtype == DType::Bool && rows[r]->name == "bitwise_invert";
    const std::string name = negatesBool ? "logical_not" : rows[r]->name;
    ASSERT_TRUE(kIntegerOracles.contains(name)) << name << " has no expected values";
    const std::vector<int64_t> actual = results[r].to_vector<int64_t>();
    for (size_t i = 0; i < actual.size(); ++i) {
      const Wide exact = kIntegerOracles.at(name)(columns[0][i], columns[1][i], columns[2][i]);
      const auto expected = static_cast<int64_t>(wrap(exact, results[r].dtype()));
      if (actual[i] != expected) {
        ADD_FAILURE() << name << "(" << static_cast<int64_t>(columns[0][i]) << ", "
                      << static_cast<int64_t>(columns[1][i]) << ") is " << actual[i] << ", not "
                      << expected;
        break;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Pointwise, IntegerFunctions,
                         testing::Values(DType::Bool, DType::Int8, DType::Int16, kI32, kI64, kU8,
                                         DType::UInt16, DType::UInt32, DType::UInt64),
                         nameOf);

} // namespace
} // namespace fusec::test
