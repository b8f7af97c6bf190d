// The `cpu` device, on kernels written in C++, and its pool of threads.
#include "fusec/memory.h"
#include "fusec/program.h"
#include "runtime/device/backend.h"
#include "runtime/host/thread_pool.h"
#include "test/runtime/support.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <latch>
#include <set>
#include <sstream>
#include <thread>

namespace fusec::test {
namespace {

using Cpu = RuntimeTest;
using Slots = const uint64_t *;

/// Slot 0 points to an int64 for each block, and slot 1 is the width of the grid.
rt::Plan planOf(rt::HostEntry entry, uint32_t width, uint32_t height = 1) {
  const int64_t blocks = int64_t{width} * height;
  const rt::Pointer out{{rt::Space::Result, 0, 0, 8 * blocks}, 0, true};
  return {.name = "main",
          .kind = rt::TargetKind::Cpu,
          .results = {{DType::Int64, {blocks}}},
          .kernels = {kernelAt(entry)},
          .steps = {
              {rt::Launch{.grid = {width, height, 1}, .arguments = {out, rt::Immediate{width}}}}}};
}

std::vector<int64_t> run(const rt::Plan &plan) {
  const Shape &shape = plan.results[0].shape;
  std::vector<int64_t> out(shape[0]);
  Program::from_bytes(Program(std::make_shared<rt::Plan>(plan)).to_bytes())
      .run({}, {{out.data(), DType::Int64, shape}}, Stream(Device("cpu")));
  return out;
}

uint64_t id(Slots s, rt::CpuSlot which) { return s[2 + which]; }
int64_t &cell(Slots s) {
  return reinterpret_cast<int64_t *>(s[0])[id(s, rt::kCpuBlockY) * s[1] + id(s, rt::kCpuBlockX)];
}

void noteThread(Slots s) {
  cell(s) = gettid();
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void inParallel(uint64_t count, int threads, const std::function<void(uint64_t)> &body) {
  struct Each final : rt::Task {
    const std::function<void(uint64_t)> *body = nullptr;
    void run(uint64_t begin, uint64_t end) const noexcept override {
      while (begin < end)
        (*body)(begin++);
    }
  } task;
  task.body = &body;
  rt::runInParallel(task, count, threads);
}

/// Returns only if that many threads take part at once.
void rendezvous(int threads, const std::function<void()> &then = [] {}) {
  std::latch all(threads);
  inParallel(threads, threads, [&](uint64_t) {
    all.arrive_and_wait();
    then();
  });
}

[[gnu::noinline]] void fillStack() {
  volatile char frame[rt::kCpuStackBytes];
  for (size_t at = sizeof frame; at > 0; at -= 1024)
    frame[at - 1] = 1;
}

TEST_F(Cpu, TheTargetIsThisMachine) {
  const rt::Target &target = rt::targetOf(Device("cpu"));
  cpu_set_t allowed;
  ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
  EXPECT_GE(target.multiprocessors, 1);
  EXPECT_LE(target.multiprocessors, CPU_COUNT(&allowed));
  EXPECT_EQ(Device("cpu").info().multiprocessors, target.multiprocessors);
  EXPECT_GT(target.cacheBytes, 0);
}

TEST_F(Cpu, EachBlockRunsOnceWithItsIds) {
  for (const auto &[width, height] : {std::pair{1, 1}, {2, 1}, {7, 5}, {100003, 1}, {2, 70000}}) {
    const auto out = run(planOf([](Slots s) { cell(s) += id(s, rt::kCpuGridY); }, width, height));
    EXPECT_EQ(std::ranges::count(out, height), width * height);
  }
}

TEST_F(Cpu, RefusesWhatOnlyAGpuHas) {
  const auto refused = [](void (*spoil)(rt::Launch &), std::string_view cause) {
    rt::Plan plan = planOf(noteThread, 2);
    spoil(std::get<rt::Launch>(plan.steps[0].work));
    return fails(ErrorKind::Usage, [&] { run(plan); }, {cause});
  };
  EXPECT_TRUE(refused([](auto &launch) { launch.grid[2] = 2; }, "along z, which no CPU"));
  EXPECT_TRUE(refused([](auto &launch) { launch.block[0] = 32; }, "cpu allows 1 and 0"));
  EXPECT_TRUE(refused([](auto &launch) { launch.cluster = 2; }, "clusters of 2 blocks, but cpu"));
}

TEST_F(Cpu, TheSettingCapsTheThreads) {
  EXPECT_EQ(run(planOf(noteThread, 1))[0], gettid());
  const bool severalCores = Device("cpu").info().multiprocessors > 1;
  EXPECT_EQ(std::ranges::count(run(planOf(noteThread, 200)), gettid()) < 200, severalCores);
  set(&Settings::threads, 1);
  EXPECT_EQ(std::ranges::count(run(planOf(noteThread, 20)), gettid()), 20);
  EXPECT_TRUE(
      fails(ErrorKind::Usage, [] { set(&Settings::threads, -1); }, {"FUSEC_THREADS", "-1"}));
}

TEST_F(Cpu, SleepingWorkersWakeAndNoMoreThanAreWantedTakePart) {
  rendezvous(8);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  rendezvous(8);
  std::vector<pid_t> ran(48);
  inParallel(ran.size(), 3, [&](uint64_t at) {
    ran[at] = gettid();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
  EXPECT_LE(std::set(ran.begin(), ran.end()).size(), 3U);
}

TEST_F(Cpu, TheCallerWaitsForASlowWorker) {
  std::atomic<int> done;
  rendezvous(2, [&, caller = gettid()] {
    if (gettid() != caller)
      std::this_thread::sleep_for(std::chrono::milliseconds(30));
    ++done;
  });
  EXPECT_EQ(done, 2);
}

TEST_F(Cpu, SeveralThreadsLaunchAtOnce) {
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 4; ++caller)
    callers.emplace_back([] {
      for (int round = 0; round < 2000; ++round) {
        std::vector<int> visits(round % 150);
        inParallel(visits.size(), 1 + round % 5, [&](uint64_t at) { ++visits[at]; });
        ASSERT_EQ(std::ranges::count(visits, 1), std::ssize(visits));
      }
    });
}

TEST_F(Cpu, AChildForkedDuringALaunchMakesItsOwnPoolAndExits) {
  std::latch inside(2);
  std::latch forked(1);
  const std::jthread other([&] {
    rendezvous(2, [&] {
      inside.count_down();
      forked.wait();
    });
  });
  inside.wait();
  std::fflush(nullptr);
  const int child = startChild([]() -> bool {
    rendezvous(4);
    std::exit(0);
  });
  forked.count_down();
  EXPECT_TRUE(childSucceeds(child));
}

TEST_F(Cpu, KernelsHaveTheirStackOnEveryThread) {
  EXPECT_TRUE(childSucceeds(startChild([] {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, size_t{256} * 1024);
    pthread_t thread;
    const auto body = [](void *) -> void * {
      rendezvous(1, fillStack);
      rendezvous(3, fillStack);
      return nullptr;
    };
    return pthread_create(&thread, &small, body, nullptr) == 0 &&
           pthread_join(thread, nullptr) == 0;
  })));
}

TEST_F(Cpu, MemoryIsPooledAndNotPoisoned) {
  const Stream stream(Device("cpu"));
  *static_cast<int *>(Allocation(8 << 20, stream).data()) = 42;
  EXPECT_EQ(*static_cast<int *>(Allocation(8 << 20, stream).data()), 42);
}

TEST_F(Cpu, LargeBlocksAreAdvisedAsHugePages) {
  if (!std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled"))
    GTEST_SKIP() << "this system has no transparent huge pages";
  const Allocation memory(8 << 20, Stream(Device("cpu")));
  const auto address = reinterpret_cast<uintptr_t>(memory.data());
  EXPECT_EQ(address % (2 << 20), 0U);
  std::ifstream mappings("/proc/self/smaps");
  std::string flags;
  bool ours = false;
  for (std::string line; std::getline(mappings, line);) {
    std::istringstream range(line);
    uintptr_t begin = 0, end = 0;
    if (range >> std::hex >> begin && range.get() == '-' && range >> end)
      ours = begin <= address && address < end;
    else if (ours && line.starts_with("VmFlags"))
      flags = line;
  }
  EXPECT_NE(flags.find(" hg"), std::string::npos) << flags;
}

} // namespace
} // namespace fusec::test
