// Elements, shapes, settings and devices by name.
#include "fusec/device.h"
#include "runtime/core/dtypes.h"
#include "runtime/core/hash.h"
#include "runtime/core/log.h"
#include "runtime/core/shapes.h"
#include "runtime/device/backend.h"
#include "runtime/program/validate.h"
#include "test/runtime/support.h"

#include <cmath>
#include <thread>

namespace fusec::test {
namespace {

using Core = RuntimeTest;

/// Every finite value survives a round trip, and each midpoint between neighbours goes to the even
/// one, while the doubles on either side of it go to the nearer.
template <class T>
void checkRounding(uint16_t infinity) {
  for (uint16_t bits = 0; bits + 1 < infinity; ++bits) {
    const double low = T::from_bits(bits);
    const double middle = (low + T::from_bits(bits + 1)) / 2;
    ASSERT_EQ(T(low).bits(), bits);
    ASSERT_EQ(T(-low).bits(), bits | 0x8000);
    ASSERT_EQ(T(middle).bits(), bits + bits % 2);
    ASSERT_EQ(T(std::nextafter(middle, 0)).bits(), bits);
    ASSERT_EQ(T(std::nextafter(middle, INFINITY)).bits(), bits + 1);
  }
  EXPECT_EQ(T(1e300).bits(), infinity);
  EXPECT_EQ(T(1e-300).bits(), 0);
  EXPECT_EQ(float{T(-INFINITY)}, -INFINITY);
  EXPECT_TRUE(std::isnan(float{T(NAN)}));
}

TEST_F(Core, NarrowFloatsRoundOnceToNearestEven) {
  checkRounding<Float16>(0x7c00);
  checkRounding<BFloat16>(0x7f80);
  EXPECT_EQ(Float16(1).bits(), 0x3c00);
  EXPECT_EQ(BFloat16(1).bits(), 0x3f80);
  EXPECT_EQ(float{Float16::from_bits(1)}, 0x1p-24F);
  EXPECT_EQ(float{Float16(65519)}, 65504);
  EXPECT_EQ(float{Float16(65520)}, INFINITY);
  // A double cannot hold the last bit, and would make this a tie.
  EXPECT_EQ(float{BFloat16((int64_t{257} << 54) + 1)}, 258 * 0x1p54F);
  EXPECT_EQ(float{BFloat16(INT64_MIN)}, -0x1p63F);
  EXPECT_EQ(float{BFloat16(UINT64_MAX)}, 0x1p64F);
}

TEST_F(Core, EachDTypeHasItsTypeAndName) {
  for (const detail::DTypeRow &row : detail::kDTypes) {
    EXPECT_EQ(rt::dispatch(row.dtype, []<class T>(T) { return dtype_of<T>; }), row.dtype);
    EXPECT_EQ(rt::dtypeNamed(row.name), row.dtype);
  }
  EXPECT_FALSE(rt::dtypeNamed("float"));
}

TEST_F(Core, ScalarsWrapSaturateAndZeroExtend) {
  EXPECT_EQ(Scalar(int8_t{-1}).bits(), 0xffU);
  EXPECT_EQ(Scalar::from_bits(DType::Int16, ~uint64_t{0}).as<int64_t>(), -1);
  EXPECT_EQ(Scalar(300).as<uint8_t>(), 44);
  EXPECT_EQ(Scalar(-2.9).as<int>(), -2);
  EXPECT_EQ(Scalar(0x1p63).as<int64_t>(), INT64_MAX);
  EXPECT_EQ(Scalar(NAN).as<int>(), 0);
  EXPECT_TRUE(Scalar(0.5).as<bool>());
  EXPECT_EQ(Scalar(Float16(1.5)).astype(DType::BFloat16).bits(), 0x3fc0U);
}

TEST_F(Core, ShapesAreCheckedForOverflow) {
  EXPECT_EQ(rt::elementCount(Shape{}), 1);
  EXPECT_EQ(rt::elementCount(Shape{3, 0}), 0);
  const auto count = [](const Shape &shape) { return [=] { rt::elementCount(shape); }; };
  EXPECT_TRUE(fails(ErrorKind::Usage, count({2, -1}), {"(2, -1)", "negative"}));
  EXPECT_TRUE(fails(ErrorKind::Usage, count({0, 1LL << 40, 1LL << 40}), {"too many"}));
  EXPECT_TRUE(fails(ErrorKind::Usage, count(Shape(65, 1)), {"65 axes", "64"}));
  EXPECT_TRUE(fails(ErrorKind::Usage,
                    [] { rt::addressSpan(DType::Int8, Shape{3}, Strides{INT64_MAX}); },
                    {"beyond"}));
}

TEST_F(Core, LayoutsHaveSpansAndText) {
  EXPECT_EQ(rt::rowMajorStrides(Shape{2, 3, 4}), (Strides{12, 4, 1}));
  EXPECT_TRUE(rt::isRowMajor(Shape{2, 1, 4}, Strides{4, 99, 1}));
  EXPECT_FALSE(rt::isRowMajor(Shape{2, 4}, Strides{1, 2}));
  const rt::AddressSpan span = rt::addressSpan(DType::Float32, Shape{2, 3}, Strides{3, -1});
  EXPECT_EQ(span.begin, -8);
  EXPECT_EQ(span.end, 16);
  EXPECT_EQ(rt::formatShape(Shape{}) + rt::formatShape(Shape{3}) + rt::formatShape(Shape{3, 4}),
            "()(3,)(3, 4)");
  EXPECT_EQ(rt::formatBytes(3 << 19), "1.5 MiB");
}

TEST_F(Core, TheHashIsXxh3) { EXPECT_EQ(rt::hashHex(""), "99aa06d3014798d86001c324468d497f"); }

TEST_F(Core, TheLogFollowsItsSetting) {
  testing::internal::CaptureStderr();
  rt::logInfo("unseen");
  set(&Settings::log, "info");
  rt::logInfo("{} seen", 1);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "fusec: info: 1 seen\n");
  EXPECT_TRUE(fails(ErrorKind::Usage, [] { set(&Settings::log, "loud"); }, {"'loud'", "warning"}));
  EXPECT_EQ(settings().log, "info");
}

TEST_F(Core, TheLogCanGoToTheApplication) {
  std::vector<std::pair<LogLevel, std::string>> lines;
  testing::internal::CaptureStderr();
  set_log_sink([&](LogLevel level, std::string_view text) { lines.emplace_back(level, text); });
  rt::logInfo("unseen");
  rt::logWarning("{} seen", 1);
  set_log_sink([](auto...) { throw std::runtime_error("the sink is full"); });
  rt::logWarning("lost");
  set_log_sink({});
  rt::logWarning("back");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "fusec: warning: back\n");
  EXPECT_EQ(lines, decltype(lines)({{LogLevel::Warning, "1 seen"}}));
}

