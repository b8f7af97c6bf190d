// A cluster of blocks on the simulated GPU. Its threads are fibers, which give way only where they
// meet, and at atomics, awaits and mbarriers.
#pragma once

#include "runtime/host/fibers.h"
#include "runtime/host/sim_mbarriers.h"
#include "runtime/host/sim_memory.h"

#include <exception>
#include <random>
#include <string>

namespace fusec::rt {

using Index3 = std::array<uint32_t, 3>;

inline uint64_t volume(const Index3 &size) { return uint64_t{size[0]} * size[1] * size[2]; }

struct SimulatedLaunch {
  std::string_view kernel;
  HostEntry entry;
  const Launch &launch;
  std::span<const uint64_t> slots;
  /// Whether the kernel announces its accesses.
  bool checks = true;
};

/// What the clusters of one launch have in common.
struct Simulation : SimulatedLaunch {
  GlobalMemory memory{launch, checks ? slots : std::span<const uint64_t>()};
  std::minstd_rand random;
  uint64_t clock = 0;
  uint32_t startedBlocks = 0;
};

/// A seat, in which one cluster of a launch runs after another. It is hidden so that the calls
/// at each access are direct, and can be inlined.
class [[gnu::visibility("hidden")]] Cluster {
public:
  Cluster(Simulation &simulation, size_t seat);

  /// Runs cluster `number` until each of its threads has ended, or has paused at an atomic or an
  /// await, or waits for one that has. Throws if a thread is at fault.
  void start(uint64_t number);
  /// Likewise, after waking the paused threads that can go on.
  void resume();
  [[nodiscard]] bool hasEnded() const { return paused_.empty(); }
  [[nodiscard]] bool canResume() const { return std::ranges::any_of(paused_, &Pause::isOver); }

  /// For a cluster that has not ended and cannot resume: the lowest address that it awaits.
  [[nodiscard]] uint64_t firstAwaited() const { return firstPause().awaited->address; }
  [[noreturn]] void failAwait(std::string_view what) const;

  // The rest are the functions of host_abi.h, and act for the thread that is running.

  [[nodiscard]] uint32_t id(int which) const {
    if (which < kBlockId)
      return running().id[which - kThreadId];
    if (which < kBlockSize)
      return blocks_[running().stamp.rank].id[which - kBlockId];
    if (which >= kStartOrder)
      return which == kStartOrder ? firstStart_ + running().stamp.rank : 0;
    const Launch &launch = simulation_.launch;
    return which < kGridSize ? launch.block[which - kBlockSize] : launch.grid[which - kGridSize];
  }
  [[nodiscard]] void *shared() const { return shared_.start(running().stamp.rank); }
  void *clusterShared(int32_t rank);
  void reach(int32_t site);
  int32_t shuffle(int32_t value, int32_t lane);
  int32_t ballot(bool vote);
  void warpBarrier();
  void barrier();
  void clusterBarrier();
  void access(const Access &access);
  void initMbarrier(uint64_t address, int32_t arrivals);
  void waitOnMbarrier(uint64_t address, int32_t parity);
  void copyTile(const TileCopy &copy);

private:
  /// A thread that is stuck at a later one keeps others from the earlier ones.
  enum class Waiting : uint8_t {
    No,
    AtClusterBarrier,
    AtBarrier,
    AtWarpBarrier,
    AtBallot,
    AtShuffle
  };

  struct Thread {
    /// That of its accesses, but for the time.
    Stamp stamp;
    Index3 id{};
    /// The last of the launch's that it has reached.
    int32_t site = -1;
    Waiting waiting = Waiting::No;
    /// The thread that came to its meeting after it.
    int next = 0;
    int32_t sent = 0;
    int32_t source = 0;
    int32_t received = 0;
  };

  /// The threads that wait at one place. They are linked through Thread::next, since a fiber must
  /// not allocate where it cannot throw.
  struct Meeting {
    size_t count = 0;
    int first = 0;
    int last = 0;
  };

  struct Warp {
    History history;
    Meeting shuffle, ballot, barrier;
  };

  struct Block {
    Index3 id{};
    Meeting barrier;
  };

  struct Pause {
    int thread;
    /// On that thread's stack. Null at an atomic.
    const Access *awaited;

    [[nodiscard]] bool isOver() const {
      return !awaited || *reinterpret_cast<const uint64_t *>(awaited->address) != 0;
    }
  };

  struct RemoteAccess {
    const Thread *thread;
    Access access;
  };

  [[nodiscard]] const Thread &running() const { return threads_[fibers_.running()]; }
  [[nodiscard]] size_t runningWarp() const { return fibers_.running() / size_t{kWarpSize}; }
  [[nodiscard]] std::span<Thread> lanesOf(size_t warp) {
    const std::span<Thread> rest = std::span(threads_).subspan(warp * kWarpSize);
    return rest.first(std::min<size_t>(rest.size(), kWarpSize));
  }
  [[nodiscard]] const Window &windowOf(const Access &access) const {
    return access.slot == kSharedSlot ? shared_.window(shared_.ownerOf(access.address))
                                      : simulation_.memory.windows()[access.slot];
  }
  [[nodiscard]] const Pause &firstPause() const;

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

  void shuffleThreads();
  void settle(size_t ended);
  bool meet(Meeting &meeting, size_t count, Waiting where);
  void orderAccesses(std::span<Warp> warps, Scope scope);
  void pause(const Pause &pause);
  void check(const Access &access);
  std::optional<Race> record(Shadow &shadow, const Access &access);

  void checkMbarrierAccess(uint64_t address, SimAccess kind);
  Mbarrier &mbarrierAt(uint64_t address);
  [[nodiscard]] const TensorMap &mapOf(const TileCopy &copy) const;
  void claimDestination(const TileCopy &copy);
  void fillDestination(const TileCopy &copy, const TensorMap &map);
  void arrive(Mbarrier &mbarrier);
  void checkNoneWaitsOnMbarrier() const;
  void checkCopiesWereAwaited() const;

  [[nodiscard]] std::string nameOfMbarrier(uint64_t address) const;
  /// What is wrong with an access that meets these.
  [[nodiscard]] std::string describe(const Race &race) const;
  [[nodiscard]] std::string describe(const Phase &unawaited) const;
  [[noreturn]] void fail(const Thread &thread, std::string_view what) const;
  [[noreturn]] void failAccess(const Thread &thread, const Access &access,
                               std::string_view what) const;
  [[noreturn]] void failCopy(const TileCopy &copy, std::string_view what) const;
  [[noreturn]] void failMeeting(size_t ended) const;

  Simulation &simulation_;
  size_t blockThreads_;
  uint32_t firstStart_ = 0;
  std::vector<Block> blocks_;
  std::vector<Thread> threads_;
  std::vector<Warp> warps_;
  Meeting clusterBarrier_;
  std::vector<Pause> paused_;
  SharedMemory shared_;
  Mbarriers mbarriers_{shared_, blocks_.size(), threads_.size()};
  /// The last access to another block's shared memory since the last cluster barrier.
  std::optional<RemoteAccess> remote_;
  std::vector<int> order_;
  Fibers fibers_;
  std::exception_ptr fault_;
};

} // namespace fusec::rt
