// Selections by a mask: their values, and the work and the waits that they do not cost.
#include "test/api/support.h"

#include <algorithm>
#include <cmath>
#include <thread>

namespace fusec::test {
namespace {

Doubles above(const Doubles &values, double least) {
  Doubles kept;
  std::ranges::copy_if(values, std::back_inserter(kept), [&](double v) { return v > least; });
  return kept;
}

TEST(Mask, SelectsInOrder) {
  for (const int64_t count : {0, 1, 2, 33, 1000, 20011}) {
    const Doubles values = scattered(count);
    const Array x = upload(values, {count}, kF32);
    for (const double least : {-99, 0, 99})
      EXPECT_HOLDS(x(x > least), above(values, least));
  }
}

TEST(Mask, CoversAnyAxes) {
  const Array x = counting({2, 3, 2});
  const Array rows = x(all, asarray({true, false, true}));
  EXPECT_EQ(rows.shape(), (Shape{2, 2, 2}));
  EXPECT_HOLDS(rows, {0, 1, 4, 5, 6, 7, 10, 11});
  EXPECT_HOLDS(x(ellipsis, counting({3, 2}) > 3), {4, 5, 10, 11});
  EXPECT_HOLDS(transpose(x)(transpose(x) < 7), {0, 6, 2, 4, 1, 3, 5});
  EXPECT_EQ(x(asarray(true)).shape(), (Shape{1, 2, 3, 2}));
  EXPECT_EQ(x(all, asarray(false)).shape(), (Shape{2, 0, 3, 2}));
}

TEST(Mask, NothingRunsUntilTheShapeIsNeeded) {
  const Array x = counting({100}, kF32);
  const Counter counter;
  const Array picked = astype(sqrt(x(x > 89) - 90) * 2, kI32);
  EXPECT_EQ(picked.dtype(), kI32);
  EXPECT_EQ(picked.ndim(), 1);
  EXPECT_EQ(picked.device(), x.device());
  EXPECT_TRUE(counter.launched(0));
  eval(picked);
  EXPECT_FALSE(picked.has_shape());
  EXPECT_HOLDS(picked, {0, 2, 2, 3, 4, 4, 4, 5, 5, 6});
  EXPECT_TRUE(picked.has_shape());
  EXPECT_TRUE(counter.launched(1));
}

TEST(Mask, ASelectionIsACopy) {
  const Array x = counting({5});
  const Array mask = x > 2;
  const Array picked = x(mask);
  x.at() = -1;
  mask.at() = true;
  picked += 10;
  EXPECT_HOLDS(picked, {13, 14});
  picked.at(0) = 7;
  EXPECT_HOLDS(picked, {7, 14});
  EXPECT_HOLDS(x, Doubles(5, -1));
}

TEST(Mask, ASelectionOutlivesAWriteInPlace) {
  const Array x = counting({5});
  const Array picked = x(x > 2);
  jit([](const Array &a) { a.at() = 0; })(x);
  EXPECT_HOLDS(picked, {3, 4});
}

TEST(Mask, ReductionsBuildNoSelection) {
  const Array x = upload({3, -1, kNaN, 4, 8, -kInf}, {2, 3});
  const Array picked = x(x > 0);
  EXPECT_HOLDS(sum(picked), {15});
  EXPECT_HOLDS(prod(picked), {96});
  EXPECT_HOLDS(mean(picked), {5});
  EXPECT_HOLDS(var(picked, {}, {}, 1), {7});
  EXPECT_HOLDS(fusec::std(picked), {std::sqrt(14.0 / 3)}, 1e-14);
  EXPECT_HOLDS(min(picked), {3});
  EXPECT_HOLDS(max(-picked), {-3});
  EXPECT_HOLDS(all(picked > 2), {1});
  EXPECT_HOLDS(any(picked < 0), {0});
  EXPECT_HOLDS(count_nonzero(picked - 4), {2});
  EXPECT_FALSE(picked.has_shape());
  EXPECT_HOLDS(argmax(picked), {2});
}

TEST(Mask, ReductionsOfSelectedRows) {
  const Array x = counting({4, 2}, kI32);
  const Array rows = x(x(all, 0) != 2);
  const Array totals = sum(rows, 1);
  EXPECT_HOLDS(mean(rows, 0), {10.0 / 3, 13.0 / 3}, 1e-15);
  EXPECT_HOLDS(max(rows, 0, keepdims), {6, 7});
  EXPECT_HOLDS(mean(rows), {23.0 / 6}, 1e-15);
  EXPECT_FALSE(totals.has_shape());
  EXPECT_HOLDS(totals, {1, 9, 13});
}

TEST(Mask, NothingSelectedHasNoExtreme) {
  const Array x = counting({4});
  EXPECT_HOLDS(sum(x(x < 0)), {0});
  EXPECT_HOLDS(mean(x(x < 0)), {kNaN});
  EXPECT_REFUSED(max(x(x < 0)), "max", "no element");
  const auto least = jit([](const Array &a) { return min(a(a > 2)); });
  EXPECT_HOLDS(least(x), {3});
  EXPECT_TRUE(refuses([&] { static_cast<void>(least(-x).item()); }, {"out of range"}));
}

TEST(Mask, AssigningBackIsOneKernel) {
  const auto step = [](const Array &z, const Array &c) {
    const Array inside = abs(z) < 3;
    z.at(inside) = pow(z(inside), 2) + c(inside);
    z.at(z > 4) += 100;
  };
  const Array c = counting({2, 3});
  for (const bool traced : {false, true}) {
    const Array z = upload({1, 5, -2, 0, -4, 2}, {2, 3});
    const Counter counter;
    traced ? jit(step)(z, c) : step(z, c);
    EXPECT_HOLDS(z, {1, 105, 106, 3, -4, 109});
    EXPECT_TRUE(counter.launched(1));
  }
}

TEST(Mask, AssignsAVectorInOrder) {
  const auto fill = [](const Array &x, const Array &values) { x.at(x > 0) = values; };
  for (const bool traced : {false, true}) {
    const Array x = upload({1, -1, 0, 2, 3, -2}, {3, 2});
    traced ? jit(fill)(x, asarray({7, 8, 9})) : fill(x, asarray({7, 8, 9}));
    EXPECT_HOLDS(x, {7, -1, 0, 8, 9, -2});
  }
  const Array x = counting({4});
  x.at(x > 1) = x(x < 2);
  EXPECT_HOLDS(x, {0, 1, 0, 1});
}

TEST(Mask, AVectorOfAnotherLengthIsAnError) {
  const auto fill = jit([](const Array &x, const Array &values) { x.at(x > 0) = values; });
  for (const int64_t length : {0, 2, 4}) {
    const Array x = counting({4});
    EXPECT_REFUSED(x.at(x > 0) = ones({length}), "assign", "the mask picks 3");
    EXPECT_HOLDS(x, {0, 1, 2, 3});
    const auto traced = [&] {
      fill(x, ones({length}));
      static_cast<void>(x.to_vector<double>());
    };
    EXPECT_TRUE(refuses(traced, {"out of range"}));
  }
}

TEST(Mask, JitReturnsASelectionInOnePassWithNoWait) {
  const auto select = jit([](const Array &x, const Array &y) { return (x * y + 1)(x > y); });
  const Array x = counting({6}, kF32);
  const Array y = upload({2, 2, 1, 9, 0, 4}, {6}, kF32);
  const Counter counter;
  const Array picked = select(x, y);
  EXPECT_FALSE(picked.has_shape());
  EXPECT_HOLDS(picked, {3, 1, 21});
  EXPECT_TRUE(counter.launched(1));
  EXPECT_HOLDS(select(y, x), {1, 3, 28});

  const std::vector<Array> parts = Module(select.compile(x.device().name(), x, y))({x, y});
  EXPECT_HOLDS(parts.at(0)(range(0, 3)), {3, 1, 21});
  EXPECT_HOLDS(parts.at(1), {3});
}

TEST(Mask, JitRunsABodyThatNeedsTheLengthAsItIs) {
  int runs = 0;
  const auto reversed = jit([&](const Array &x) {
    ++runs;
    x += 1;
    return flip(x(x > 2));
  });
  const Array x = counting({4});
  EXPECT_HOLDS(reversed(x), {4, 3});
  EXPECT_EQ(runs, 2);
  EXPECT_HOLDS(reversed(x), {5, 4, 3});
  EXPECT_EQ(runs, 3);
  EXPECT_TRUE(refuses([&] { static_cast<void>(reversed.compile("sm_90", x)); },
                      {"flip", "depends on the data", "cannot be compiled"}));
}

TEST(Mask, JitCapturesASelection) {
  const Array x = counting({4});
  const Array picked = x(x > 1);
  EXPECT_HOLDS(jit([&](const Array &y) { return y + picked; })(counting({2})), {2, 4});
}

TEST(Mask, ThreadsMayAwaitOneSelection) {
  const Array x = counting({1000});
  const Array picked = x(x > 996);
  std::vector<std::jthread> threads(4);
  for (std::jthread &thread : threads)
    thread = std::jthread([&] { EXPECT_HOLDS(picked, {997, 998, 999}); });
}

TEST(Mask, ASmallSelectionLeavesItsLargeBuffer) {
  SKIP_UNLESS_GPU();
  constexpr int64_t kCount = 1 << 24;
  const Array x = arange(kCount);
  const Counter counter;
  EXPECT_HOLDS(x(x > kCount - 3), {kCount - 2, kCount - 1});
  // The scan's totals are cleared, the selection is made, and it is copied out.
  EXPECT_TRUE(counter.launched(3));
}

TEST(Mask, RefusesBadSubscripts) {
  const Array x = counting({2, 3});
  EXPECT_REFUSED(x(x(0) > 0), "mask of shape (3)", "(2)");
  EXPECT_REFUSED(x(x > 0, 0), "too many");
  EXPECT_REFUSED(x.at(x(all, 0) > 0) = ones({2}), "(2)");
}

TEST(Nonzero, ItsArraysShareOnePass) {
  const Array x = upload({0, 3, 0, kNaN, 0, -1}, {2, 3});
  const auto traced = jit([](const Array &a) { return nonzero(a); });
  for (const bool lazy : {true, false}) {
    const Counter counter;
    const std::vector<Array> indices = lazy ? where(x) : traced(x);
    EXPECT_HOLDS(indices.at(0), {0, 1, 1});
    EXPECT_HOLDS(indices.at(1), {1, 0, 2});
    EXPECT_TRUE(counter.launched(1));
  }
  EXPECT_HOLDS(flatnonzero(x), {1, 3, 5});
  EXPECT_HOLDS(argwhere(x), {0, 1, 1, 0, 1, 2});
  EXPECT_REFUSED(nonzero(1), "nonzero", "no axes");
}

TEST(Nonzero, FindsTheFirst) {
  const Array x = upload({0, 0, 0, 0, 2, 2}, {2, 3});
  EXPECT_HOLDS(find_first(x), {4});
  EXPECT_HOLDS(find_first(x, 1), {-1, 1});
  EXPECT_HOLDS(find_first(x, 0), {-1, 1, 1});
  EXPECT_HOLDS(find_first(zeros({2, 0}), -1), {-1, -1});
  EXPECT_HOLDS(find_first(counting({50000}) > 40000.5), {40001});
}

TEST(Nonzero, CompressesAndExtracts) {
  const Array x = counting({2, 3});
  EXPECT_HOLDS(compress(asarray({0, 2}), x, 1), {1, 4});
  EXPECT_HOLDS(compress(asarray({0, 1, 0}), x, 0), {3, 4, 5});
  EXPECT_HOLDS(extract(x % 2, x), {1, 3, 5});
}

} // namespace
} // namespace fusec::test
