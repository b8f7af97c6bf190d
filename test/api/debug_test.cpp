// Finding faults in kernels, and seeing what runs.
#include "test/api/support.h"

#include <gmock/gmock.h>

namespace fusec::test {
namespace {

using namespace kernel;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

std::string lineAfter(int lines, Location here = Location::current()) {
  return "debug_test.cpp:" + std::to_string(here.line() + lines);
}

std::string errorOf(const std::function<void()> &action) {
  try {
    action();
  } catch (const Error &error) {
    return error.what();
  }
  return "no error";
}

/// Its last thread writes one past the end of a row, which is still within the array.
std::pair<Kernel, std::string> overrun() {
  auto body = [](View<double, 2> to) { to(1, global_id() + 1) = 5; };
  return {Kernel("overrun", body), lineAfter(-1)};
}

TEST(Debug, SimCatchesAWriteOutOfBoundsWithItsLine) {
  const DeviceScope sim(Device("sim"));
  const auto [kernel, line] = overrun();
  const Array x = zeros({3, 4});
  EXPECT_THAT(
      errorOf([&] { kernel(by_range(4, 2), x); }),
      AllOf(HasSubstr(line + ": index (1, 4) is out of range for shape (3, 4) of argument 0"),
            HasSubstr("block (1, 0, 0), thread (1, 0, 0)"), HasSubstr("grid 2 and block 2")));
  EXPECT_HOLDS(sum(x, 1), {0, 15, 0});
}

TEST(Debug, SimCatchesAMissingBarrierWithBothLines) {
  const DeviceScope sim(Device("sim"));
  const Kernel racy("racy", [](View<int> to) {
    const View tile = shared<int, 64>();
    tile(local_id()) = 1;
    to(local_id()) = tile(63 - local_id());
  });
  const std::string write = lineAfter(-3), read = lineAfter(-2);
  EXPECT_THAT(
      errorOf([&] { racy(by_groups(1, 64), zeros({64}, kI32)); }),
      AllOf(HasSubstr(write), HasSubstr(read), HasSubstr("races with"), HasSubstr("no barrier")));
}

TEST(Debug, ABarrierThatNotAllReachIsAnErrorOnTheHost) {
  const Kernel stuck("stuck", [] { when(local_id() < 3, [] { barrier(); }); });
  const std::string line = lineAfter(-1);
  const DebugScope debug;
  for (const char *device : {"sim", "cpu"}) {
    const DeviceScope scope{Device(device)};
    EXPECT_THAT(errorOf([&] { stuck(by_groups(9, 40)); }),
                AllOf(HasSubstr(line), HasSubstr("deadlock")));
  }
}

TEST(Debug, ChecksBoundsOnEveryDeviceAndLeavesItUsable) {
  const auto [kernel, line] = overrun();
  const Array x = zeros({3, 4});
  const DebugScope debug;
  const auto step = jit([&](const Array &y) { kernel(by_range(4), y); });
  for (int call = 0; call < 2; ++call)
    EXPECT_THAT(errorOf([&] { step(x); }),
                HasSubstr(line + ": index (1, 4) is out of range for shape (3, 4)"));
  EXPECT_HOLDS(sum(x, 1), {0, 15, 0});
}

TEST(Debug, ASearchThatRunsOffTheEndIsReportedAndEnds) {
  const Kernel search("search", [](View<float> x) {
    Int i = 0;
    loop_while([&] { return x(i) < 100; }, [&] { ++i; });
    x(0) = Float(i);
  });
  const DebugScope debug;
  EXPECT_THAT(errorOf([&] { search(by_range(1), counting({6}, kF32)); }),
              HasSubstr("index (6) is out of range"));
}

TEST(DebugDeathTest, TheVariableTurnsItOnInANewProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto [kernel, line] = overrun();
  setenv("FUSEC_DEBUG", "1", 1);
  EXPECT_EXIT((std::cerr << errorOf([&] { kernel(by_range(4), zeros({3, 4})); }), std::exit(0)),
              ::testing::ExitedWithCode(0),
              line + ": index .1, 4. is out of range for shape .3, 4.");
  unsetenv("FUSEC_DEBUG");
}

TEST(Debug, BlamesAFusedKernelForItsIndexAtOnce) {
  if (!runsKernels())
    GTEST_SKIP();
  const Array x = counting({4}), positions = upload({1, 9}, {2}, kI64);
  const Array picked = x(positions);
  const std::string line = lineAfter(-1);
  const DebugScope debug;
  EXPECT_THAT(errorOf([&] { eval(picked); }),
              AllOf(HasSubstr("index 9 is out of range for an axis of 4"), HasSubstr("kernel "),
                    HasSubstr("with grid 1"), HasSubstr(line)));
}

TEST(Debug, KeepsLinesInThePtxOfBothKindsOfKernel) {
  const auto step = jit([kernel = overrun().first](const Array &x) {
    const Array y = exp(x);
    kernel(by_range(3), y);
    y.at(range(1, -1)) += y(range(2, {})) - y(range({}, -2));
    return y;
  });
  const std::string line = std::to_string(Location::current().line() - 5);
  EXPECT_THAT(step.compile("sm_90", Spec{{4000, 4000}}).kernels().at(0).ptx,
              Not(HasSubstr(".loc\t")));
  const DebugScope debug;
  const std::vector kernels = step.compile("sm_90", Spec{{4000, 4000}}).kernels();
  EXPECT_THAT(kernels.at(0).ptx, ContainsRegex("\\.loc\t1 " + line + " "));
  for (const Program::Kernel &kernel : kernels)
    if (!kernel.name.starts_with("copy"))
      EXPECT_THAT(kernel.ptx, AllOf(HasSubstr(".loc\t"), HasSubstr("debug_test.cpp")));
  EXPECT_HOLDS(step(zeros({3, 4}))(1, 1), {5});
}

TEST(Debug, StopsAtTheFirstNan) {
  if (!runsKernels())
    GTEST_SKIP();
  const Kernel root("root", [](View<double> x) { x(global_id()) = sqrt(x(global_id())); });
  const Array x = upload({4, 1, -1, 9}, {4}), spoilt = upload({kNaN, 4}, {2});
  const DebugScope debug({.stop_at_nan = true});
  for (int call = 0; call < 2; ++call)
    EXPECT_THAT(errorOf([&] { eval(sum(cumulative_sum(log(x)) * 2)); }),
                AllOf(HasSubstr("the first NaN"), HasSubstr("log")));
  EXPECT_THAT(errorOf([&] { root(by_range(4), copy(x)); }),
              AllOf(HasSubstr("element 2 of 4 float64"), HasSubstr("kernel root")));
  root(by_range(1), spoilt(range(1, {})));
  EXPECT_HOLDS(spoilt, {kNaN, 2});
}

TEST(Transfers, AreCountedWithTheirLines) {
  const TransferScope outer;
  const std::vector<float> values(256, 1);
  const Array x = asarray(values);
  const TransferScope inner;
  for (int i = 0; i < 2; ++i)
    EXPECT_EQ(sum(x).item<float>(), 256);
  const std::string in = lineAfter(-4), out = lineAfter(-1);
  EXPECT_THAT(outer.summary(), AllOf(HasSubstr(in + ": 1 copy to the device, 1.0 KiB"),
                                     HasSubstr(out + ": 2 copies to the host, 8 B")));
  EXPECT_EQ(inner.transfers().size(), 2);
}

TEST(Transfers, CanBeForbidden) {
  const Array x = counting({4});
  {
    const NoTransferScope none;
    eval(x * 2);
    EXPECT_REFUSED(x.to_vector<double>(), "32 B to the host", "forbids");
  }
  EXPECT_HOLDS(x, {0, 1, 2, 3});
}

TEST(Transfers, CheckLengthsAndFollowViews) {
  const Array x = zeros({2, 3}), before = x + 1;
  std::vector<double> host{1, 2, 3};
  fusec::upload(x(1), host);
  fusec::upload(x(all, 0), std::span(host).last(2));
  EXPECT_HOLDS(x, {2, 0, 0, 3, 2, 3});
  EXPECT_HOLDS(before(1), {1, 1, 1});
  download(host, flip(x(0)));
  EXPECT_EQ(host, (Doubles{0, 0, 2}));
  EXPECT_REFUSED(fusec::upload(x, host), "6 elements", "host has 3");
  EXPECT_REFUSED(download(host, x), "6 elements");
  EXPECT_REFUSED(download(host, zeros({3}, kF32)), "float32");
}

TEST(Transfers, GoThroughPinnedMemoryWithoutWaiting) {
  const Pinned in(6, kF64), out(6, kF64);
  const Array x = empty({2, 3});
  const StreamScope scope{Stream(default_device())};
  for (const double value : {1, 2}) {
    std::ranges::fill(in.elements<double>(), value);
    in.elements<double>()[1] = 7;
    upload_async(x, in);
    download_async(out, transpose(x * 2));
    EXPECT_THAT(out.elements<double>().first(3), ::testing::ElementsAre(2 * value, 2 * value, 14));
  }
  EXPECT_REFUSED(upload_async(x(0), in), "3 elements", "host has 6");
  EXPECT_REFUSED(in.elements<float>(), "float64");
}

TEST(Transfers, AMirrorMovesOnlyWhenAsked) {
  std::vector<int> owned{1, 2, 3};
  const Mirror mirror(owned, {3});
  const Kernel twice("twice", [](View<int> x) { x(global_id()) *= 2; });
  twice(by_range(3), mirror);
  EXPECT_EQ(owned, (std::vector{1, 2, 3}));
  mirror.download();
  owned[0] = 10;
  EXPECT_HOLDS(mirror.array(), {2, 4, 6});
  mirror.upload();
  EXPECT_HOLDS(mirror.array(), {10, 4, 6});
  EXPECT_REFUSED(Mirror(owned, {2, 2}), "4 elements");
}

TEST(TimedRegion, GrowsWithItsWork) {
  const Array x = counting({1000});
  const TimedRegion region("work");
  const double before = region.seconds();
  eval(sort(x));
  EXPECT_GT(region.seconds(), before);
}

TEST(Explain, GivesTimesRegistersAndLifetimes) {
  if (!runsKernels())
    GTEST_SKIP();
  const auto step = jit([](const Array &x) { x.at() = sort(x * 2)(range({}, {}, -1)) + sort(-x); });
  const Array x = counting({300});
  const Explanation plain = step.explain(x), timed = step.explain(measured, x);
  EXPECT_THAT(plain.text,
              AllOf(ContainsRegex("time +[0-9.]+ .s modelled\n"),
                    ContainsRegex("t1 +2.3 KiB of float64, from step 1 to step [2-9]")));
  EXPECT_THAT(timed.text, ContainsRegex("modelled, [0-9.]+ .s measured"));
  EXPECT_THAT(explain(measured, x + 1).text, HasSubstr("s measured"));
  if (default_device().name() != "cpu")
    EXPECT_THAT(plain.text,
                ContainsRegex(onGpu() ? "registers [0-9]+" : "registers at most [0-9]+"));
  EXPECT_THAT(plain.dot, AllOf(HasSubstr("array0 -> step1"), HasSubstr("step1 -> array1"),
                               HasSubstr("argument 0")));
  EXPECT_HOLDS(x(299), {299});
}

} // namespace
} // namespace fusec::test
