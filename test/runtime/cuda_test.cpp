// The `cuda` device: on a fake driver everywhere, and on a real GPU where there is one.
#include "fusec/memory.h"
#include "fusec/program.h"
#include "runtime/cuda/cuda_backend.h"
#include "runtime/program/executable.h"
#include "test/runtime/add_plan.h"
#include "test/runtime/fake_driver.h"

#include <numeric>
#include <thread>

namespace fusec::test {
namespace {

using FakeCuda = FakeCudaTest;

/// Runs the plan on 0, 1, 2, ... and 7.
std::vector<int> run(const rt::Plan &plan, const Stream &stream) {
  std::vector<int> values(64);
  std::iota(values.begin(), values.end(), 0);
  const Allocation memory(256, stream);
  copy_to_device(memory.data(), values.data(), 256, stream);
  Program(std::make_shared<rt::Plan>(plan))
      .run({Program::View{memory.data(), DType::Int32, {64}}, 7}, {}, stream);
  copy_to_host(values.data(), memory.data(), 256, stream);
  return values;
}

TEST_F(FakeCuda, TheTargetComesFromTheCard) {
  EXPECT_EQ(backend->target().arch, 80);
  EXPECT_EQ(backend->target().sharedBytesPerMultiprocessor, 164 * 1024);
  EXPECT_NEAR(backend->target().bytesPerSecond, 0.9 * 1555e9, 1e9);
  EXPECT_EQ(device.info().model + " " + device.info().driver, "A100 12.4");
}

TEST_F(FakeCuda, ALaunchHasItsStreamParametersAndSharedMemory) {
  const Stream own(device);
  const StreamScope scope(own);
  const int64_t launches = stats().launches;
  run(addPlan(), current_stream(device));
  EXPECT_EQ(card().launchStream, own.handle());
  EXPECT_EQ(card().launchParameter, 7U);
  EXPECT_GE(card().functionAttributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES], 65536);
  EXPECT_EQ(card().launchConfig.numAttrs, 0U);
  EXPECT_EQ(stats().launches, launches + 1);
  std::thread([&] { EXPECT_EQ(current_stream(device).handle(), nullptr); }).join();
}

TEST_F(FakeCuda, ClustersNeedBothTheCardAndTheDriver) {
  const auto most = [](int arch, bool hasClusters, const rt::Driver &functions = driver()) {
    card().arch = arch;
    card().hasClusters = hasClusters;
    return rt::makeCudaBackend(functions, 0)->target().maxClusterBlocks;
  };
  EXPECT_EQ(most(80, false), 1);
  EXPECT_EQ(most(90, false), 1);
  EXPECT_EQ(most(90, true), 8);
  card().multiprocessors = 132;
  EXPECT_EQ(most(90, true), 16);
  EXPECT_EQ(most(100, true), 8);
  rt::Driver old = driver();
  old.launchKernelEx = nullptr;
  EXPECT_EQ(most(90, true, old), 1);
}

TEST_F(FakeCuda, ClustersAreLaunchedWithTheirSize) {
  card().arch = 90;
  card().multiprocessors = 132;
  card().hasClusters = true;
  const auto hopper = rt::makeCudaBackend(driver(), 0);
  const Stream own{Device(*hopper)};
  rt::Plan plan = addPlan();
  auto &launch = std::get<rt::Launch>(plan.steps[0].work);
  launch.grid = {32, 3, 1};
  for (const uint32_t size : {8, 16}) {
    launch.cluster = size;
    run(plan, own);
    const CUlaunchConfig &config = card().launchConfig;
    EXPECT_EQ((std::array{config.gridDimX, config.gridDimY, config.gridDimZ}), launch.grid);
    EXPECT_EQ((std::array{config.blockDimX, config.blockDimY, config.blockDimZ}), launch.block);
    EXPECT_EQ(config.sharedMemBytes, launch.sharedBytes);
    EXPECT_EQ(config.hStream, own.handle());
    EXPECT_EQ(card().launchParameter, 7U);
    EXPECT_EQ(card().launchAttribute.id, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
    EXPECT_EQ(card().launchAttribute.value.clusterDim.x, size);
    EXPECT_EQ(card().functionAttributes[CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED],
              size > 8);
  }
  trim_memory(own.device());
  EXPECT_TRUE(fails(ErrorKind::Usage, [&] { run(plan, stream); }, {"clusters of 16", "allows 1"}));
}

TEST_F(FakeCuda, WorksOnANewThreadAndKeepsTheCallersContext) {
  std::thread([&] { run(addPlan(), stream); }).join();
  std::thread([&] {
    auto *theirs = reinterpret_cast<CUcontext>(&device);
    driver().ctxSetCurrent(theirs);
    run(addPlan(), stream);
    CUcontext current = nullptr;
    driver().ctxGetCurrent(&current);
    EXPECT_EQ(current, theirs);
  }).join();
}

TEST_F(FakeCuda, OneProgramRunsOnEachCardInThatCardsContext) {
  const std::unique_ptr<rt::Backend> secondBackend = rt::makeCudaBackend(driver(), 1);
  const std::array cards{device, Device(*secondBackend)};
  const Program program(std::make_shared<rt::Plan>(addPlan()));
  for (const int ordinal : {0, 1, 0, 1}) {
    card().expectedCard = ordinal;
    const DeviceScope scope(cards[ordinal]);
    {
      const Allocation memory(256);
      program.run({Program::View{memory.data(), DType::Int32, {64}}, ordinal}, {});
    }
    trim_memory();
    EXPECT_EQ(card().launchParameter, uint64_t(ordinal));
    EXPECT_EQ(program.executable(cards[ordinal])->device().name(), default_device().name());
  }
  EXPECT_NE(&program.executable(cards[0])->kernel(0), &program.executable(cards[1])->kernel(0));
  const std::array<uint64_t, 2> slots{};
  const std::array<void *, 1> results{};
  EXPECT_THROW(program.executable(cards[1])->run(slots, results, stream), Error);
  card().expectedCard = 0;
}

TEST_F(FakeCuda, CubinsAreCachedForEachDriver) {
  const auto loadAfresh = [] {
    rt::makeCudaBackend(driver(), 0)->load(addPlan().kernels, std::array{rt::KernelNeeds{}});
  };
  loadAfresh();
  loadAfresh();
  EXPECT_EQ(card().assemblies, 1);
  card().driverVersion = 13000;
  loadAfresh();
  EXPECT_EQ(card().assemblies, 2);
}

TEST_F(FakeCuda, AssemblyErrorsCarryTheLogAndTheVersions) {
  const auto call = [&] { run(addPlan(), stream); };
  card().assemblyResult = CUDA_ERROR_INVALID_PTX;
  EXPECT_TRUE(fails(ErrorKind::Device, call, {"cuLinkAddData", "kernel add", "line 9: bad token"}));
  card().assemblyResult = CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  EXPECT_TRUE(fails(ErrorKind::Device, call, {"PTX 7.0", "CUDA 12.4", "Update"}));
}

TEST_F(FakeCuda, ALateFaultNamesTheLastKernelsAndSparesDestructors) {
  set(&Settings::debug, true);
  run(addPlan(), stream);
  const Allocation freedAfterTheFault(8, stream);
  card().waitResult = CUDA_ERROR_ILLEGAL_ADDRESS;
  EXPECT_TRUE(fails(ErrorKind::Device, [&] { stream.synchronize(); },
                    {"cuStreamSynchronize", "CUDA_ERROR_FAKE", "are add"}));
}

TEST_F(FakeCuda, AFailedLaunchNamesItsKernelAndTheNextWorks) {
  card().launchResult = CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  EXPECT_TRUE(fails(ErrorKind::Device, [&] { run(addPlan(), stream); },
                    {"cuda:0: cuLaunchKernel failed on kernel add"}));
  EXPECT_EQ(memory_usage(device).in_use, 0);
  card().launchResult = CUDA_SUCCESS;
  EXPECT_EQ(run(addPlan(), stream).back(), 63);
}

TEST_F(FakeCuda, AStreamIsUsedAgainSoThatItsHandleIsNeverAnothers) {
  void *first = Stream(device).handle();
  const Stream again(device), other(device);
  EXPECT_EQ(again.handle(), first);
  EXPECT_NE(other.handle(), first);
  EXPECT_EQ(card().liveStreams, 2);
  EXPECT_EQ(card().deviceWaits, 0);
}

TEST_F(FakeCuda, ABorrowedStreamWithAnEarlierOnesHandleWaitsForThatOnesWork) {
  char handle = 0;
  for (const int id : {1, 1, 2, 2}) {
    card().streamId = id;
    Stream::borrow(&handle, device);
    EXPECT_EQ(card().deviceWaits, id - 1);
  }
}

TEST_F(FakeCuda, WhatOutlivesAResetIsNotFreedAgainAndUseIsAnError) {
  std::optional<Allocation> memory(std::in_place, 256, stream);
  std::optional<Stream> own(std::in_place, device);
  const auto use = [&] { run(addPlan(), stream); };
  card().contextResult = CUDA_ERROR_CONTEXT_IS_DESTROYED;
  EXPECT_TRUE(fails(ErrorKind::Device, use, {"cuda:0 has been reset"}));
  // Another library starts the device again.
  card().contextResult = CUDA_SUCCESS;
  ++card().resets;
  EXPECT_TRUE(fails(ErrorKind::Device, use, {"cuda:0 has been reset"}));
  EXPECT_TRUE(fails(ErrorKind::Device, [&] { device.synchronize(); }, {"has been reset"}));
  memory.reset();
  own.reset();
  EXPECT_EQ(card().allocated, 256);
  card().resets = 0;
}

TEST_F(FakeCuda, ADriverThatHasShutDownSparesDestructors) {
  std::optional<Stream> own(std::in_place, device);
  card().contextResult = CUDA_ERROR_DEINITIALIZED;
  EXPECT_TRUE(fails(ErrorKind::Device, [&] { own->synchronize(); }, {"cuCtxGetId failed"}));
  own.reset();
  card().contextResult = CUDA_SUCCESS;
}

TEST_F(FakeCuda, ADriverThatCannotServeSaysWhy) {
  static CUresult started = CUDA_SUCCESS;
  static int cards = 0;
  auto start = [&](std::string_view lacking) {
    const std::map<std::string_view, void *> known = {
        {"cuInit", reinterpret_cast<void *>(+[](unsigned) { return started; })},
        {"cuGetErrorName", reinterpret_cast<void *>(driver().getErrorName)},
        {"cuGetErrorString", reinterpret_cast<void *>(driver().getErrorString)},
        {"cuDeviceGetCount", reinterpret_cast<void *>(+[](int *count) {
           *count = cards;
           return CUDA_SUCCESS;
         })}};
    return rt::startDriver([&](const char *symbol) {
      void *unused = reinterpret_cast<void *>(std::abort);
      return symbol == lacking ? nullptr : known.contains(symbol) ? known.at(symbol) : unused;
    });
  };
  EXPECT_EQ(start("").failure, "the NVIDIA driver sees no card");
  cards = 2;
  EXPECT_TRUE(start("").functions.hasGraphs());
  EXPECT_FALSE(start("cuGraphAddNode_v2").functions.hasGraphs());
  EXPECT_EQ(start("cuCtxGetId").deviceCount, 2);
  EXPECT_EQ(start("cuLinkComplete").deviceCount, 0);
  EXPECT_TRUE(start("cuLinkComplete").failure.starts_with("the NVIDIA driver is too old"));
  started = CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
  EXPECT_EQ(start("").failure, "cuInit failed: a fault (CUDA_ERROR_FAKE)");
}

TEST_F(FakeCuda, RefusesCodeForANewerCardAndThePerThreadStream) {
  rt::Plan plan = addPlan();
  plan.arch = 90;
  EXPECT_TRUE(fails(ErrorKind::Usage, [&] { run(plan, stream); }, {"sm_90", "sm_80"}));
  EXPECT_EQ(Stream::borrow(CU_STREAM_LEGACY, device), stream);
  EXPECT_TRUE(fails(ErrorKind::Usage, [&] { Stream::borrow(CU_STREAM_PER_THREAD, device); },
                    {"per-thread"}));
}

TEST_F(FakeCuda, AForkedChildGetsAnError) {
  EXPECT_TRUE(childSucceeds(startChild([&] {
    rt::watchForFork();
    return childSucceeds(startChild([&]() -> bool {
      return fails(ErrorKind::Device, [&] { run(addPlan(), stream); }, {"forked", "spawn"});
    }));
  })));
}

/// Writes one element through one slot, and reads it through another that overlaps.
rt::Plan stagedPlan() {
  rt::Plan plan = addPlan();
  plan.steps[0].work =
      rt::HostCall{{rt::Pointer{{rt::Space::Argument, 0, 8, 16}, 12, true},
                    rt::Pointer{{rt::Space::Argument, 0, 0, 256}, 0, false}, rt::ScalarArgument{1}},
                   [](std::span<const uint64_t> slots) {
                     auto *part = reinterpret_cast<int *>(slots[0]);
                     const auto *whole = reinterpret_cast<const int *>(slots[1]);
                     part[0] = whole[63] + static_cast<int>(slots[2]);
                     part[1] = whole[3];
                   }};
  return plan;
}

TEST_F(FakeCuda, HostCallsAreStagedWithTheirOverlap) {
  const std::vector<int> values = run(stagedPlan(), stream);
  EXPECT_EQ(std::vector(&values[1], &values[7]), (std::vector{1, 2, 70, 70, 5, 6}));
}

class Gpu : public RuntimeTest {
protected:
  void SetUp() override {
    if (gpu_count() == 0)
      GTEST_SKIP() << rt::whyNoGpu();
  }
};

TEST_F(Gpu, RunsPtxOnAnyThreadAndStream) {
  const Device gpu("cuda");
  EXPECT_EQ(run(addPlan(), current_stream(gpu))[63], 70);
  std::thread([&] { EXPECT_EQ(run(addPlan(), Stream(gpu))[0], 7); }).join();
  EXPECT_EQ(run(stagedPlan(), current_stream(gpu))[4], 70);
  // A second backend has loaded nothing, so it takes the cubin from the disk.
  const auto fresh = rt::makeCudaBackend(rt::systemDriver().functions, 0);
  EXPECT_EQ(run(addPlan(), current_stream(Device(*fresh)))[1], 8);
  trim_memory(Device(*fresh));
}

TEST_F(Gpu, EventsOrderAndTimeStreams) {
  const Device gpu("cuda");
  const Stream first(gpu);
  const Stream second(gpu);
  const std::vector<char> ones(64 << 20, 1);
  const Allocation from(std::ssize(ones), first);
  const Allocation to(std::ssize(ones), first);
  copy_to_device(from.data(), ones.data(), from.bytes(), first);
  const Event start(first);
  copy_on_device(to.data(), from.data(), from.bytes(), first);
  const Event copied(first);
  second.wait(copied);
  to.used_on(second);
  char last = 0;
  copy_to_host(&last, static_cast<char *>(to.data()) + to.bytes() - 1, 1, second);
  EXPECT_EQ(last, 1);
  EXPECT_GT(copied.seconds_since(start), 0);
}

/// The last block reports the size of its cluster as an index, and its rank as an extent.
constexpr const char *kClusterPtx = R"(.version 7.8
.target sm_90
.address_size 64
.visible .entry report(.param .u64 fault) {
  .reg .b32 %r<3>;
  .reg .b64 %rd<3>;
  .reg .pred %p;
  mov.u32 %r0, %ctaid.x;
  setp.ne.u32 %p, %r0, 31;
  @%p ret;
  ld.param.u64 %rd0, [fault];
  mov.u32 %r1, %cluster_nctarank;
  mov.u32 %r2, %cluster_ctarank;
  cvt.u64.u32 %rd1, %r1;
  cvt.u64.u32 %rd2, %r2;
  st.global.u64 [%rd0+8], %rd1;
  st.global.u64 [%rd0+16], %rd2;
  st.global.u64 [%rd0], 1;
  ret;
}
)";

TEST_F(Gpu, AClusterReportsThroughTheFaultRecord) {
  const Stream stream = current_stream(Device("cuda"));
  const uint32_t size = rt::targetOf(stream.device()).maxClusterBlocks;
  if (size == 1)
    GTEST_SKIP() << "this card has no clusters";
  const rt::Plan plan{
      .arch = 90,
      .kernels = {std::make_shared<rt::Kernel>(rt::Kernel{"report", kClusterPtx, kClusterPtx})},
      .steps = {
          {rt::Launch{.grid = {32, 1, 1}, .arguments = {rt::FaultRecord{}}, .cluster = size}}}};
  Program(std::make_shared<rt::Plan>(plan)).run({}, {}, stream);
  EXPECT_TRUE(fails(ErrorKind::Usage, [&] { stream.synchronize(); },
                    {"index " + std::to_string(size), "axis of " + std::to_string(size - 1)}));
  stream.synchronize();
}

TEST_F(Gpu, GoesOnAfterBadPtxAndOutOfMemory) {
  const Stream stream = current_stream(Device("cuda"));
  EXPECT_TRUE(fails(ErrorKind::Device, [&] { run(addPlan(kAddPtx + std::string("oops")), stream); },
                    {"kernel add", "oops"}));
  EXPECT_TRUE(fails(ErrorKind::Device, [&] { Allocation{int64_t{1} << 42, stream}; },
                    {"out of memory", "4.0 TiB"}));
  EXPECT_EQ(run(addPlan(), stream)[0], 7);
}

} // namespace
} // namespace fusec::test
