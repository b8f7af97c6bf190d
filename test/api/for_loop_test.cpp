// for_loop through its C++ forms. test/python/test_for_loop.py has the wider range of bodies.
#include "test/api/support.h"

namespace fusec::test {
namespace {

using Pair = std::array<Array, 2>;

void diffuse(const Array &u, const Array &rate) {
  u.at(range(1, -1)) += rate * (u(range(0, -2)) - 2 * u(range(1, -1)) + u(range(2, {})));
}

TEST(ForLoop, CarriesOneArrayAndLeavesTheFirstState) {
  const Array x = counting({3}, kI64);
  for (const int count : {0, 1, 96, 149}) {
    const double sum = count * (count - 1) / 2.0;
    EXPECT_HOLDS(for_loop(
                     count, [](const Array &i, const Array &u) { return u + i; }, x),
                 {sum, sum + 1, sum + 2});
  }
  EXPECT_HOLDS(x, {0, 1, 2});
}

TEST(ForLoop, CarriesAVector) {
  auto fibonacci = [](const Array &, const std::vector<Array> &state) {
    return std::vector{state[1], (state[0] + state[1]) % 1000};
  };
  const std::vector<Array> last =
      for_loop(100, fibonacci, std::vector{zeros({}, kI64), ones({}, kI64)});
  EXPECT_HOLDS(last[0], {75});
  EXPECT_HOLDS(last[1], {101});
}

TEST(ForLoop, AStencilAndItsRecordHaveTheBitsOfSingleSteps) {
  constexpr int64_t kSteps = 149;
  const Array rate = upload({0.3}, {});
  const Array start = upload(scattered(300), {300});
  auto step = [&](const Array &i, Pair state) {
    auto [u, record] = state;
    diffuse(u, rate);
    record.at(i) = u(5);
    return state;
  };
  const auto [u, record] = for_loop(kSteps, step, Pair{start, zeros({kSteps})});

  auto single = jit(diffuse);
  Doubles seen;
  for (int64_t t = 0; t < kSteps; ++t) {
    single(start, rate);
    seen.push_back(start(5).item<double>());
  }
  EXPECT_HOLDS(u, start.to_vector<double>());
  EXPECT_HOLDS(record, seen);
}

TEST(ForLoop, UnderJitTheBodyRunsOnceAndANumberStaysAnArgument) {
  int traces = 0;
  auto run = jit([&](const Array &x, const Array &gain) {
    auto body = [&](const Array &, const Array &u) {
      ++traces;
      return u + gain;
    };
    return for_loop(1000, body, x);
  });
  const Array x = counting({2});
  EXPECT_HOLDS(run(x, 0.5), {500, 501});
  EXPECT_HOLDS(run(x, 2.0), {2000, 2001});
  EXPECT_EQ(traces, 1);
}

TEST(ForLoop, ASavedProgramRunsItsLoop) {
  if (!runsKernels())
    GTEST_SKIP() << "saves kernels";
  auto run = jit([](const Array &x) {
    return for_loop(200, [](const Array &i, const Array &u) { return roll(u, 1) + i; }, x);
  });
  const Program saved = run.compile(default_device().name(), Spec{{4}, kI64});
  const Program loaded = Program::from_bytes(saved.to_bytes());
  const Array x = counting({4}, kI64);
  const Counter counter;
  EXPECT_HOLDS(Module(loaded)({x}).at(0), {19900, 19901, 19902, 19903});
  EXPECT_TRUE(counter.launched(loaded.launches()));
}

TEST(ForLoop, ABadBodyIsRefusedAndLeavesNoTraceOpen) {
  const Array x = counting({3}, kI64);
  auto shorter = [](const Array &, const Array &u) { return u(range(1, {})); };
  auto halved = [](const Array &, const Array &u) { return u / 2; };
  const auto twice = [](const Array &, const std::vector<Array> &state) {
    return std::vector{state[0], state[0]};
  };
  EXPECT_REFUSED(for_loop(5, shorter, x), "returns shape (2)", "has shape (3)");
  EXPECT_REFUSED(for_loop(5, halved, x), "returns float64", "which is int64");
  EXPECT_REFUSED(for_loop(5, twice, std::vector{x}), "the 1 arrays of its state, not 2");
  EXPECT_REFUSED(for_loop(5, twice, std::vector<Array>()), "the state has no array");

  auto writesOutside = [&](const Array &, const Array &u) {
    x.at(0) = 7;
    return u;
  };
  EXPECT_TRUE(refuses([&] { for_loop(5, writesOutside, x); }, {"writes to an array from outside"}));
  auto readsTheTurn = [](const Array &i, const Array &u) { return u + i.item<int64_t>(); };
  EXPECT_TRUE(refuses([&] { for_loop(5, readsTheTurn, x); }, {"not known while a loop's body"}));
  EXPECT_HOLDS(x + 1, {1, 2, 3});
}

} // namespace
} // namespace fusec::test
