// The simulated GPU. Clusters start in a shuffled order; without clusters, each block is a cluster
// of one. A cluster keeps the processor until it ends or pauses at atomics. Each pause adds a seat,
// up to a few, and the next to run is drawn from all the seats. So blocks that wait for one another
// really wait, while a kernel without atomics needs the memory of one cluster only.
#include "runtime/host/sim.h"

#include "runtime/core/errors.h"
#include "runtime/host/print.h"
#include "runtime/host/sim_cluster.h"
#include "runtime/host/thread_pool.h"

#include <atomic>
#include <numeric>
#include <utility>

namespace fusec::rt {
namespace {

thread_local Cluster *active = nullptr;

class Scheduler {
public:
  explicit Scheduler(Simulation &simulation)
      : simulation_(simulation),
        clusters_(volume(simulation.launch.grid) / simulation.launch.cluster),
        unstarted_(clusters_) {
    // The seed is the launch's geometry, so that a failure repeats when its test is run alone.
    simulation.random.seed(volume(simulation.launch.grid) * volume(simulation.launch.block));
    // A stride that shares no factor with the count visits each cluster once.
    stride_ = simulation.random() % clusters_;
    while (std::gcd(stride_, clusters_) != 1)
      ++stride_;
    next_ = simulation.random() % clusters_;
  }

  void run() {
    addSeat();
    while (Cluster *cluster = draw()) {
      active = cluster;
      if (cluster->hasEnded())
        cluster->start(takeNumber());
      else
        cluster->resume();
      if (!cluster->hasEnded() && unstarted_ > 0 && seats_.size() < kSeats)
        addSeat();
    }
    reportDeadlock();
  }

private:
  void addSeat() { seats_.push_back(std::make_unique<Cluster>(simulation_, seats_.size())); }

  uint64_t takeNumber() {
    --unstarted_;
    return std::exchange(next_, (next_ + stride_) % clusters_);
  }

  /// A seat that has something to run, if any has.
  Cluster *draw() {
    const size_t first = simulation_.random();
    for (size_t tried = 0; tried < seats_.size(); ++tried) {
      Cluster &cluster = *seats_[(first + tried) % seats_.size()];
      if (cluster.hasEnded() ? unstarted_ > 0 : cluster.canResume())
        return &cluster;
    }
    return nullptr;
  }

  /// In a chain of waits, the first word is the likeliest to be the one that was forgotten.
  void reportDeadlock() {
    std::erase_if(seats_, [](const auto &cluster) { return cluster->hasEnded(); });
    if (seats_.empty())
      return;
    const Cluster &first = **std::ranges::min_element(seats_, {}, &Cluster::firstAwaited);
    const uint64_t blocks = simulation_.launch.cluster;
    first.failAwait(fmt::format("is a deadlock: the word stays zero, {} blocks wait, {} have "
                                "ended, and {} cannot start until another ends",
                                seats_.size() * blocks,
                                (clusters_ - unstarted_ - seats_.size()) * blocks,
                                unstarted_ * blocks));
  }

  Simulation &simulation_;
  std::vector<std::unique_ptr<Cluster>> seats_;
  uint64_t clusters_;
  uint64_t unstarted_;
  uint64_t next_;
  uint64_t stride_;
};

class UncheckedBlocks final : public Task {
public:
  explicit UncheckedBlocks(const SimulatedLaunch &launch) : launch_(launch) {}

  void run(uint64_t begin, uint64_t end) const noexcept override {
    try {
      Simulation simulation{launch_};
      Cluster cluster(simulation, 0);
      active = &cluster;
      for (uint64_t block = begin; block < end && !failed_; ++block)
        cluster.start(block);
    } catch (...) {
      if (!failed_.exchange(true))
        failure_ = std::current_exception();
    }
    active = nullptr;
  }

