// Launching portable kernels: geometry, arguments, queries, and their place among fusions.
#include "test/api/support.h"

#include <fusec/testing.h>
#include <gmock/gmock.h>

#include <thread>

namespace fusec::test {
namespace {

using namespace kernel;
using ::testing::HasSubstr;

const Kernel &axpy() {
  static const Kernel kernel("axpy", [](const Double &a, View<const double> x, View<double> y) {
    y(global_id()) += a * x(global_id());
  });
  return kernel;
}

const Kernel &total() {
  static const Kernel kernel("total", [](View<int, 0> count) {
    const Int inGroup = group_reduce(Int(1));
    when(local_linear_id() == 0, [&] { atomic_add(count(), inGroup); });
  });
  return kernel;
}

int threadsOf(const Geometry &geometry, bool meet) {
  static const Kernel apart("count", [](View<int, 0> count) { atomic_add(count(), 1); });
  const Array count = zeros({}, kI32);
  (meet ? total() : apart)(geometry, count);
  return count.item<int>();
}

TEST(Launch, AScalarKeepsItsValueWhileItsElementIsWritten) {
  const Kernel scale("scale", [](View<float> x, const Float &factor) { x(global_id()) *= factor; });
  const auto step =
      jit([&](const Array &x, const Array &factor) { scale(by_range(6), x, factor); });
  const Array x = counting({6}, kF32), y = counting({6}, kF32);
  scale(by_range(6), x, x(2));
  step(y, y(2));
  EXPECT_HOLDS(x, {0, 2, 4, 6, 8, 10});
  EXPECT_HOLDS(y, {0, 2, 4, 6, 8, 10});
}

TEST(Launch, AKernelMayUnrollFarButNotStepBackwards) {
  constexpr int kCount = 1500;
  const Kernel add("add", [](View<const float> x, View<float, 0> sum) {
    Float own = 0;
    for (int i = 0; i < kCount; ++i)
      own += x(i);
    sum() = own;
  });
  const Array sum = zeros({}, kF32);
  add(by_range(1), ones({kCount}, kF32), sum);
  EXPECT_EQ(sum.item<float>(), kCount);
  for (const int step : {0, -1})
    EXPECT_REFUSED(Kernel("down", [&] { loop(5, 0, step, [](const Int &) {}); }),
                   "must be positive");
}

TEST(Launch, ByRangeByRangeAndGroupOrByGroups) {
  EXPECT_EQ(threadsOf(by_range(1001), false), 1001);
  EXPECT_EQ(threadsOf(by_range({7, 11, 3}), false), 231);
  EXPECT_EQ(threadsOf(by_range({7, 11}, {4, 4}), false), 77);
  EXPECT_EQ(threadsOf(by_groups({2, 3}, {5, 1, 2}), false), 60);
  EXPECT_EQ(threadsOf(by_range({24, 11}), true), 264);
  EXPECT_EQ(threadsOf(by_range({1, 70000}), false), 70000);
}

TEST(Launch, AZeroExtentLaunchesNothing) {
  const Array x = counting({4});
  const Counter counter;
  axpy()(by_range(0), 1, x, x);
  axpy()(by_groups({3, 0}, 32), 1, x, x);
  EXPECT_EQ(counter.launches() + counter.kernels(), 0);
  EXPECT_HOLDS(x, {0, 1, 2, 3});
}

TEST(Launch, ABadGeometryThrowsBeforeAnythingRuns) {
  const Array x = counting({4}), n = zeros({}, kI32);
  const Counter counter;
  EXPECT_REFUSED(axpy()(by_range(-1), 1, x, x), "axpy", "negative");
  EXPECT_REFUSED(axpy()(by_range(4, 0), 1, x, x), "1 to 1024");
  EXPECT_REFUSED(axpy()(by_range(4, {64, 32}), 1, x, x), "64x32", "1024");
  EXPECT_REFUSED(axpy()(by_groups(1, {1, 1, 65}), 1, x, x), "along z");
  EXPECT_REFUSED(axpy()(by_groups({1, 65536}, 1), 1, x, x), "65535");
  EXPECT_REFUSED(axpy()(by_range(int64_t{1} << 32), 1, x, x), "global_id<int64_t>");
  EXPECT_REFUSED(axpy()(by_range(INT64_MAX), 1, x, x), "groups along x");
  EXPECT_REFUSED(total()(by_range(100, 64), n), "whole", "by_groups");
  EXPECT_EQ(counter.launches(), 0);
}

TEST(Launch, ArgumentsAreChecked) {
  const Array x = counting({4}), wide = broadcast_to(x(0), {4});
  const Kernel takesByte("byte", [](const Var<uint8_t> &) {});
  EXPECT_REFUSED(axpy()(by_range(4), 1, x), "3 arguments, not 2");
  EXPECT_REFUSED(axpy()(by_range(4), x, x, x), "argument 0", "one float64");
  EXPECT_REFUSED(axpy()(by_range(4), 1, astype(x, kF32), x), "argument 1", "float32");
  EXPECT_REFUSED(axpy()(by_range(4), 1, x, counting({2, 2})), "argument 2", "rank 1");
  EXPECT_REFUSED(axpy()(by_range(4), 1, x, wide), "argument 2", "read-only");
  EXPECT_REFUSED(takesByte(by_range(1), 256), "cannot hold 256");
  EXPECT_REFUSED(takesByte(by_range(1), 1.5), "one uint8");
}

TEST(Launch, TheLimitIsOneQuestionAndTheAdviceAnother) {
  const Array x = counting({4});
  const std::vector<KernelArgument> given{1, x, x};
  EXPECT_EQ(axpy().max_group_size(given), 1024);
  EXPECT_EQ(axpy().advised_group_size(1 << 24, given), Extents(256));
  EXPECT_LE(axpy().advised_group_size(40, given).along[0], 32);
  EXPECT_EQ(axpy().advised_group_size({4096, 4096}, given), Extents(64, 4));

  const Kernel bounded("bounded", [](View<double> y) { y(0) = 1; },
                       {.max_group_size = 96, .min_groups = 2});
  EXPECT_EQ(bounded.max_group_size({x}), 96);
  EXPECT_REFUSED(bounded(by_groups(1, 128), x), "launch bounds allow 96");
  const auto launches = jit([&](const Array &y) { bounded(by_range(1), y); });
  const std::string ptx = launches.compile("sm_90", Spec{{4}}).kernels().at(0).ptx;
  EXPECT_THAT(ptx, ::testing::AllOf(HasSubstr(".maxntid 96"), HasSubstr(".minnctapersm 2")));
}

TEST(Launch, AKernelOfManyRegistersHasALowerLimit) {
  SKIP_UNLESS_GPU();
  const Kernel heavy("heavy", [](View<double, 2> x) {
    std::vector<Double> held;
    held.reserve(90);
    for (int i = 0; i < 90; ++i)
      held.push_back(x(i, global_id()));
    barrier();
    for (int i = 0; i < 90; ++i)
      x(89 - i, global_id()) = held[i];
  });
  const Array x = counting({90, 1024});
  const int most = heavy.max_group_size({x});
  ASSERT_LT(most, 1024);
  EXPECT_TRUE(refuses([&] { heavy(by_groups(1, 1024), x); }, {"heavy", "registers"}));
  heavy(by_groups(1, most), x);
  EXPECT_HOLDS(x(0, 0), {89 * 1024});
}

TEST(Launch, PendingReadersSeeTheOldElementsAndNewScalarsCompileNothing) {
  const Array x = counting({3}), y = x + 1, before = y * 10;
  axpy()(by_range(3), 2, x, y);
  const Counter counter;
  axpy()(by_range(2), -1, x(range(1, {})), y(range(1, {})));
  EXPECT_EQ(counter.kernels(), 0);
  axpy()(by_range(3), max(x), x, y);
  EXPECT_HOLDS(y, {1, 5, 9});
  EXPECT_HOLDS(before, {10, 20, 30});
}

TEST(Launch, AnEmptyArrayIsNotFilledFirst) {
  const Kernel fill("fill", [](View<double> y) { y(global_id()) = global_id(); });
  auto filled = [&] {
    const Array y = empty({3});
    fill(by_range(3), y);
    return y;
  };
  const Counter counter;
  EXPECT_HOLDS(filled(), {0, 1, 2});
  EXPECT_HOLDS(jit(filled)(), {0, 1, 2});
  EXPECT_EQ(counter.launches(), 2);
}

TEST(Launch, FromSeveralThreadsAndStreams) {
  const Array x = counting({100});
  const Device device = default_device();
  std::vector<std::jthread> threads(4);
  for (std::jthread &thread : threads)
    thread = std::jthread([&] {
      const StreamScope scope{Stream(device)};
      const Array y = zeros({100});
      for (int turn = 0; turn < 20; ++turn)
        axpy()(by_range(100), turn, x, y);
      EXPECT_HOLDS(y(99), {99 * 190});
    });
}

TEST(LaunchUnderJit, IsAStepBetweenFusions) {
  const auto step = jit([](const Array &x, const Array &a) {
    const Array y = 2 * x + 1, kept = y * 100;
    axpy()(by_range(x.size()), a * 2, x, y);
    return y + kept;
  });
  const Array x = counting({3});
  for (const double a : {1, 2, 3, 4})
    EXPECT_HOLDS(step(x, a), {101, 303 + 2 * a, 505 + 4 * a});
  EXPECT_THAT(step.explain(x, 1.0).text,
              ::testing::AllOf(HasSubstr("computes  axpy"), HasSubstr("kernel_launch_test.cpp")));
  EXPECT_HOLDS(x, {0, 1, 2});
}

TEST(LaunchUnderJit, WritesViewsOfArgumentsInPlace) {
  const auto rows = jit([](const Array &u) { axpy()(by_range(3), 10, u(0), flip(u(1))); });
  const Array u = counting({2, 3}), v = counting({3, 2});
  const Counter counter;
  rows(u);
  rows(transpose(v));
  EXPECT_EQ(counter.launches(), 2);
  EXPECT_HOLDS(u, {0, 1, 2, 23, 14, 5});
  EXPECT_HOLDS(v, {0, 41, 2, 23, 4, 5});

  const auto parts = jit([](const Array &z) { axpy()(by_range(2), 2, z.real(), z.imag()); });
  const Array z = complex(counting({2}) + 1, 1);
  parts(z);
  EXPECT_HOLDS(z.imag(), {3, 5});
}

TEST(LaunchUnderJit, TakesCapturedArraysComputedScalarsAndTurns) {
  const Array captured = transpose(counting({2, 2}));
  const auto looped = [&](const Array &start) {
    auto body = [&](const Array &turn, const Array &y) {
      axpy()(by_range(2), turn + y(0), captured(1), y);
      return y;
    };
    return for_loop(3, body, start);
  };
  EXPECT_HOLDS(looped(counting({2})), {4, 13});
  EXPECT_HOLDS(jit(looped)(counting({2})), {4, 13});
}

TEST(LaunchUnderJit, IsSavedWithItsProgram) {
  const auto step = jit([](const Array &x) {
    const Array y = exp(x * 0);
    axpy()(by_range(3), 2, x, y);
    return y;
  });
  const std::string target = runsKernels() ? default_device().name() : "cpu";
  const Program loaded = Program::from_bytes(step.compile(target, Spec{{3}}).to_bytes());
  EXPECT_HOLDS(Module(loaded)({to_device(counting({3}), Device(target))}).at(0), {1, 3, 5});
  EXPECT_TRUE(
      refuses([] { jit([] { Kernel("idle", [] {})(by_range(1)); })(); }, {"writes no array"}));
}

TEST(Agreement, OfTwoDevices) {
  const std::vector<testing::Input> inputs{0.5, Spec{{40}}, Spec{{40}}};
  testing::assert_devices_agree(axpy(), by_range(40), inputs, default_device(), Device("cpu"));
  auto differs = [](const std::vector<KernelArgument> &given) {
    const Array &x = *given[1].array();
    x.at(7) += x.device().name() == "sim" ? 1e-6 : 0;
    return std::vector<Array>();
  };
  EXPECT_TRUE(
      refuses([&] { testing::assert_devices_agree(differs, inputs, Device("sim"), Device("cpu")); },
              {"argument 1 differs in 1 of 40", "at (7)", "on sim"}));
  testing::assert_devices_agree(differs, inputs, Device("sim"), Device("cpu"), {.atol = 1e-5});
}

TEST(DeviceQueries, SayWhatKernelsCanAsk) {
  const Device device = default_device();
  const DeviceInfo info = device.info();
  EXPECT_EQ(counting({1}).device(), device);
  EXPECT_EQ(info.max_group_size, 1024);
  EXPECT_THAT(info.max_group_extents, ::testing::ElementsAre(1024, 1024, 64));
  EXPECT_THAT(info.max_group_counts, ::testing::ElementsAre(INT32_MAX, 65535, 65535));
  EXPECT_TRUE(info.has_float64 && info.has_atomics && info.multiprocessors > 0);
  EXPECT_EQ(info.has_clusters, info.arch == "sm_90");
  EXPECT_EQ(info.has_tile_copies, info.arch == "sm_90");
  EXPECT_GT(device.free_bytes(), 0);
  EXPECT_LE(device.free_bytes(), info.memory_bytes);

  const Array last = zeros({1}, kU8);
  Kernel("fills_shared", [&](View<uint8_t> to) {
    const View all = shared<uint8_t>({info.shared_bytes});
    all(info.shared_bytes - 1 - local_id()) = 9;
    barrier();
    to(0) = all(info.shared_bytes - 1);
  })(by_range(1), last);
  EXPECT_HOLDS(last, {9});
}

} // namespace
} // namespace fusec::test
