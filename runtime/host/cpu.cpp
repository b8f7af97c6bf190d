// What this process may use of the processor, and launches on it.
#include "runtime/host/cpu.h"

#include "fusec/settings.h"
#include "runtime/device/backend.h"
#include "runtime/host/thread_pool.h"

#include <boost/container/small_vector.hpp>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace fusec::rt {
namespace {

constexpr double kBytesPerSecondPerCore = 1.0e10;
/// A few cores fill the memory's channels.
constexpr double kMaxBytesPerSecond = 1.0e11;
/// Each lane of a vector counts.
constexpr double kInstructionsPerSecondPerCore = 2.0e10;
constexpr int64_t kAssumedCacheBytes = 8 << 20;

/// Lowers `cores` to what a control group's quota pays for. A group with none has "max" or -1.
void applyQuota(int64_t &cores, std::istream &quotaFile, std::istream &periodFile) {
  int64_t quota = 0;
  int64_t period = 0;
  if (quotaFile >> quota && periodFile >> period && quota > 0 && period > 0)
    cores = std::min(cores, (quota + period - 1) / period);
}

int usableCores() {
  cpu_set_t allowed;
  int64_t cores = sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : sysconf(_SC_NPROCESSORS_ONLN);
  // In a container, the root of either version's tree is the container's own group.
  std::ifstream both("/sys/fs/cgroup/cpu.max");
  applyQuota(cores, both, both);
  std::ifstream quota("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
  std::ifstream period("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  applyQuota(cores, quota, period);
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

int64_t lastCacheBytes() {
  for (const int level : {_SC_LEVEL3_CACHE_SIZE, _SC_LEVEL2_CACHE_SIZE})
    if (const int64_t bytes = sysconf(level); bytes > 0)
      return bytes;
  return kAssumedCacheBytes;
}

/// The blocks of a launch, numbered along x first.
class Blocks final : public Task {
public:
  Blocks(HostEntry entry, const Launch &launch, std::span<const uint64_t> slots)
      : entry_(entry), width_(launch.grid[0]), height_(launch.grid[1]), slots_(slots) {}

  [[nodiscard]] uint64_t count() const { return width_ * height_; }

  void run(uint64_t begin, uint64_t end) const noexcept override {
    boost::container::small_vector<uint64_t, kInlineSlots> slots(slots_.size() + kCpuSlotCount);
    uint64_t *ids = std::ranges::copy(slots_, slots.data()).out;
    ids[kCpuGridY] = height_;
    for (uint64_t block = begin; block < end; ++block) {
      ids[kCpuBlockX] = block % width_;
      ids[kCpuBlockY] = block / width_;
      entry_(slots.data());
    }
  }

private:
  HostEntry entry_;
  uint64_t width_;
  uint64_t height_;
  std::span<const uint64_t> slots_;
};

} // namespace

Target cpuTarget() {
  const int cores = usableCores();
  return {.kind = TargetKind::Cpu,
          .arch = 0,
          .multiprocessors = cores,
          .threadsPerMultiprocessor = 1,
          .maxBlockThreads = 1,
          .sharedBytes = 0,
          .sharedBytesPerMultiprocessor = 0,
          .maxClusterBlocks = 1,
          .copiesTiles = false,
          .cacheBytes = lastCacheBytes(),
          .bytesPerSecond = std::min(cores * kBytesPerSecondPerCore, kMaxBytesPerSecond),
          .instructionsPerSecond = cores * kInstructionsPerSecondPerCore,
          .launchSeconds = 2.0e-6};
}

int threadsOf(int cores) {
  const int cap = settings().threads;
  return cap > 0 ? std::min(cap, cores) : cores;
}

void runOnCpu(HostEntry entry, const Launch &launch, std::span<const uint64_t> slots, int cores) {
  const Blocks blocks(entry, launch, slots);
  runInParallel(blocks, blocks.count(), threadsOf(cores));
}

} // namespace fusec::rt
