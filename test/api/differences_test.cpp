// Finite differences. test/python/test_differences.py has each scheme and each refusal.
#include "test/api/support.h"

namespace fusec::test {
namespace {

TEST(Differences, AStepOfDiffusionIsOneKernel) {
  const int64_t n = 9;
  const auto cubic = [](int64_t i, int64_t j) {
    return static_cast<double>(i * i * i + i * j * j);
  };
  const Array u = upload(tabulate(n * n, [&](int64_t k) { return cubic(k / n, k % n); }), {n, n});
  const auto step = jit([](const Array &x, const Array &dx) {
    return x(range(2, -2), range(2, -2)) + fd::laplacian(x, {.accuracy = 4, .spacing = {dx}});
  });
  const Counter counter;
  const Array next = step(u, 2.0);
  EXPECT_TRUE(counter.launched(1));
  const auto expected = [&](int64_t k) {
    const int64_t i = k / (n - 4) + 2;
    return cubic(i, k % (n - 4) + 2) + static_cast<double>(2 * i);
  };
  EXPECT_HOLDS(next, tabulate((n - 4) * (n - 4), expected), 1e-12);
}

TEST(Differences, RefuseAStencilWiderThanTheArray) {
  const Array x = counting({3});
  EXPECT_REFUSED(fd::derivative(x, 0, 3), "derivative", "5 points", "only 3");
}

} // namespace
} // namespace fusec::test
