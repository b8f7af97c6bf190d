// Reductions over many shapes and axes, against plain loops.
#include "test/api/support.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fusec::test {
namespace {

struct Case {
  Shape shape;
  std::vector<int> axes;
  DType dtype;
};

void PrintTo(const Case &c, std::ostream *stream) {
  *stream << name(c.dtype) << testing::PrintToString(c.shape) << testing::PrintToString(c.axes);
}

/// For each element of the result, the elements that it reduces, in row-major order.
std::vector<Doubles> groupsOf(const Doubles &values, const Case &c) {
  std::vector<Doubles> groups;
  for (size_t i = 0; i < values.size(); ++i) {
    size_t group = 0, weight = 1, rest = i;
    for (int axis = static_cast<int>(c.shape.size()); axis-- > 0; rest /= c.shape[axis]) {
      if (std::count(c.axes.begin(), c.axes.end(), axis) == 0) {
        group += rest % c.shape[axis] * weight;
        weight *= c.shape[axis];
      }
    }
    groups.resize(weight);
    groups[group].push_back(values[i]);
  }
  return groups;
}

bool isNegative(double value) { return value < 0; }
double total(const Doubles &g) { return std::accumulate(g.begin(), g.end(), 0.0); }
double average(const Doubles &g) { return total(g) / static_cast<double>(g.size()); }
double variance(const Doubles &g, double correction) {
  const double centre = average(g);
  double squares = 0;
  for (double value : g)
    squares += (value - centre) * (value - centre);
  return squares / (static_cast<double>(g.size()) - correction);
}

using Reductions = testing::TestWithParam<Case>;

TEST_P(Reductions, AgreeWithPlainLoops) {
  const Case &c = GetParam();
  const Doubles values = scattered(countOf(c.shape));
  const Array x = upload(values, c.shape, c.dtype);
  const Axes axes = c.axes;
  using G = const Doubles &;
  struct Check {
    const char *name;
    Array result;
    double (*expected)(G);
    double tolerance = 0;
  };
  const double rounding = c.dtype == kF32 ? 1e-5 : 1e-12;
  const Check checks[] = {
      {"sum", sum(x, axes), total},
      {"prod", prod(where(x < 0, -1, 1), axes),
       [](G g) { return std::ranges::count_if(g, isNegative) % 2 == 0 ? 1.0 : -1.0; }},
      {"min", min(x, axes), [](G g) { return std::ranges::min(g); }},
      {"max", max(x, axes), [](G g) { return std::ranges::max(g); }},
      {"argmin", argmin(x, axes),
       [](G g) -> double { return std::ranges::min_element(g) - g.begin(); }},
      {"argmax", argmax(x, axes),
       [](G g) -> double { return std::ranges::max_element(g) - g.begin(); }},
      {"all", all(x, axes), [](G g) -> double { return std::ranges::count(g, 0) == 0; }},
      {"any", any(x == 30, axes), [](G g) -> double { return std::ranges::count(g, 30) > 0; }},
      {"mean", mean(x, axes), average, rounding},
      {"var", var(x, axes), [](G g) { return variance(g, 0); }, rounding},
      {"std", fusec::std(x, axes, {}, 1), [](G g) { return std::sqrt(variance(g, 1)); }, rounding},
  };
  std::vector<Array> results;
  for (const Check &check : checks)
    results.push_back(check.result);
  eval(results);

  const std::vector<Doubles> groups = groupsOf(values, c);
  for (const Check &check : checks) {
    Doubles expected;
    std::transform(groups.begin(), groups.end(), std::back_inserter(expected), check.expected);
    EXPECT_HOLDS(check.result, expected, check.tolerance) << check.name;
  }
}

const Case kCases[] = {
    {{7}, {0}, kF64},         {{40001}, {0}, kF32},      {{2, 20000}, {1}, kF32},
    {{33, 1000}, {1}, kF32},  {{129, 127}, {1}, kF64},   {{3001, 3}, {1}, kF32},
    {{5003, 3}, {0}, kF32},   {{301, 128}, {0}, kI32},   {{3, 4099}, {0}, kF64},
    {{5, 67, 9}, {1}, kF32},  {{5, 6, 7}, {0, 2}, kI64}, {{4, 3, 5, 2}, {1, 3}, DType::Int8},
    {{17, 31}, {0, 1}, kF64}, {{4, 1, 3}, {1}, kF32},    {{4, 3}, {}, kF32},
};
INSTANTIATE_TEST_SUITE_P(Shapes, Reductions, testing::ValuesIn(kCases));

TEST(Reduction, ShapesAndDTypes) {
  const Array x = zeros({2, 3, 4}, kU8);
  EXPECT_EQ(sum(x).shape(), Shape());
  EXPECT_EQ(sum(x, {-1, 0}).shape(), (Shape{3}));
  EXPECT_EQ(max(x, 1, keepdims).shape(), (Shape{2, 1, 4}));
  EXPECT_EQ(argmin(x, {}, keepdims).shape(), (Shape{1, 1, 1}));
  EXPECT_EQ(sum(x).dtype(), DType::UInt64);
  EXPECT_EQ(sum(x > 0).dtype(), kI64);
  EXPECT_EQ(mean(x).dtype(), kF64);
  EXPECT_EQ(min(x).dtype(), kU8);
  EXPECT_EQ(argmax(x).dtype(), kI64);
  EXPECT_EQ(sum(zeros({2}, DType::Float16)).dtype(), DType::Float16);
  EXPECT_REFUSED(sum(x, {1, -2}), "twice");
}

TEST(Reduction, NarrowIntegersDoNotOverflow) {
  EXPECT_HOLDS(sum(upload(Doubles(300, 255), {300}, kU8)), {76500});
  EXPECT_HOLDS(prod(asarray({100, -100, 100}, DType::Int8)), {-1e6});
}

TEST(Reduction, ReadsThroughViews) {
  const Array x = counting({4, 6});
  EXPECT_HOLDS(sum(transpose(x)(range({}, {}, -2)), 1), {56, 48, 40});
  EXPECT_HOLDS(argmax(flip(x, 1), 1), {0, 0, 0, 0});
  EXPECT_HOLDS(sum(reshape(transpose(x), {3, 8}), 1), {76, 92, 108});
}

TEST(Reduction, GivesTheSameBitsEachTime) {
  const Array x = upload(tabulate(30011, [](int64_t i) { return std::sin(i); }), {30011}, kF32);
  const auto first = sum(x).item<float>();
  for (int i = 0; i < 3; ++i)
    EXPECT_EQ(sum(x).item<float>(), first);
}

Doubles softmaxOfRows(const Doubles &x, int64_t columns) {
  Doubles totals(x.size() / columns);
  for (size_t i = 0; i < x.size(); ++i)
    totals[i / columns] += std::exp(x[i]);
  return tabulate(std::ssize(x), [&](int64_t i) { return std::exp(x[i]) / totals[i / columns]; });
}

TEST(Softmax, WorksAlongAnyAxis) {
  const Doubles values = scattered(35);
  const Array x = upload(values, {5, 7});
  EXPECT_HOLDS(softmax(x), softmaxOfRows(values, 7), 1e-14);
  EXPECT_HOLDS(transpose(softmax(transpose(x), 0)), softmaxOfRows(values, 7), 1e-14);
  EXPECT_HOLDS(softmax(asarray({1000, 1000, -kInf})), {0.5, 0.5, 0});
}

TEST(Softmax, AHundredShapesNeedFewKernels) {
  const Counter counter;
  for (int64_t i = 0; i < 100; ++i) {
    const Shape shape = {2 + i % 7, 5 + i * i / 4 + i};
    const Doubles values = scattered(countOf(shape));
    ASSERT_TRUE(holds(softmax(upload(values, shape, kF32)), softmaxOfRows(values, shape[1]), 1e-6))
        << testing::PrintToString(shape);
  }
  EXPECT_LE(counter.kernels(), 20);
}

} // namespace
} // namespace fusec::test
