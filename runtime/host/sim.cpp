// The simulated GPU. Blocks run one at a time in a shuffled order, and their threads are fibers
// that give way only at a barrier or a shuffle. Races are found from the order that barriers
// impose, not from the order in which threads happened to run, so one run finds them.
#include "runtime/host/sim.h"

#include "runtime/core/errors.h"
#include "runtime/host/fibers.h"
#include "runtime/host/shadow.h"

#include <cstring>
#include <deque>
#include <exception>
#include <numeric>
#include <random>

namespace fusec::rt {
namespace {

constexpr int kWarpSize = 32;

using Index3 = std::array<uint32_t, 3>;

uint64_t volume(const Index3 &size) { return uint64_t{size[0]} * size[1] * size[2]; }

Index3 unflatten(uint64_t position, const Index3 &size) {
  return {static_cast<uint32_t>(position % size[0]),
          static_cast<uint32_t>(position / size[0] % size[1]),
          static_cast<uint32_t>(position / size[0] / size[1])};
}

std::string formatIndex(const Index3 &index) {
  return fmt::format("({}, {}, {})", index[0], index[1], index[2]);
}

class Simulation;
thread_local Simulation *active = nullptr;

/// One launch. Its public functions, but for `run`, act for the thread that is running.
class Simulation {
public:
  Simulation(std::string_view kernel, HostEntry entry, const Launch &launch,
             std::span<const uint64_t> slots)
      : kernel_(kernel), launch_(launch), threads_(volume(launch.block)),
        arrivals_(threads_.size() / kWarpSize), shared_(launch.sharedBytes / sizeof(Line) + 1),
        windows_(slots.size() + 1), fibers_([entry, slots] { entry(slots.data()); }) {
    for (size_t thread = 0; thread < threads_.size(); ++thread)
      threads_[thread].id = unflatten(thread, launch.block);
    openWindows(slots);
  }

  void run() {
    // The seed is the launch's geometry, so that a failure repeats when its test is run alone.
    const uint64_t blocks = volume(launch_.grid);
    random_.seed(blocks * threads_.size());
    shuffleThreads();
    // A stride that shares no factor with the count visits each block once.
    uint64_t stride = random_() % blocks;
    while (std::gcd(stride, blocks) != 1)
      ++stride;
    uint64_t block = random_() % blocks;
    for (uint64_t done = 0; done < blocks; ++done, block = (block + stride) % blocks)
      runBlock(block);
  }

  [[nodiscard]] uint32_t id(int which) const {
    const Index3 *const sources[] = {&threads_[fibers_.running()].id, &blockId_, &launch_.block,
                                     &launch_.grid};
    return (*sources[which / 3])[which % 3];
  }

  void *shared() { return shared_.data(); }

  void barrier() {
    if (++atBarrier_ < threads_.size())
      return wait(Waiting::AtBarrier);
    atBarrier_ = 0;
    ++epoch_;
    for (const int thread : order_)
      if (thread != fibers_.running())
        fibers_.wake(thread);
  }

  int32_t shuffle(int32_t value, int32_t lane) {
    const int self = fibers_.running();
    threads_[self].sent = value;
    threads_[self].source = lane & (kWarpSize - 1);
    if (int &arrived = arrivals_[self / kWarpSize]; ++arrived < kWarpSize) {
      wait(Waiting::AtShuffle);
    } else {
      arrived = 0;
      const int first = self - self % kWarpSize;
      for (int thread = first; thread < first + kWarpSize; ++thread) {
        threads_[thread].received = threads_[first + threads_[thread].source].sent;
        if (thread != self)
          fibers_.wake(thread);
      }
    }
    return threads_[self].received;
  }

  void access(int32_t slot, uint64_t address, int32_t bytes, bool writes) {
    try {
      check({slot, address, bytes, writes});
      return;
    } catch (const std::exception &) {
      fault_ = std::current_exception();
    }
    fibers_.abandon();
  }

private:
  enum class Waiting : uint8_t { No, AtBarrier, AtShuffle };
  struct Thread {
    Index3 id{};
    Waiting waiting = Waiting::No;
    int32_t sent = 0;
    int32_t source = 0;
    int32_t received = 0;
  };