  void rethrow() const {
    if (failure_)
      std::rethrow_exception(failure_);
  }

private:
  SimulatedLaunch launch_;
  mutable std::atomic<bool> failed_ = false;
  mutable std::exception_ptr failure_;
};

int32_t simId(int32_t which) { return static_cast<int32_t>(active->id(which)); }
void *simShared() { return active->shared(); }
void simSite(int32_t site) { active->reach(site); }
void simBarrier() { active->barrier(); }
int32_t simShuffle(int32_t value, int32_t lane) { return active->shuffle(value, lane); }
int32_t simBallot(int32_t vote) { return active->ballot(vote != 0); }
void simWarpBarrier() { active->warpBarrier(); }
void simClusterBarrier() { active->clusterBarrier(); }
void *simClusterShared(int32_t rank) { return active->clusterShared(rank); }
void simAccess(int32_t slot, void *address, int32_t bytes, int32_t kind) {
  active->access({slot, reinterpret_cast<uint64_t>(address), bytes, static_cast<SimAccess>(kind)});
}
void simMbarrierInit(void *mbarrier, int32_t arrivals) {
  active->initMbarrier(reinterpret_cast<uint64_t>(mbarrier), arrivals);
}
void simMbarrierWait(void *mbarrier, int32_t parity) {
  active->waitOnMbarrier(reinterpret_cast<uint64_t>(mbarrier), parity);
}
void simCopyTile(int32_t slot, const int32_t *coordinates, int32_t rank, void *destination,
                 void *mbarrier, int32_t bytes) {
  const auto begin = reinterpret_cast<uint64_t>(destination);
  active->copyTile({.slot = slot,
                    .coordinates = std::span(coordinates, rank),
                    .destination = {begin, begin + bytes},
                    .mbarrier = reinterpret_cast<uint64_t>(mbarrier)});
}

} // namespace

std::span<const HostSymbol> simSymbols() {
  static const HostSymbol symbols[] = {
      {"fusec_sim_id", reinterpret_cast<void *>(simId)},
      {"fusec_sim_shared", reinterpret_cast<void *>(simShared)},
      {"fusec_print", reinterpret_cast<void *>(printForKernel)},
      {"fusec_sim_site", reinterpret_cast<void *>(simSite)},
      {"fusec_sim_barrier", reinterpret_cast<void *>(simBarrier)},
      {"fusec_sim_shuffle", reinterpret_cast<void *>(simShuffle)},
      {"fusec_sim_ballot", reinterpret_cast<void *>(simBallot)},
      {"fusec_sim_warp_barrier", reinterpret_cast<void *>(simWarpBarrier)},
      {"fusec_sim_cluster_barrier", reinterpret_cast<void *>(simClusterBarrier)},
      {"fusec_sim_cluster_shared", reinterpret_cast<void *>(simClusterShared)},
      {"fusec_sim_access", reinterpret_cast<void *>(simAccess)},
      {"fusec_sim_mbarrier_init", reinterpret_cast<void *>(simMbarrierInit)},
      {"fusec_sim_mbarrier_wait", reinterpret_cast<void *>(simMbarrierWait)},
      {"fusec_sim_copy_tile", reinterpret_cast<void *>(simCopyTile)}};
  return symbols;
}

void simulate(std::string_view kernel, HostEntry entry, const Launch &launch,
              std::span<const uint64_t> slots) {
  if (launch.cluster > 1 && volume(launch.block) % kWarpSize != 0)
    deviceError("sim: kernel {}: a block of {} threads in a cluster is not made of whole warps",
                kernel, volume(launch.block));
  Simulation simulation{{kernel, entry, launch, slots}};
  Scheduler(simulation).run();
}

void runUnchecked(std::string_view kernel, HostEntry entry, const Launch &launch,
                  std::span<const uint64_t> slots, int threads) {
  const UncheckedBlocks blocks({kernel, entry, launch, slots, /*checks=*/false});
  runInParallel(blocks, volume(launch.grid), threads);
  blocks.rethrow();
}

} // namespace fusec::rt
