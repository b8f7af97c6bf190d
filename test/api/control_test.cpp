// cond, while_loop and scan through their C++ forms. test/python has the wider range of bodies.
#include "test/api/support.h"

namespace fusec::test {
namespace {

TEST(Control, AWhileLoopRunsUntilItsConditionFails) {
  auto steps = jit([](const Array &start) {
    return std::get<1>(while_loop([](const auto &state) { return std::get<0>(state) != 1; },
                                  [](const auto &state) {
                                    const auto &[n, count] = state;
                                    const Array next = cond(
                                        n % 2 == 0, [&] { return floor_divide(n, 2); },
                                        [&] { return 3 * n + 1; });
                                    return std::tuple{next, count + 1};
                                  },
                                  std::tuple{start, zeros({}, kI32)}));
  });
  EXPECT_HOLDS(steps(upload({27}, {}, kI64)), {111});
  EXPECT_HOLDS(steps(upload({1}, {}, kI64)), {0});
}

TEST(Control, AScanStacksItsOutputsBesideItsInputs) {
  auto total = [](const Array &sum, const Array &x) { return std::pair{sum + x, sum}; };
  const auto [last, before] =
      scan(total, zeros({2}), counting({2, 3}), {.axis = -1, .reverse = true});
  EXPECT_HOLDS(last, {3, 12});
  EXPECT_HOLDS(before, {3, 2, 0, 9, 5, 0});
}

TEST(Control, ARecurrenceIsOneLaunch) {
  const Array x = upload(Doubles(600, 1), {300, 2}), start = upload({0, 5}, {2});
  auto step = [](const Array &h, const Array &input) {
    const Array next = (2 * h + input) % 7;
    return std::pair{next, next};
  };
  const Counter counter;
  const Array all = scan(step, start, x).second;
  EXPECT_TRUE(counter.launched(1));
  EXPECT_HOLDS(all(range(-3, {})), {1, 4, 3, 2, 0, 5});
}

TEST(Control, MisuseIsRefused) {
  const Array x = counting({3}), yes = sum(x) > 0;
  auto same = [&] { return x + 1; };
  auto shorter = [&] { return x(range(1, {})); };
  auto next = [](const Array &u) { return u + 1; };
  auto keep = [](const Array &state, const std::vector<Array> &) {
    return std::pair{state, state};
  };
  const std::vector<Array> uneven{x, counting({4})};
  EXPECT_REFUSED(cond(x > 0, same, same), "must be one bool", "any()");
  EXPECT_REFUSED(cond(yes, same, shorter), "shape (3) if the predicate holds");
  EXPECT_REFUSED(while_loop(next, next, sum(x)), "float64, but must be a bool");
  EXPECT_REFUSED(scan(keep, x, uneven), "same number of steps", "3 and 4");
}

} // namespace
} // namespace fusec::test
