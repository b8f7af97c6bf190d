// The simulated GPU. Clusters run one at a time in a shuffled order, and their threads are fibers
// that give way only at a barrier or a shuffle. Without clusters, each block is a cluster of one.
// Races are found from the order that barriers impose, not from the order in which threads happened
// to run, so one run finds them.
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
      : kernel_(kernel), launch_(launch), blockThreads_(volume(launch.block)),
        blocks_(launch.cluster), threads_(blocks_.size() * blockThreads_),
        arrivals_(threads_.size() / kWarpSize), sharedLines_(launch.sharedBytes / sizeof(Line) + 1),
        shared_(new Line[sharedLines_ * (kSharedSpacing * (blocks_.size() - 1) + 1)]),
        windows_(slots.size()), fibers_([entry, slots] { entry(slots.data()); }) {
    for (size_t index = 0; index < threads_.size(); ++index) {
      Thread &thread = threads_[index];
      thread.block = &blocks_[index / blockThreads_];
      thread.stamp = {.rank = index / blockThreads_, .thread = index % blockThreads_};
      thread.id = unflatten(index % blockThreads_, launch.block);
    }
    // A fiber must not allocate where it cannot throw.
    for (Block &block : blocks_)
      block.atBarrier.reserve(blockThreads_);
    atClusterBarrier_.reserve(threads_.size());
    openWindows(slots);
  }

  void run() {
    // The seed is the launch's geometry, so that a failure repeats when its test is run alone.
    const uint64_t clusters = volume(launch_.grid) / blocks_.size();
    random_.seed(clusters * threads_.size());
    shuffleThreads();
    // A stride that shares no factor with the count visits each cluster once.
    uint64_t stride = random_() % clusters;
    while (std::gcd(stride, clusters) != 1)
      ++stride;
    uint64_t cluster = random_() % clusters;
    for (uint64_t done = 0; done < clusters; ++done, cluster = (cluster + stride) % clusters)
      runCluster(cluster);
  }

  [[nodiscard]] uint32_t id(int which) const {
    if (which < kBlockId)
      return running().id[which - kThreadId];
    if (which < kBlockSize)
      return running().block->id[which - kBlockId];
    return which < kGridSize ? launch_.block[which - kBlockSize] : launch_.grid[which - kGridSize];
  }

  void *shared() { return sharedOf(running().stamp.rank); }

  void *clusterShared(int32_t rank) {
    guarded([&] {
      if (rank < 0 || rank >= std::ssize(blocks_))
        fail(running(),
             fmt::format("it asks for rank {} of a cluster of {}", rank, blocks_.size()));
    });
    return sharedOf(rank);
  }

  void barrier() {
    Block &block = *running().block;
    if (meet(block.atBarrier, blockThreads_, Waiting::AtBarrier))
      block.epoch = ++lastEpoch_;
  }

  void clusterBarrier() {
    if (meet(atClusterBarrier_, threads_.size(), Waiting::AtClusterBarrier))
      startPhase();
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
    guarded([&] { check({slot, address, bytes, writes}); });
  }