  /// What may be done through one slot. That of a slot that is no pointer is empty.
  struct Window {
    AddressRange range;
    bool writable = false;
    /// Null if the launch cannot write this memory through any slot.
    Shadow *shadow = nullptr;
  };

  struct Access {
    int32_t slot;
    uint64_t address;
    int32_t bytes;
    bool writes;
  };

  struct alignas(128) Line {
    std::byte bytes[128];
  };

  Window &windowOf(int64_t slot) { return windows_[slot - kSharedSlot]; }

  void openWindows(std::span<const uint64_t> slots) {
    const auto sharedBegin = reinterpret_cast<uint64_t>(shared());
    const AddressRange sharedRange{sharedBegin, sharedBegin + launch_.sharedBytes};
    windowOf(kSharedSlot) = {sharedRange, true, &shadows_.emplace_back(sharedRange)};
    for (const Region &region : regionsOf(launch_.arguments, slots)) {
      Shadow *shadow = region.written ? &shadows_.emplace_back(region.range) : nullptr;
      for (const size_t slot : region.slots) {
        const auto &pointer = std::get<Pointer>(launch_.arguments[slot]);
        windowOf(static_cast<int64_t>(slot)) = {bufferRange(pointer, slots[slot]), pointer.written,
                                                shadow};
      }
    }
  }

  /// The lanes of a warp stay together, so that a shuffle keeps few stacks in the cache.
  void shuffleThreads() {
    order_.resize(threads_.size());
    std::iota(order_.begin(), order_.end(), 0);
    for (size_t warp = 0; warp < arrivals_.size(); ++warp) {
      int *lanes = &order_[warp * kWarpSize];
      std::shuffle(lanes, lanes + kWarpSize, random_);
      if (const size_t other = random_() % (warp + 1); other != warp)
        std::swap_ranges(lanes, lanes + kWarpSize, &order_[other * kWarpSize]);
    }
  }

  void runBlock(uint64_t block) {
    blockId_ = unflatten(block, launch_.grid);
    blockStart_ = ++epoch_;
    std::memset(shared(), kPoison, launch_.sharedBytes);
    const auto firstWarp = static_cast<ptrdiff_t>(random_() % arrivals_.size());
    std::rotate(order_.begin(), order_.begin() + firstWarp * kWarpSize, order_.end());

    active = this;
    const size_t ended = fibers_.run(order_);
    active = nullptr;
    if (fault_)
      std::rethrow_exception(fault_);
    if (ended < threads_.size())
      reportDeadlock(ended);
  }

  void wait(Waiting where) {
    Thread &thread = threads_[fibers_.running()];
    thread.waiting = where;
    fibers_.suspend();
    thread.waiting = Waiting::No;
  }

  void check(const Access &access) {
    const auto [slot, address, bytes, writes] = access;
    if (slot < kSharedSlot || slot >= std::ssize(launch_.arguments))
      failThread(fmt::format("it uses slot {}, of {}", slot, launch_.arguments.size()));
    const Window &window = windowOf(slot);
    if (address < window.range.begin || address > window.range.end ||
        bytes > static_cast<int64_t>(window.range.end - address))
      failAccess(access, "is out of bounds");
    if (!std::has_single_bit(static_cast<unsigned>(bytes)) || bytes > Shadow::kPageBytes ||
        (address & (bytes - 1)) != 0)
      failAccess(access, "is misaligned");
    if (writes && !window.writable)
      failAccess(access, "goes through a read-only pointer");
    if (!window.shadow)
      return;
    const Stamp now{.epoch = epoch_, .thread = static_cast<uint64_t>(fibers_.running())};
    if (const std::optional<Race> race = window.shadow->access(
            address, bytes, writes, now, slot == kSharedSlot ? 0 : blockStart_))
      failRace(access, *race);
  }

