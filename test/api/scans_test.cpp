// Scans and sorts through the C++ API. The Python tests compare more cases with NumPy.
#include "test/api/support.h"

namespace fusec::test {
namespace {

TEST(Scans, CumulativeTotals) {
  const Array x = upload({3, 1, 2, -1, 4, -2}, {2, 3}, kI32);
  EXPECT_EQ(cumulative_sum(x).dtype(), kI64);
  EXPECT_HOLDS(cumulative_sum(x), {3, 4, 6, -1, 3, 1});
  EXPECT_HOLDS(cumulative_prod(x, 0, {.include_initial = true}), {1, 1, 1, 3, 1, 2, -3, 4, -4});
  EXPECT_HOLDS(cumulative_min(x), {3, 1, 1, -1, -1, -2});
  EXPECT_HOLDS(cumulative_max(x, 0), {3, 1, 2, 3, 4, 2});
  EXPECT_REFUSED(cumulative_sum(x, 2), "cumulative_sum: axis 2");
}

TEST(Scans, ALinearRecurrenceLazilyAndUnderJit) {
  constexpr int64_t kLength = 3000;
  const Doubles inputs = scattered(kLength);
  const Doubles signs = tabulate(kLength, [](int64_t i) { return i % 3 == 0 ? -1 : 1; });
  double state = 0;
  const Doubles expected =
      tabulate(kLength, [&](int64_t i) { return state = signs[i] * state + inputs[i]; });

  auto compose = [](auto l, auto r) { return std::array{l[0] * r[0], r[0] * l[1] + r[1]}; };
  auto solve = [&](const Array &a, const Array &b) {
    return associative_scan(compose, std::array{a, b})[1];
  };
  const Array a = upload(signs, {kLength});
  const Array b = upload(inputs, {kLength});
  EXPECT_HOLDS(solve(a, b), expected);
  EXPECT_HOLDS(jit(solve)(a, b), expected);
  EXPECT_HOLDS(associative_reduce(compose, std::array{a, b})[1], {expected.back()});
}

TEST(Scans, FillingGapsFromEitherSide) {
  auto fill = [](const Array &earlier, const Array &later) {
    return where(isnan(later), earlier, later);
  };
  const Array x = upload({kNaN, 1, kNaN, 2, kNaN}, {5});
  EXPECT_HOLDS(associative_scan(fill, x), {kNaN, 1, 1, 2, 2});
  EXPECT_HOLDS(associative_scan(fill, x, 0, /*reverse=*/true), {1, 1, 2, 2, kNaN});
  EXPECT_HOLDS(associative_reduce(fill, x), {2});
}

TEST(Scans, TheFunctionIsChecked) {
  const Array x = counting({4}, kI32);
  auto halves = [](const Array &a, const Array &b) { return (a + b) / 2; };
  EXPECT_REFUSED(associative_scan(halves, x), "returns float64 for array 0, which is int32");
  auto captures = [&](const Array &a, const Array &b) { return a + b + x(0); };
  EXPECT_TRUE(refuses([&] { associative_scan(captures, x); }, {"from outside"}));
}

TEST(Ordering, SortsAndSearches) {
  const Array x = upload({2, kNaN, 5, 2, -1}, {5}, kF32);
  EXPECT_HOLDS(sort(x), {-1, 2, 2, 5, kNaN});
  EXPECT_HOLDS(argsort(x, 0, Order::Descending), {2, 0, 3, 4, 1});
  const auto [values, indices] = top_k(x, 2);
  EXPECT_HOLDS(values, {5, 2});
  EXPECT_HOLDS(indices, {2, 0});
  EXPECT_HOLDS(searchsorted(sort(x), x, Side::Right), {3, 5, 4, 3, 1});
  EXPECT_REFUSED(top_k(x, 6), "top_k: k is 6");
}

TEST(Ordering, Unique) {
  const Array x = upload({2, kNaN, 5, 2, kNaN, -1}, {2, 3});
  const Unique found = unique_all(x);
  EXPECT_HOLDS(found.values, {-1, 2, 5, kNaN, kNaN});
  EXPECT_HOLDS(found.indices, {5, 0, 2, 1, 4});
  EXPECT_HOLDS(found.inverse_indices, {1, 3, 2, 1, 4, 0});
  EXPECT_HOLDS(unique_counts(x).second, {1, 2, 1, 1, 1});
  EXPECT_HOLDS(unique_inverse(x).second, {1, 3, 2, 1, 4, 0});
  EXPECT_HOLDS(unique(x, {.return_counts = true}).counts, {1, 2, 1, 2});
}

} // namespace
} // namespace fusec::test
