// A block may have more threads than the kernel has rows. They load nothing that the kernel writes,
// so an index that they compute is garbage, and must not be reported as out of range.
#include "test/api/schedule_support.h"

namespace fusec::test {
namespace {

constexpr int kFirst = 1000;

/// Replaces the indices, which count from kFirst, by a function of what they pick.
void expectReplaced(int64_t count, const std::function<Array(const Array &)> &function,
                    const std::function<double(const Doubles &picked, int64_t)> &element) {
  const Input table({7}, kI64);
  const Input indices(tabulate(count, 1, [](int64_t i, int64_t) { return kFirst + (i + 3) % 7; }),
                      {count}, kI64);
  run(inOneKernel(), {table.array, indices.array}, [&](const Arrays &in) -> Arrays {
    assign(in[1], function(take(in[0], in[1] - kFirst)));
    return {};
  });
  const Doubles picked = tabulate(count, 1, [&](int64_t i, int64_t) { return table[(i + 3) % 7]; });
  EXPECT_HOLDS(indices.array,
               tabulate(count, 1, [&](int64_t i, int64_t) { return element(picked, i); }));
}

TEST(IdleThreads, GatherNothingBesideOneElement) {
  expectReplaced(
      1, [](const Array &x) { return x; }, [](const Doubles &x, int64_t i) { return x[i]; });
}

TEST(IdleThreads, GatherNothingBesideOneRow) {
  const auto sumTo = [](const Doubles &x, int64_t last) {
    return total(last + 1, [&](int64_t i) { return x[i]; });
  };
  expectReplaced(24, [](const Array &x) { return cumulative_sum(x); }, sumTo);
  expectReplaced(
      24, [](const Array &x) { return x - sum(x); },
      [&](const Doubles &x, int64_t i) { return x[i] - sumTo(x, 23); });
}

} // namespace
} // namespace fusec::test