  [[noreturn]] void fail(const Thread &thread, std::string_view what) const {
    deviceError("sim: kernel {}, block {}, thread {}: {}", kernel_, formatIndex(blockId_),
                formatIndex(thread.id), what);
  }

  [[noreturn]] void failThread(std::string_view what) const {
    fail(threads_[fibers_.running()], what);
  }

  [[noreturn]] void failAccess(const Access &access, std::string_view what) {
    const AddressRange &range = windowOf(access.slot).range;
    failThread(fmt::format(
        "a {} of {} bytes at offset {} of {} ({} bytes) {}", access.writes ? "write" : "read",
        access.bytes, static_cast<int64_t>(access.address - range.begin),
        access.slot == kSharedSlot ? "shared memory"
                                   : fmt::format("the buffer in slot {}", access.slot),
        range.bytes(), what));
  }

  [[noreturn]] void failRace(const Access &access, const Race &race) {
    std::string other = "another block";
    if (!race.otherBlock)
      other =
          (race.thread ? "thread " + formatIndex(threads_[*race.thread].id) : "another thread") +
          ", with no barrier between";
    failAccess(access, fmt::format("races with a {} by {}", race.wrote ? "write" : "read", other));
  }

  [[noreturn]] void reportDeadlock(size_t ended) const {
    // A stuck shuffle keeps its lanes from the barrier, so it is the likelier cause.
    const Thread &stuck = *std::ranges::max_element(threads_, {}, &Thread::waiting);
    fail(stuck, fmt::format("deadlock at a {} that not all reach: {} threads wait at a barrier, {} "
                            "wait at a shuffle, and {} have ended",
                            stuck.waiting == Waiting::AtShuffle ? "shuffle" : "barrier", atBarrier_,
                            threads_.size() - ended - atBarrier_, ended));
  }

  std::string_view kernel_;
  const Launch &launch_;
  std::vector<Thread> threads_;
  /// For each warp, the lanes that wait at a shuffle.
  std::vector<int> arrivals_;
  size_t atBarrier_ = 0;
  std::vector<Line> shared_;
  std::vector<Window> windows_;
  std::deque<Shadow> shadows_;

  std::minstd_rand random_;
  std::vector<int> order_;
  Index3 blockId_{};
  uint64_t epoch_ = 0;
  uint64_t blockStart_ = 0;
  Fibers fibers_;
  std::exception_ptr fault_;
};

int32_t simId(int32_t which) { return static_cast<int32_t>(active->id(which)); }
void *simShared() { return active->shared(); }
void simBarrier() { active->barrier(); }
int32_t simShuffle(int32_t value, int32_t lane) { return active->shuffle(value, lane); }
void simAccess(int32_t slot, void *address, int32_t bytes, int32_t writes) {
  active->access(slot, reinterpret_cast<uint64_t>(address), bytes, writes != 0);
}

} // namespace

std::span<const HostSymbol> simSymbols() {
  static const HostSymbol symbols[] = {{"fusec_sim_id", reinterpret_cast<void *>(simId)},
                                       {"fusec_sim_shared", reinterpret_cast<void *>(simShared)},
                                       {"fusec_sim_barrier", reinterpret_cast<void *>(simBarrier)},
                                       {"fusec_sim_shuffle", reinterpret_cast<void *>(simShuffle)},
                                       {"fusec_sim_access", reinterpret_cast<void *>(simAccess)}};
  return symbols;
}

void simulate(std::string_view kernel, HostEntry entry, const Launch &launch,
              std::span<const uint64_t> slots) {
  if (volume(launch.block) % kWarpSize != 0)
    deviceError("sim: kernel {}: a block of {} threads is not made of whole warps", kernel,
                volume(launch.block));
  Simulation(kernel, entry, launch, slots).run();
}

} // namespace fusec::rt
