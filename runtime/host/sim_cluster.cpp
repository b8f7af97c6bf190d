// Runs the threads of a simulated cluster, and checks their accesses.
#include "runtime/host/sim_cluster.h"

#include "runtime/core/errors.h"

#include <numeric>

namespace fusec::rt {
namespace {

Index3 unflatten(uint64_t position, const Index3 &size) {
  return {static_cast<uint32_t>(position % size[0]),
          static_cast<uint32_t>(position / size[0] % size[1]),
          static_cast<uint32_t>(position / size[0] / size[1])};
}

} // namespace

Cluster::Cluster(Simulation &simulation, size_t seat)
    : simulation_(simulation), blockThreads_(volume(simulation.launch.block)),
      blocks_(simulation.launch.cluster), threads_(blocks_.size() * blockThreads_),
      warps_((threads_.size() + kWarpSize - 1) / kWarpSize), shared_(simulation.launch),
      fibers_([entry = simulation.entry, slots = simulation.slots.data()] { entry(slots); }) {
  for (size_t index = 0; index < threads_.size(); ++index) {
    Thread &thread = threads_[index];
    thread.stamp = {.seat = seat, .rank = index / blockThreads_, .thread = index % blockThreads_};
    thread.id = unflatten(index % blockThreads_, simulation.launch.block);
  }
  shuffleThreads();
}

/// The lanes of a warp stay together, so that a shuffle keeps few stacks in the cache.
void Cluster::shuffleThreads() {
  order_.resize(warps_.size() * kWarpSize);
  std::iota(order_.begin(), order_.end(), 0);
  for (size_t warp = 0; simulation_.checks && warp < warps_.size(); ++warp) {
    int *lanes = &order_[warp * kWarpSize];
    std::shuffle(lanes, lanes + kWarpSize, simulation_.random);
    if (const size_t other = simulation_.random() % (warp + 1); other != warp)
      std::swap_ranges(lanes, lanes + kWarpSize, &order_[other * kWarpSize]);
  }
  std::erase_if(order_, [&](int thread) { return thread >= std::ssize(threads_); });
}

void Cluster::start(uint64_t number) {
  mbarriers_.clear();
  orderAccesses(warps_, kClusterScope);
  for (Warp &warp : warps_)
    warp.history.clusterStart = simulation_.clock;
  for (size_t rank = 0; rank < blocks_.size(); ++rank)
    blocks_[rank].id = unflatten(number * blocks_.size() + rank, simulation_.launch.grid);
  firstStart_ = simulation_.startedBlocks;
  simulation_.startedBlocks += blocks_.size();
  if (simulation_.checks) {
    shared_.poison();
    const auto firstWarp = static_cast<ptrdiff_t>(simulation_.random() % warps_.size());
    std::rotate(order_.begin(), order_.begin() + firstWarp * kWarpSize, order_.end());
  }
  settle(fibers_.run(order_));
}

void Cluster::resume() {
  const auto over = std::ranges::partition(paused_, std::not_fn(&Pause::isOver));
  std::ranges::shuffle(over, simulation_.random);
  for (const Pause &pause : over)
    fibers_.wake(pause.thread);
  paused_.erase(over.begin(), over.end());
  settle(fibers_.resume());
}

/// Reports what is wrong, now that no thread can run.
void Cluster::settle(size_t ended) {
  if (fault_)
    std::rethrow_exception(fault_);
  if (!paused_.empty())
    return;
  checkNoneWaitsOnMbarrier();
  if (ended < threads_.size())
    failMeeting(ended);
  checkCopiesWereAwaited();
  if (remote_)
    failAccess(*remote_->thread, remote_->access,
               "has no cluster barrier after it, so that block may have exited");
}

/// Waits until `count` threads have come. The last goes on first, and alone gets true. Inlined,
/// since the processor mispredicts the return from each frame that is live across a switch.
[[gnu::always_inline]] inline bool Cluster::meet(Meeting &meeting, size_t count, Waiting where) {
  if (meeting.count + 1 == count) {
    for (int thread = meeting.first; meeting.count > 0; --meeting.count) {
      fibers_.wake(thread);
      thread = threads_[thread].next;
    }
    return true;
  }
  const int self = fibers_.running();
  (meeting.count++ == 0 ? meeting.first : threads_[meeting.last].next) = self;
  meeting.last = self;
  threads_[self].waiting = where;
  fibers_.suspend();
  threads_[self].waiting = Waiting::No;
  return false;
}

int32_t Cluster::shuffle(int32_t value, int32_t lane) {
  Thread &self = threads_[fibers_.running()];
  self.sent = value;
  self.source = lane & (kWarpSize - 1);
  const std::span<Thread> lanes = lanesOf(runningWarp());
  if (meet(warps_[runningWarp()].shuffle, lanes.size(), Waiting::AtShuffle))
    for (Thread &thread : lanes)
      thread.received = thread.source < std::ssize(lanes) ? lanes[thread.source].sent : -1;
  return self.received;
}

int32_t Cluster::ballot(bool vote) {
  Thread &self = threads_[fibers_.running()];
  self.sent = vote ? 1 << fibers_.running() % kWarpSize : 0;
  if (meet(warps_[runningWarp()].ballot, lanesOf(runningWarp()).size(), Waiting::AtBallot)) {
    int32_t votes = 0;
    for (const Thread &thread : lanesOf(runningWarp()))
      votes |= thread.sent;
    for (Thread &thread : lanesOf(runningWarp()))
      thread.received = votes;
  }
  return self.received;
}

void Cluster::orderAccesses(std::span<Warp> warps, Scope scope) {
  ++simulation_.clock;
  for (Warp &warp : warps)
    warp.history.meet(scope, simulation_.clock);
  mbarriers_.shareKnowledge((warps.data() - warps_.data()) * kWarpSize, warps.size() * kWarpSize);
}

void Cluster::warpBarrier() {
  Warp &warp = warps_[runningWarp()];
  if (meet(warp.barrier, lanesOf(runningWarp()).size(), Waiting::AtWarpBarrier))
    orderAccesses({&warp, 1}, kWarpScope);
}

void Cluster::barrier() {
  const size_t rank = running().stamp.rank, warps = warps_.size() / blocks_.size();
  if (meet(blocks_[rank].barrier, blockThreads_, Waiting::AtBarrier))
    orderAccesses({&warps_[rank * warps], warps}, kBlockScope);
}

void Cluster::clusterBarrier() {
  if (meet(clusterBarrier_, threads_.size(), Waiting::AtClusterBarrier)) {
    orderAccesses(warps_, kClusterScope);
    remote_.reset();
  }
}

void Cluster::reach(int32_t site) {
  Thread &self = threads_[fibers_.running()];
  self.site = site;
  self.stamp.site = site < Stamp::kSites ? site + 1 : 0;
}

void *Cluster::clusterShared(int32_t rank) {
  guarded([&] {
    if (rank < 0 || rank >= std::ssize(blocks_))
      fail(running(), fmt::format("it asks for rank {} of a cluster of {}", rank, blocks_.size()));
  });
  return shared_.start(rank);
}

// No barrier can open around a paused thread, so an access may be recorded before its pause.
void Cluster::access(const Access &access) {
  guarded([&] { check(access); });
  if (access.kind >= kSimAtomic)
    pause({fibers_.running(), access.kind == kSimAwait ? &access : nullptr});
}

void Cluster::pause(const Pause &pause) {
  // A thread that was woken with this one may clear the word again.
  do {
    guarded([&] { paused_.push_back(pause); });
    fibers_.suspend();
  } while (!pause.isOver());
}

void Cluster::check(const Access &access) {
  const Thread &thread = running();
  if (const auto slots = std::ssize(simulation_.slots);
      access.slot < kSharedSlot || access.slot >= slots)
    fail(thread, fmt::format("it uses slot {}, of {}", access.slot, slots));
  const Window &window = windowOf(access);
  if (const char *objection = window.objection(access))
    failAccess(thread, access, objection);
  if (!window.shadow)
    return;

  const History &history = warps_[runningWarp()].history;
  // Only between two cluster barriers is another block sure to be there.
  if (access.slot == kSharedSlot && &window != &shared_.window(thread.stamp.rank)) {
    if (history.lastMet[kClusterScope] == history.clusterStart)
      failAccess(thread, access,
                 "has no cluster barrier before it, so that block may not have started");
    remote_ = {&thread, access};
  }
  if (access.slot == kSharedSlot && !mbarriers_.all().empty())
    if (const std::optional<Phase> phase = mbarriers_.unawaitedPhase(
            {access.address, access.address + access.bytes}, fibers_.running()))
      failAccess(thread, access, describe(*phase));
  if (const std::optional<Race> race = record(*window.shadow, access))
    failAccess(thread, access, describe(*race));
}

std::optional<Race> Cluster::record(Shadow &shadow, const Access &access) {
  const History &history = warps_[runningWarp()].history;
  Stamp now = running().stamp;
  now.time = history.lastMet[kWarpScope];
  return shadow.access(access.address, access.bytes, access.kind, now, history);
}

} // namespace fusec::rt
