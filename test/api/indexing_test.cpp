// Subscripts with arrays of integers, scatters, and counting into bins.
#include "test/api/support.h"

namespace fusec::test {
namespace {

/// Reading `x` reports an index that an earlier operation was given.
testing::AssertionResult faults(const std::function<Array()> &x) {
  return refuses([&] { static_cast<void>(x().to_vector<double>()); }, {"out of range"});
}

TEST(Indexing, PicksAlongOneAxisInOneKernel) {
  const Array x = counting({3, 4});
  const Array columns = asarray({{3, -4}, {1, 1}});
  const Counter counter;
  const Array picked = x(all, columns) * 2;
  EXPECT_EQ(picked.shape(), (Shape{3, 2, 2}));
  EXPECT_HOLDS(picked, {6, 0, 2, 2, 14, 8, 10, 10, 22, 16, 18, 18});
  EXPECT_TRUE(counter.launched(1));
  EXPECT_HOLDS(x(asarray(-1)), {8, 9, 10, 11});
  EXPECT_HOLDS(take(x, asarray({11, 2})), {11, 2});
  EXPECT_HOLDS(take(x, 1, -1), {1, 5, 9});
}

TEST(Indexing, ArraysBroadcastAndSeparatedOnesComeFirst) {
  const Array x = counting({2, 3, 4});
  const Array pair = asarray({1, 0});
  EXPECT_HOLDS(x(all, pair, pair), {5, 0, 17, 12});
  EXPECT_HOLDS(x(pair, all, pair), {13, 17, 21, 0, 4, 8});
  EXPECT_HOLDS(x(0, all, pair), {1, 5, 9, 0, 4, 8});
  EXPECT_HOLDS(x(asarray({false, true}), 2, pair), {21, 20});
  const std::vector<Array> grid = ix_({pair, asarray({true, false, true})});
  EXPECT_HOLDS(x(grid[0], grid[1], 0), {12, 20, 0, 8});
}

TEST(Indexing, TheLastOfRepeatedIndicesWins) {
  constexpr int64_t kCount = 5000;
  const Array x = zeros({7});
  x.at(counting({kCount}, kI32) % 7) = counting({kCount});
  EXPECT_HOLDS(x, tabulate(7, [](int64_t i) { return (kCount - 1 - i) / 7 * 7 + i; }));
}

TEST(Indexing, ACompoundAssignmentChangesAnElementOnce) {
  const auto bump = [](const Array &x, const Array &rows) { x.at(rows, range(1, {})) += 10; };
  for (const bool traced : {false, true}) {
    const Array x = counting({3, 2});
    traced ? jit(bump)(x, asarray({2, 0, 2})) : bump(x, asarray({2, 0, 2}));
    EXPECT_HOLDS(x, {0, 11, 2, 3, 4, 15});
  }
}

TEST(Indexing, AnAssignmentSeesTheOldValues) {
  constexpr int64_t kCount = 3000;
  const Array x = counting({kCount}, kI64);
  x.at(flip(x)) = x;
  EXPECT_HOLDS(x, tabulate(kCount, [](int64_t i) { return kCount - 1 - i; }));
}

TEST(Indexing, AnIndexOutOfItsOwnRangeLandsNowhere) {
  const Array x = counting({3, 4});
  eval(x);
  for (const int column : {4, -5}) {
    EXPECT_TRUE(faults([&] { return x(asarray({1}), asarray({column})); }));
    EXPECT_TRUE(faults([&] {
      x.at(asarray({1}), asarray({column})) = -1;
      return copy(x);
    }));
    EXPECT_HOLDS(x, tabulate(12, [](int64_t i) { return i; }));
  }
  EXPECT_TRUE(faults([&] { return x(asarray({0}), asarray({UINT64_MAX})); }));
  EXPECT_TRUE(faults([&] { return x(asarray({int64_t{1} << 62}), asarray({0})); }));
}

TEST(Indexing, Puts) {
  const Array x = zeros({2, 3});
  put(transpose(x), asarray({0, 1, -1}), asarray({7, 8}));
  EXPECT_HOLDS(x, {7, 0, 0, 8, 0, 7});
  put_along_axis(x, asarray({{1}, {0}}), asarray({{1}, {2}}));
  EXPECT_HOLDS(x, {7, 1, 0, 2, 0, 7});
}

TEST(Indexing, RepeatsByCounts) {
  const Array x = counting({2, 4});
  EXPECT_HOLDS(repeat(x, asarray({0, 3, 0, 1}), 1), {1, 1, 1, 3, 5, 5, 5, 7});
  EXPECT_HOLDS(repeat(x(0), asarray({2, 1, 0, 0})), {0, 0, 1});
  EXPECT_HOLDS(repeat(x(all, 0), 2), {0, 0, 4, 4});
  EXPECT_REFUSED(repeat(x, asarray({1, -2}), 0), "repeat", "-2 times");
  EXPECT_REFUSED(repeat(x, asarray({1, 2}), 1), "(2)", "length 4");
}

TEST(Indexing, RefusesBadSubscripts) {
  const Array x = counting({2, 3});
  EXPECT_REFUSED(x(x), "integers or bools", "float64");
  EXPECT_REFUSED(x(asarray({0, 1}), asarray({0, 1, 2})), "do not broadcast");
  EXPECT_REFUSED(x.at(asarray({0, 1})) = ones({2}), "(2)", "(2, 3)");
  EXPECT_REFUSED(broadcast_to(x, {2, 2, 3}).at(asarray({0})) = 1, "read-only");
  EXPECT_REFUSED(scatter_add(zeros({3}, kI32), asarray({0}), 0.5), "scatter_add", "int32");
  EXPECT_TRUE(refuses([&] { assign(x.at(asarray({0})), 1); }, {"gives no view"}));
}

TEST(Scatters, CombineAllThatMeet) {
  constexpr int64_t kCount = 4000, kBins = 13;
  const Doubles values = scattered(kCount);
  Doubles sums(kBins, 1), least(kBins, 1), greatest(kBins, 1);
  for (int64_t i = 0; i < kCount; ++i) {
    const int64_t bin = i * i % kBins;
    sums[bin] += values[i];
    least[bin] = std::min(least[bin], values[i]);
    greatest[bin] = std::max(greatest[bin], values[i]);
  }
  const Array bins = square(counting({kCount}, kI32)) % kBins;
  for (const DType dtype : {DType::Int16, kI64, kF32}) {
    const Array x = ones({3, kBins}, dtype);
    const Array given = upload(values, {kCount}, dtype);
    scatter_add(x(0), bins, given);
    scatter_min(x.at(1, bins), given);
    scatter_max(x(range(2, 3)), bins(newaxis), given, 1);
    EXPECT_HOLDS(x(0), sums);
    EXPECT_HOLDS(x(1), least);
    EXPECT_HOLDS(x(2), greatest);
  }
}

TEST(Bincount, CountsAndWeighs) {
  const Array x = asarray({3, 1, 3, 0}, DType::Int8);
  EXPECT_EQ(bincount(x).dtype(), kI64);
  EXPECT_HOLDS(bincount(x), {1, 1, 0, 2});
  EXPECT_HOLDS(bincount(x, {.minlength = 5}), {1, 1, 0, 2, 0});
  EXPECT_HOLDS(bincount(x, {.weights = counting({4}, kF32) / 2}), {1.5, 0.5, 0, 1});
  const Array small = x(x < 3);
  EXPECT_HOLDS(bincount(small), {1, 1});
  EXPECT_FALSE(small.has_shape());
  EXPECT_REFUSED(bincount(-x), "bincount", "negative", "-3");
  EXPECT_REFUSED(bincount(x * 0.5), "integers");
}

TEST(Bincount, WithALengthItIsTraced) {
  int traces = 0;
  const auto count = jit([&](const Array &x) {
    ++traces;
    return bincount(x, {.length = 3});
  });
  EXPECT_HOLDS(count(asarray({2, 2, 0}, kI32)), {1, 0, 2});
  for (const int bad : {-1, -3, 3, INT32_MIN})
    EXPECT_TRUE(faults([&] { return count(asarray({2, bad, 0}, kI32)); }));
  EXPECT_EQ(traces, 1);
}

TEST(Histogram, ABinHoldsItsLowerEdge) {
  const Array x = upload({0, 1, 1.5, 2, 4, -1, 5, kNaN, kInf}, {9});
  const auto [counts, edges] = histogram(x, 4, {.range = {{0, 4}}});
  EXPECT_HOLDS(counts, {1, 2, 1, 1});
  EXPECT_HOLDS(edges, {0, 1, 2, 3, 4});
  EXPECT_HOLDS(histogram(x, asarray({-1, 1, 1, 4})).counts, {2, 0, 4});
  EXPECT_HOLDS(histogram(x(range(0, 5)), 2, {.density = true}).counts, {0.3, 0.2}, 1e-15);
  EXPECT_REFUSED(histogram(x), "histogram", "not all finite");
  EXPECT_REFUSED(histogram(x, asarray({2, 1})), "never decrease");
}

} // namespace
} // namespace fusec::test
