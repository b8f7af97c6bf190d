// What lazy code fuses, stores and allocates, and that threads can share it.
#include "test/api/support.h"

#include <cmath>
#include <thread>

namespace fusec::test {
namespace {

int64_t bytesInUse() { return memory_usage().in_use; }

TEST(Fusion, NothingRunsUntilAValueIsNeeded) {
  const Array x = counting({100}, kF32);
  const Counter counter;
  const Array y = sqrt(x * x) + 1;
  EXPECT_EQ(counter.launches(), 0);
  EXPECT_HOLDS(y, tabulate(100, [](int64_t i) { return i + 1; }));
  EXPECT_HOLDS(y(3), {4});
  EXPECT_TRUE(counter.launched(1));
}

TEST(Fusion, SoftmaxFromPrimitivesIsOneKernelThatStoresOnlyItsResult) {
  const Array x = upload(Doubles(size_t{64} * 32, 3), {64, 32}, kF32);
  const Counter counter;
  const int64_t before = bytesInUse();
  const Array e = exp(x - max(x, -1, keepdims));
  const Array y = e / sum(e, -1, keepdims);
  EXPECT_HOLDS(y, Doubles(size_t{64} * 32, 1.0 / 32));
  EXPECT_TRUE(counter.launched(1));
  EXPECT_EQ(bytesInUse() - before, 64 * 32 * 4);
  EXPECT_HOLDS(e, Doubles(size_t{64} * 32, 1));
}

TEST(Fusion, LayerNormIsOneKernel) {
  const int64_t size = int64_t{64} * 32;
  const Array x = upload(tabulate(size, [](int64_t i) { return i / 32 + i % 2 * 4; }), {64, 32});
  const Array gain = counting({32});
  const Counter counter;
  const Array centred = x - mean(x, -1, keepdims);
  const Array y = centred * rsqrt(mean(centred * centred, -1, keepdims) + 12) * gain + 1;
  const std::string plan = explain(y);
  EXPECT_HOLDS(y, tabulate(size, [](int64_t i) { return (i % 2 - 0.5) * (i % 32) + 1; }), 1e-14);
  EXPECT_TRUE(counter.launched(1)) << plan;
}

TEST(Fusion, SeveralResultsComeFromOneKernel) {
  const Array x = counting({3});
  const Counter counter;
  const Array shared = x * 2;
  const Array a = shared + 1;
  const Array b = shared > 1;
  eval(a, b, shared, a);
  EXPECT_HOLDS(a, {1, 3, 5});
  EXPECT_HOLDS(b, {0, 1, 1});
  EXPECT_HOLDS(shared, {0, 2, 4});
  EXPECT_TRUE(counter.launched(1));
}

TEST(Fusion, ExplainNamesTheOpsAndTheLineAndRunsNothing) {
  const Array x = counting({8, 8});
  const Counter counter;
  const auto [y, line] = std::pair(sum(exp(x), 1), std::to_string(__LINE__));
  const std::string text = explain(y);
  EXPECT_EQ(counter.launches(), 0);
  EXPECT_NE(explain(x).text.find("Nothing is pending"), std::string::npos);
  if (runsKernels())
    for (const std::string &part :
         {std::string("exp"), std::string("sum"), "lazy_test.cpp:" + line})
      EXPECT_NE(text.find(part), std::string::npos) << text;
}

TEST(Memory, AnUpdateInPlaceKeepsItsBuffer) {
  const Array x = counting({5000}, kF32);
  trim_memory();
  const int64_t reserved = memory_usage().reserved;
  const Counter counter;
  for (int i = 0; i < 3; ++i) {
    x.at(range(1, {})) += 1;
    eval(x);
  }
  EXPECT_TRUE(counter.launched(3));
  if (runsKernels())
    EXPECT_EQ(memory_usage().reserved, reserved);
  EXPECT_HOLDS(x, tabulate(5000, [](int64_t i) { return i == 0 ? 0 : i + 3; }));
}

TEST(Memory, ALoopReusesItsTemporaries) {
  Array x = counting({40, 50});
  int64_t reserved = 0;
  for (int i = 0; i < 10; ++i) {
    x = x - mean(x, 0) - mean(x, 1, keepdims);
    eval(x);
    if (i == 2)
      reserved = memory_usage().reserved;
  }
  EXPECT_EQ(memory_usage().reserved, reserved);
  EXPECT_HOLDS(x, Doubles(2000, 999.5));
}

TEST(Memory, ANamedBroadcastIsNotStored) {
  const Array x = counting({200});
  const int64_t before = bytesInUse();
  const Array differences = x(all, newaxis) - x;
  for (int i = 0; i < 3; ++i)
    EXPECT_HOLDS(sum(differences, 1), tabulate(200, [](int64_t k) { return 200 * k - 19900; }));
  EXPECT_EQ(bytesInUse(), before);
}

TEST(History, ALoopThatReadsEachStepRepeatsLittle) {
  Array u = counting({50});
  auto step = [&](int i) {
    u = u + 1;
    ASSERT_EQ(max(u).item<double>(), 50 + i);
  };
  for (int i = 0; i < 6; ++i)
    step(i);
  const Counter counter;
  for (int i = 6; i < 100; ++i)
    step(i);
  EXPECT_EQ(counter.kernels(), 0);
  EXPECT_HOLDS(u, tabulate(50, [](int64_t k) { return k + 100; }));
}

TEST(History, AnEndlessChainIsFlushedInEqualParts) {
  Array x = counting({4}, kI32);
  const Counter counter;
  for (int i = 0; i < 100000; ++i)
    x = -x;
  EXPECT_HOLDS(x, {0, 1, 2, 3});
  EXPECT_LE(counter.kernels(), 6);
}

TEST(History, ALongTraceIsDestroyedWithoutRecursion) {
  auto abandoned = jit([](Array x) {
    for (int i = 0; i < 200000; ++i)
      x = -x;
    return x(5);
  });
  EXPECT_TRUE(refuses([&] { abandoned(zeros({2})); }, {"index 5"}));
}

TEST(Threads, ShareOnePendingValueAndKeepTheirOwn) {
  const Array shared = counting({300}) * 2;
  auto scale = jit([](const Array &x, const Array &factor) { return x * factor; });
  std::vector<std::thread> threads;
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&, t] {
      const Array own = counting({300});
      for (int i = 1; i <= 20; ++i) {
        own += shared + t;
        EXPECT_HOLDS(scale(own, 2.0),
                     tabulate(300, [&](int64_t k) { return 2 * (k + i * (2 * k + t)); }));
      }
    });
  }
  for (std::thread &thread : threads)
    thread.join();
  EXPECT_HOLDS(shared, tabulate(300, [](int64_t k) { return 2 * k; }));
}

} // namespace
} // namespace fusec::test
