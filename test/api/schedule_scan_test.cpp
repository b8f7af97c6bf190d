// Scans on each of their schedules, against plain loops.
#include "test/api/schedule_support.h"

namespace fusec::test {
namespace {

Schedule inOneTile(const std::string &kind) {
  return AllOf(ContainsRegex("^" + kind + " scan of [0-9]+ x [0-9]+;"), inOneKernel());
}
Schedule inSteps(const std::string &kind) {
  return AllOf(ContainsRegex("^" + kind + " scan[^\n]*in [0-9]+ steps"), inOneKernel());
}
/// The first kernel clears the totals.
Schedule lookingBack(const std::string &kind) {
  return ContainsRegex("^loop[^\n]*\n" + kind + " scan[^\n]*looking back[^\n]*$");
}

/// Runs `step` along the middle axis of `outer` x `n` x `inner`, on the total so far and a
/// position.
Doubles scanned(const Shape &shape, const std::function<double(double, int64_t)> &step,
                double start = 0) {
  Doubles values(countOf(shape));
  for (int64_t i = 0; i < countOf(shape); ++i)
    values[i] = step(i / shape[2] % shape[1] == 0 ? start : values[i - shape[2]], i);
  return values;
}

/// A scan with a producer and a consumer, a second scan of that, and a reduction of both.
void expectChain(const Schedule &schedule, const Shape &shape, DType dtype = kF32) {
  SCOPED_TRACE(std::string(name(dtype)) + testing::PrintToString(shape));
  const Input x(shape, dtype);
  const Arrays out = run(schedule, {x.array}, [](const Arrays &in) -> Arrays {
    const Array wealth = cumulative_sum(astype(in[0], kF32) * 2, 1) + 1;
    return {wealth, max(cumulative_max(wealth, 1) - wealth, 1)};
  });
  const Doubles wealth = scanned(shape, [&](double sum, int64_t i) { return sum + 2 * x[i]; }, 1);
  const Doubles peak =
      scanned(shape, [&](double top, int64_t i) { return std::max(top, wealth[i]); }, -kInf);
  const Doubles fall =
      scanned(shape, [&](double most, int64_t i) { return std::max(most, peak[i] - wealth[i]); });
  EXPECT_HOLDS(out[0], wealth);
  EXPECT_HOLDS(out[1], tabulate(shape[0], shape[2], [&](int64_t i, int64_t j) {
                 return fall[((i + 1) * shape[1] - 1) * shape[2] + j];
               }));
}

TEST(ScheduleScan, RowsThatFitATile) {
  for (const int64_t n : {2, 3, 5, 50, 64, 129})
    expectChain(inOneTile("(row|column)"), {37, n, 1});
  expectChain(inOneTile("row"), {5, sized(512, 2048), 1}, DType::BFloat16);
}

TEST(ScheduleScan, ColumnsThatFitATile) {
  for (const int64_t inner : {5, 64, 101})
    expectChain(inOneTile("column"), {3, 7, inner});
}

TEST(ScheduleScan, ABlockCarriesItsTotalsAlongManyRows) {
  expectChain(inSteps("row"), {sized(20, 200), sized(2101, 8301), 1});
  expectChain(inSteps("column"), {1, sized(90, 300), sized(400, 200)});
}

TEST(ScheduleScan, BlocksLookBackAlongFewRows) {
  expectChain(lookingBack("row"), {1, sized(20'000, 200'000), 1});
  expectChain(lookingBack("row"), {2, sized(9001, 90'001), 1}, DType::Int8);
  expectChain(lookingBack("row"), {1, sized(7000, 70'000), 3});
  expectChain(lookingBack("column"), {1, sized(1001, 6001), 20});
}

// The tree has a child for each thread of a row, so this takes several levels.
TEST(ScheduleScan, BlocksLookBackThroughATree) {
  const int64_t n = sized(80'001, 2'500'001);
  const Input x({n}, kI64);
  const Arrays out = run(lookingBack("row"), {x.array}, [](const Arrays &in) -> Arrays {
    return {cumulative_sum(in[0] * (int64_t{1} << 30))};
  });
  EXPECT_HOLDS(out[0],
               scanned({1, n, 1}, [&](double sum, int64_t i) { return sum + x[i] * 0x1p30; }));
}

TEST(ScheduleScan, HasTheSameBitsEachTime) {
  const Array x = sin(counting({sized(30'000, 1'000'000)}, kF32));
  const auto scan = jit([](const Array &y) { return cumulative_sum(y); });
  const std::vector<float> first = scan(x).to_vector<float>();
  for (int repeat = 0; repeat < 3; ++repeat)
    EXPECT_EQ(scan(x).to_vector<float>(), first);
}

TEST(ScheduleScan, KeepsTheOrderOfAFunctionThatDoesNotCommute) {
  for (const Shape &shape :
       {Shape{1, sized(9001, 90'001), 1}, {21, sized(2101, 4101), 1}, {1, 301, 20}, {9, 3, 1}}) {
    SCOPED_TRACE(testing::PrintToString(shape));
    const Input sign(shape, DType::Bool), b(shape, kF64, 1);
    const Arrays out =
        run(HasSubstr("scan"), {sign.array, b.array}, [](const Arrays &in) -> Arrays {
          const auto step = [](std::array<Array, 2> l, std::array<Array, 2> r) {
            return std::array{l[0] * r[0], r[0] * l[1] + r[1]};
          };
          const std::array terms{where(in[0], 1.0, -1.0), in[1]};
          return {associative_scan(step, terms, 1)[1], associative_reduce(step, terms, 1)[1]};
        });
    const Doubles h =
        scanned(shape, [&](double before, int64_t i) { return (2 * sign[i] - 1) * before + b[i]; });
    EXPECT_HOLDS(out[0], h);
    EXPECT_HOLDS(out[1], tabulate(shape[0], shape[2], [&](int64_t i, int64_t j) {
                   return h[((i + 1) * shape[1] - 1) * shape[2] + j];
                 }));
  }
}

TEST(ScheduleScan, RunsBackwardsInOneKernel) {
  const int64_t n = 100;
  const Input x({9, n});
  const Arrays out = run(inOneTile("row"), {x.array}, [](const Arrays &in) -> Arrays {
    return {flip(cumulative_sum(flip(in[0], 1), 1), 1) - in[0]};
  });
  EXPECT_HOLDS(out[0], tabulate(9, n, [&](int64_t i, int64_t j) {
                 return total(n - 1 - j, [&](int64_t k) { return x(i, j + 1 + k); });
               }));
}

TEST(ScheduleScan, ATotalThatIsBroadcastBackComesFirst) {
  const int64_t n = 5000;
  const Input x({n});
  const Array shares = cumulative_sum(abs(x.array)) / sum(abs(x.array));
  const double all = total(n, [&](int64_t i) { return std::abs(x[i]); });
  EXPECT_HOLDS(
      shares, scanned({1, n, 1}, [&](double sum, int64_t i) { return sum + std::abs(x[i]) / all; }),
      1e-6);
}

TEST(ScheduleScan, OverwritesItsInput) {
  const int64_t n = sized(20'000, 200'000);
  const Input x({n});
  jit([](const Array &y) { y.at() = cumulative_sum(y); })(x.array);
  EXPECT_HOLDS(x.array, scanned({1, n, 1}, [&](double sum, int64_t i) { return sum + x[i]; }));
}

TEST(ScheduleScan, KeepsALeadingNegativeZero) {
  EXPECT_HOLDS(signbit(cumulative_sum(upload({-0.0, -0.0, -0.0, -0.0, -0.0, 0.0}, {6}, kF32))),
               {1, 1, 1, 1, 1, 0});
}

} // namespace
} // namespace fusec::test
