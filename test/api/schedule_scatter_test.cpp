// Scatters, compactions and gathers of rows on each of their schedules, against plain loops.
#include "test/api/schedule_support.h"

namespace fusec::test {
namespace {

Schedule inBins() { return HasSubstr("with bins in shared memory"); }

using Indexer = std::function<int64_t(int64_t)>;

/// Spread out, in runs, and all one.
std::vector<Indexer> patterns(int64_t count, int64_t bins) {
  return {[=](int64_t i) { return i * 7919 % bins; }, [=](int64_t i) { return i * bins / count; },
          [=](int64_t i) { return i / 5 % bins - bins; }, [=](int64_t) { return bins - 1; }};
}

/// Adds into one destination, and takes the least into every other element of a second.
void expectCombined(const Schedule &schedule, int64_t count, int64_t bins, DType dtype) {
  SCOPED_TRACE(std::string(name(dtype)) + testing::PrintToString(Shape{count, bins}));
  const Input x({count}, dtype);
  for (const Indexer &index : patterns(count, bins)) {
    Input sums({bins}, dtype, 1), least({2 * bins}, dtype, 2);
    const Array indices = upload(tabulate(count, index), {count}, kI32);
    run(schedule, {sums.array, least.array(range({}, {}, -2)), indices, x.array},
        [](const Arrays &in) -> Arrays {
          scatter_add(in[0], in[2], in[3] * 2);
          scatter_min(in[1], in[2], in[3]);
          return {};
        });
    for (int64_t i = 0; i < count; ++i) {
      const int64_t bin = (index(i) + bins) % bins;
      sums.values[bin] += 2 * x[i];
      double &kept = least.values[2 * (bins - bin) - 1];
      kept = std::min(kept, x[i]);
    }
    EXPECT_HOLDS(sums.array, sums.values);
    EXPECT_HOLDS(least.array, least.values);
  }
}

TEST(ScheduleScatter, FewBinsAreInSharedMemory) {
  for (const DType dtype : {kI32, kF32, kI64, kF64})
    expectCombined(inBins(), sized(4001, 70'001), 3, dtype);
  expectCombined(inBins(), sized(4000, 70'000), 200, kF32);
}

TEST(ScheduleScatter, ManyBinsAreInDeviceMemory) {
  for (const DType dtype : {kI32, kF32, kI64, kF64})
    expectCombined(Not(inBins()), 2001, 900, dtype);
}

TEST(ScheduleScatter, AHistogramReadsItsInputOnceInVectors) {
  const int64_t n = sized(4000, 70'000);
  const Input x({n});
  const Arrays out = run(AllOf(inBins(), ContainsRegex("bins[^\n]*vectors of 4")), {x.array},
                         [](const Arrays &in) -> Arrays {
                           return {bincount(astype(in[0] + 30, kI32), {.length = 61})};
                         });
  EXPECT_HOLDS(out[0],
               tabulate(61, [&](int64_t bin) { return std::ranges::count(x.values, bin - 30); }));
}

TEST(ScheduleScatter, AddsWholeRows) {
  for (const int64_t width : {3, 40}) {
    const int64_t n = 1500, bins = 7;
    const Input x({n, width});
    const Array sums = zeros({bins, width}, kF32);
    scatter_add(sums, (arange(n) * 5 % bins)(all, newaxis), x.array, 0);
    EXPECT_HOLDS(sums, tabulate(bins, width, [&](int64_t bin, int64_t j) {
                   return total(n, [&](int64_t i) { return i * 5 % bins == bin ? x(i, j) : 0; });
                 }));
  }
}

TEST(ScheduleScatter, ASelectionAndItsCountAreOnePass) {
  const int64_t n = sized(9001, 90'001);
  const Input x({n}), y({n}, kF32, 1);
  const auto select = jit([](const Array &a, const Array &b) { return (a * b + 1)(a > b); });
  const Counter counter;
  const Array picked = select(x.array, y.array);
  // One of them may clear the totals that blocks look back at.
  EXPECT_LE(counter.launches(), 2);
  Doubles expected;
  for (int64_t i = 0; i < n; ++i)
    if (x[i] > y[i])
      expected.push_back(x[i] * y[i] + 1);
  EXPECT_HOLDS(picked, expected);
}

TEST(ScheduleGather, RowsAreReadInVectorsAndSummedInOneKernel) {
  for (const int64_t width : {32, 33}) {
    const int64_t bags = 9, each = 12, rows = 50;
    const Input table({rows, width});
    const auto index = [](int64_t i) { return i * 7919 % rows; };
    const Array indices = upload(tabulate(bags * each, index), {bags, each}, kI64);
    const Arrays out =
        run(AllOf(inOneKernel(), HasSubstr(width == 32 ? "vectors of 4" : "vectors of 1")),
            {table.array, indices},
            [](const Arrays &in) -> Arrays { return {sum(take(in[0], in[1], 0), 1)}; });
    EXPECT_HOLDS(out[0], tabulate(bags, width, [&](int64_t bag, int64_t j) {
                   return total(each, [&](int64_t k) { return table(index(bag * each + k), j); });
                 }));
  }
}

} // namespace
} // namespace fusec::test