TEST_F(Core, EachArchitectureHasItsLimits) {
  // The architecture, KiB of shared memory a block, threads a multiprocessor and blocks a cluster.
  using Limits = std::array<int, 4>;
  for (const Limits &limits : {Limits{70, 96, 2048, 1},
                               {75, 64, 1024, 1},
                               {80, 163, 2048, 1},
                               {86, 99, 1536, 1},
                               {89, 99, 1536, 1},
                               {90, 227, 2048, 16},
                               {103, 227, 2048, 8},
                               {120, 99, 1536, 8},
                               {200, 99, 1536, 8}}) {
    const rt::Target target = rt::targetForArch(limits[0]);
    EXPECT_EQ((Limits{target.arch, target.sharedBytes / 1024, target.threadsPerMultiprocessor,
                      target.maxClusterBlocks}),
              limits);
    EXPECT_GE(target.sharedBytesPerMultiprocessor, target.sharedBytes);
  }
}

TEST_F(Core, AnArchitectureIsAPrefixAndANumber) {
  EXPECT_EQ(rt::parseArch("sm_90"), 90);
  EXPECT_EQ(rt::parseArch(rt::targetName(rt::TargetKind::Cuda, 120)), 120);
  for (const char *name : {"", "90", "sim", "sm_", "sm_90a", "sm_-90", "sm_99999999999"})
    EXPECT_EQ(rt::parseArch(name), std::nullopt) << name;
}

TEST_F(Core, DevicesHaveNames) {
  EXPECT_EQ(rt::targetOf(Device("sim-tiny")).maxBlockThreads, rt::tinySimTarget().maxBlockThreads);
  EXPECT_EQ(rt::targetOf(Device("reference")).kind, rt::TargetKind::Reference);
  for (const Device device : devices())
    EXPECT_EQ(Device(device.name()), device);
  for (const char *name : {"gpu", "cuda:", "cuda:-1", "cuda:1x", ""})
    EXPECT_TRUE(fails(ErrorKind::Usage, [&] { Device{name}; }, {"no device named", "sim-tiny"}));
  EXPECT_TRUE(fails(ErrorKind::Device, [] { Device{"cuda:999"}; }, {"there is no"}));
}

TEST_F(Core, AScopeOverridesTheDefaultOnItsThreadAlone) {
  set_default_device(Device("reference"));
  {
    const DeviceScope scope(Device("sim-tiny"));
    EXPECT_EQ(default_device().name(), "sim-tiny");
    std::thread([] { EXPECT_EQ(default_device().name(), "reference"); }).join();
  }
  EXPECT_EQ(default_device().name(), "reference");
}

TEST_F(Core, WithNoGpuTheDefaultIsCpu) {
  if (gpu_count() > 0)
    GTEST_SKIP() << "there is a GPU";
  EXPECT_EQ(default_device().name(), "cpu");
  EXPECT_TRUE(fails(ErrorKind::Device, [] { Device{"cuda"}; }, {"no GPU", "sim"}));
  set(&Settings::device, "cuda");
  EXPECT_TRUE(fails(ErrorKind::Device, [] { default_device(); }, {"no GPU"}));
}

TEST_F(Core, HostEventsTellTheTime) {
  const Stream stream(Device("sim"));
  const Event start(stream);
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  EXPECT_GE(Event(stream).seconds_since(start), 0.005);
}

} // namespace
} // namespace fusec::test
