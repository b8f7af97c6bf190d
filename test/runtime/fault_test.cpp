// An index out of range, from the step that meets it to the wait that reports it.
#include "fusec/memory.h"
#include "fusec/program.h"
#include "test/runtime/fake_driver.h"

namespace fusec::test {
namespace {

using Faults = FakeCudaTest;

void raiseAt(uint64_t address) { *reinterpret_cast<rt::Fault *>(address) = {1, 12, 10}; }

void run(std::vector<rt::Step> steps, const Stream &stream) {
  const rt::Plan plan{.kind = rt::targetOf(stream.device()).kind,
                      .kernels = {kernelAt([](const uint64_t *slots) { raiseAt(slots[0]); })},
                      .steps = std::move(steps),
                      .arenaBytes = 8};
  Program(std::make_shared<rt::Plan>(plan)).run({}, {}, stream);
}

const rt::Step kLaunch{rt::Launch{.arguments = {rt::FaultRecord{}}}};
const rt::Step kHostCall{rt::HostCall{{rt::FaultRecord{}, rt::Pointer{{.bytes = 8}}},
                                      [](std::span<const uint64_t> slots) { raiseAt(slots[0]); }}};

testing::AssertionResult reports(const std::function<void()> &wait) {
  return fails(ErrorKind::Usage, wait, {"index 12 is out of range for an axis of 10 elements"});
}

TEST_F(Faults, EveryWaitReportsOnce) {
  for (const auto &[where, step] :
       {std::pair{Device("cpu"), kLaunch}, {Device("cpu"), kHostCall}, {device, kHostCall}}) {
    const Stream own(where);
    const Allocation memory(1, own);
    char byte = 0;
    const std::function<void()> waits[] = {[&] { where.synchronize(); }, [&] { own.synchronize(); },
                                           [&] { Event(own).synchronize(); },
                                           [&] { copy_to_host(&byte, memory.data(), 1, own); }};
    for (const auto &wait : waits) {
      run({step}, own);
      Device("reference").synchronize();
      EXPECT_TRUE(reports(wait));
      wait();
    }
  }
}

TEST_F(Faults, OnAGpuTheRecordIsMappedOnceAtFirstNeed) {
  run({{rt::Launch{.arguments = {rt::Immediate{}}}}}, stream);
  stream.synchronize();
  EXPECT_EQ(card().pinnedCalls, 0);
  run({kLaunch, kLaunch}, stream);
  stream.synchronize();
  EXPECT_EQ(card().pinnedCalls, 1);
  raiseAt(card().launchParameter - FakeCard::kMappingOffset);
  EXPECT_TRUE(reports([&] { stream.synchronize(); }));
}

TEST_F(Faults, TheRuntimesOwnWaitsNeitherReportNorLoseIt) {
  run({kHostCall, kLaunch, kHostCall, kLaunch}, stream);
  trim_memory(device);
  EXPECT_TRUE(reports([&] { device.synchronize(); }));
}

TEST_F(Faults, DebugModeReportsAtTheStepAndNotAgain) {
  set(&Settings::debug, true);
  EXPECT_TRUE(reports([&] { run({kHostCall, kLaunch}, stream); }));
  device.synchronize();
}

} // namespace
} // namespace fusec::test