private:
  /// A thread that is stuck at a later one keeps others from the earlier ones.
  enum class Waiting : uint8_t { No, AtClusterBarrier, AtBarrier, AtShuffle };
  struct Block;
  struct Thread {
    Block *block = nullptr;
    /// That of its accesses, but for the epoch.
    Stamp stamp;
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
    /// Null if the launch cannot write this memory through any slot, or may race on it.
    Shadow *shadow = nullptr;
  };

  struct Access {
    int32_t slot;
    uint64_t address;
    int32_t bytes;
    bool writes;
  };

  struct Block {
    Index3 id{};
    uint64_t epoch = 0;
    std::vector<int> atBarrier;
    Window shared;
  };

  struct RemoteAccess {
    const Thread *thread;
    Access access;
  };

  struct alignas(128) Line {
    std::byte bytes[128];
  };

  /// The blocks' shared memories start this many times their size apart, so that an access that
  /// overruns one does not land in the next.
  static constexpr size_t kSharedSpacing = 8;

  [[nodiscard]] const Thread &running() const { return threads_[fibers_.running()]; }

  [[nodiscard]] Line *sharedOf(size_t rank) const {
    return &shared_[rank * kSharedSpacing * sharedLines_];
  }

  /// The rank whose shared memory is nearest to `address`.
  [[nodiscard]] uint32_t ownerOf(uint64_t address) const {
    if (blocks_.size() == 1)
      return 0;
    const auto stride = static_cast<int64_t>(kSharedSpacing * sharedLines_ * sizeof(Line));
    const auto offset = static_cast<int64_t>(address + stride / 2 - blocks_[0].shared.range.begin);
    return std::clamp<int64_t>(offset / stride, 0, std::ssize(blocks_) - 1);
  }

  [[nodiscard]] const Window &windowOf(const Access &access) const {
    return access.slot == kSharedSlot ? blocks_[ownerOf(access.address)].shared
                                      : windows_[access.slot];
  }

  void openWindows(std::span<const uint64_t> slots) {
    for (size_t rank = 0; rank < blocks_.size(); ++rank) {
      const auto begin = reinterpret_cast<uint64_t>(sharedOf(rank));
      const AddressRange range{begin, begin + launch_.sharedBytes};
      blocks_[rank].shared = {range, true, &shadows_.emplace_back(range)};
    }
    for (size_t slot = 0; slot < slots.size(); ++slot)
      if (std::holds_alternative<FaultRecord>(launch_.arguments[slot]))
        windows_[slot] = {{slots[slot], slots[slot] + sizeof(Fault)}, true};
    for (const Region &region : regionsOf(launch_.arguments, slots)) {
      Shadow *shadow = region.written ? &shadows_.emplace_back(region.range) : nullptr;
      for (const size_t slot : region.slots) {
        const auto &pointer = std::get<Pointer>(launch_.arguments[slot]);
        windows_[slot] = {bufferRange(pointer, slots[slot]), pointer.written, shadow};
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

  void startPhase() {
    phaseStart_ = ++lastEpoch_;
    for (Block &block : blocks_)
      block.epoch = lastEpoch_;
    remoteInPhase_.reset();
  }

  void runCluster(uint64_t cluster) {
    startPhase();
    clusterStart_ = phaseStart_;
    for (size_t rank = 0; rank < blocks_.size(); ++rank) {
      blocks_[rank].id = unflatten(cluster * blocks_.size() + rank, launch_.grid);
      std::memset(sharedOf(rank), kPoison, launch_.sharedBytes);
    }
    const auto firstWarp = static_cast<ptrdiff_t>(random_() % arrivals_.size());
    std::rotate(order_.begin(), order_.begin() + firstWarp * kWarpSize, order_.end());

    active = this;
    const size_t ended = fibers_.run(order_);
    active = nullptr;
    if (fault_)
      std::rethrow_exception(fault_);
    if (ended < threads_.size())
      reportDeadlock(ended);
    if (remoteInPhase_)
      failAccess(*remoteInPhase_->thread, remoteInPhase_->access,
                 "has no cluster barrier after it, so that block may have exited");
  }

  /// Ends the launch if `checks` throws, since no exception can pass through a kernel.
  void guarded(const auto &checks) {
    try {
      checks();
      return;
    } catch (const std::exception &) {
      fault_ = std::current_exception();
    }
    fibers_.abandon();
  }

  /// Waits until `count` threads have come. The last goes on first, and alone gets true.
  bool meet(std::vector<int> &waiting, size_t count, Waiting where) {
    if (waiting.size() + 1 < count) {
      waiting.push_back(fibers_.running());
      wait(where);
      return false;
    }
    for (const int thread : waiting)
      fibers_.wake(thread);
    waiting.clear();
    return true;
  }

  void wait(Waiting where) {
    Thread &thread = threads_[fibers_.running()];
    thread.waiting = where;
    fibers_.suspend();
    thread.waiting = Waiting::No;
  }

  void check(const Access &access) {
    const auto [slot, address, bytes, writes] = access;
    const Thread &thread = running();
    if (slot < kSharedSlot || slot >= std::ssize(windows_))
      fail(thread, fmt::format("it uses slot {}, of {}", slot, windows_.size()));
    const Window &window = windowOf(access);
    if (address < window.range.begin || address > window.range.end ||
        bytes > static_cast<int64_t>(window.range.end - address))
      failAccess(thread, access, "is out of bounds");
    if (!std::has_single_bit(static_cast<unsigned>(bytes)) || bytes > Shadow::kPageBytes ||
        (address & (bytes - 1)) != 0)
      failAccess(thread, access, "is misaligned");
    if (writes && !window.writable)
      failAccess(thread, access, "goes through a read-only pointer");
    if (!window.shadow)
      return;
    const Block &block = *thread.block;
    if (slot == kSharedSlot && &window != &block.shared)
      noteRemote(access);
    Stamp now = thread.stamp;
    now.epoch = block.epoch;
    const History history{slot == kSharedSlot ? 0 : clusterStart_, phaseStart_};
    if (const std::optional<Race> race =
            window.shadow->access(address, bytes, writes, now, history))
      failRace(access, *race);
  }

  /// Only between two cluster barriers is another block sure to be there.
  void noteRemote(const Access &access) {
    if (phaseStart_ == clusterStart_)
      failAccess(running(), access,
                 "has no cluster barrier before it, so that block may not have started");
    remoteInPhase_ = {&running(), access};
  }

  [[noreturn]] void fail(const Thread &thread, std::string_view what) const {
    deviceError("sim: kernel {}, block {}, thread {}: {}", kernel_, formatIndex(thread.block->id),
                formatIndex(thread.id), what);
  }

  [[noreturn]] void failAccess(const Thread &thread, const Access &access,
                               std::string_view what) const {
    std::string memory = "shared memory";
    if (access.slot != kSharedSlot)
      memory = fmt::format("the buffer in slot {}", access.slot);
    else if (const uint32_t owner = ownerOf(access.address); owner != thread.stamp.rank)
      memory = "the shared memory of block " + formatIndex(blocks_[owner].id);
    const AddressRange &range = windowOf(access).range;
    fail(thread, fmt::format("a {} of {} bytes at offset {} of {} ({} bytes) {}",
                             access.writes ? "write" : "read", access.bytes,
                             static_cast<int64_t>(access.address - range.begin), memory,
                             range.bytes(), what));
  }

  [[noreturn]] void failRace(const Access &access, const Race &race) const {
    std::string other = "another block";
    if (!race.otherBlock)
      other =
          (race.thread ? "thread " + formatIndex(threads_[*race.thread].id) : "another thread") +
          ", with no barrier between";
    failAccess(running(), access,
               fmt::format("races with a {} by {}", race.wrote ? "write" : "read", other));
  }

  [[noreturn]] void reportDeadlock(size_t ended) const {
    const Thread &stuck = *std::ranges::max_element(threads_, {}, &Thread::waiting);
    const char *const places[] = {"", "cluster barrier", "barrier", "shuffle"};
    const auto atShuffle = std::ranges::count(threads_, Waiting::AtShuffle, &Thread::waiting);
    fail(stuck, fmt::format("deadlock at a {} that not all reach: {} threads wait at a barrier, {} "
                            "wait at a shuffle, and {} have ended",
                            places[static_cast<int>(stuck.waiting)],
                            threads_.size() - ended - atShuffle, atShuffle, ended));
  }

  std::string_view kernel_;
  const Launch &launch_;
  size_t blockThreads_;
  /// Those of the running cluster.
  std::vector<Block> blocks_;
  std::vector<Thread> threads_;
  /// For each warp, the lanes that wait at a shuffle.
  std::vector<int> arrivals_;
  std::vector<int> atClusterBarrier_;
  size_t sharedLines_;
  std::unique_ptr<Line[]> shared_;
  std::vector<Window> windows_;
  std::deque<Shadow> shadows_;

  std::minstd_rand random_;
  std::vector<int> order_;
  uint64_t lastEpoch_ = 0;
  uint64_t clusterStart_ = 0;
  uint64_t phaseStart_ = 0;
  /// The last access to another block's shared memory since the last cluster barrier.
  std::optional<RemoteAccess> remoteInPhase_;
  Fibers fibers_;
  std::exception_ptr fault_;
};

int32_t simId(int32_t which) { return static_cast<int32_t>(active->id(which)); }
void *simShared() { return active->shared(); }
void simBarrier() { active->barrier(); }
void simClusterBarrier() { active->clusterBarrier(); }
void *simClusterShared(int32_t rank) { return active->clusterShared(rank); }
int32_t simShuffle(int32_t value, int32_t lane) { return active->shuffle(value, lane); }
void simAccess(int32_t slot, void *address, int32_t bytes, int32_t writes) {
  active->access(slot, reinterpret_cast<uint64_t>(address), bytes, writes != 0);
}

} // namespace

std::span<const HostSymbol> simSymbols() {
  static const HostSymbol symbols[] = {
      {"fusec_sim_id", reinterpret_cast<void *>(simId)},
      {"fusec_sim_shared", reinterpret_cast<void *>(simShared)},
      {"fusec_sim_barrier", reinterpret_cast<void *>(simBarrier)},
      {"fusec_sim_shuffle", reinterpret_cast<void *>(simShuffle)},
      {"fusec_sim_cluster_barrier", reinterpret_cast<void *>(simClusterBarrier)},
      {"fusec_sim_cluster_shared", reinterpret_cast<void *>(simClusterShared)},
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
