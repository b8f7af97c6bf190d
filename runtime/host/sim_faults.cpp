// Puts the faults of a simulated cluster into words.
#include "runtime/core/errors.h"
#include "runtime/device/faults.h"
#include "runtime/host/sim_cluster.h"

namespace fusec::rt {
namespace {

/// For each SimAccess.
constexpr const char *kAccessNames[] = {"a read", "a write", "an atomic", "an await"};

std::string formatIndex(const Index3 &index) {
  return fmt::format("({}, {}, {})", index[0], index[1], index[2]);
}

} // namespace

void Cluster::fail(const Thread &thread, std::string_view what) const {
  deviceError("{}{}: kernel {}, block {}, thread {}: {}", placeOf(simulation_.launch, thread.site),
              simulation_.checks ? "sim" : "cpu", simulation_.kernel,
              formatIndex(blocks_[thread.stamp.rank].id), formatIndex(thread.id), what);
}

void Cluster::failAccess(const Thread &thread, const Access &access, std::string_view what) const {
  std::string memory = "shared memory";
  if (thread.site >= 0 && thread.site < std::ssize(simulation_.launch.sites))
    memory = simulation_.launch.sites[thread.site].array;
  else if (access.slot != kSharedSlot)
    memory = fmt::format("the buffer in slot {}", access.slot);
  else if (const size_t owner = shared_.ownerOf(access.address); owner != thread.stamp.rank)
    memory = "the shared memory of block " + formatIndex(blocks_[owner].id);
  const AddressRange &range = windowOf(access).range;
  fail(thread,
       fmt::format("{} of {} bytes at offset {} of {} ({} bytes) {}", kAccessNames[access.kind],
                   access.bytes, static_cast<int64_t>(access.address - range.begin), memory,
                   range.bytes(), what));
}

void Cluster::failCopy(const TileCopy &copy, std::string_view what) const {
  const AddressRange &range = shared_.window(running().stamp.rank).range;
  fail(running(),
       fmt::format("a copy of {} bytes from slot {} to offset {} of shared memory ({} bytes) {}",
                   copy.destination.bytes(), copy.slot,
                   static_cast<int64_t>(copy.destination.begin - range.begin), range.bytes(),
                   what));
}

std::string Cluster::nameOfMbarrier(uint64_t address) const {
  return fmt::format("the mbarrier at offset {}",
                     address - shared_.window(shared_.ownerOf(address)).range.begin);
}

std::string Cluster::describe(const Phase &unawaited) const {
  return fmt::format("races with a tile copy: the thread has not waited for phase {} of {}",
                     unawaited.number, nameOfMbarrier(unawaited.mbarrier->address));
}

std::string Cluster::describe(const Race &race) const {
  std::string other = "another block";
  if (!race.otherBlock)
    other = (race.thread ? "thread " + formatIndex(threads_[*race.thread].id) : "another thread") +
            ", with no barrier between";
  std::string place = placeOf(simulation_.launch, race.site);
  if (!place.empty())
    place = " at " + place.substr(0, place.rfind(':'));
  return fmt::format("races with {}{} by {}", kAccessNames[race.kind], place, other);
}

void Cluster::failMeeting(size_t ended) const {
  const Thread &stuck = *std::ranges::max_element(threads_, {}, &Thread::waiting);
  const char *const places[] = {"",       "cluster barrier", "barrier", "warp barrier",
                                "ballot", "shuffle"};
  const auto forWarp = std::ranges::count_if(
      threads_, [](const Thread &thread) { return thread.waiting > Waiting::AtBarrier; });
  fail(stuck, fmt::format("deadlock at a {} that not all reach: {} threads wait at a barrier, {} "
                          "wait for their warp, and {} have ended",
                          places[static_cast<int>(stuck.waiting)],
                          threads_.size() - ended - forWarp, forWarp, ended));
}

const Cluster::Pause &Cluster::firstPause() const {
  return *std::ranges::min_element(paused_, {},
                                   [](const Pause &pause) { return pause.awaited->address; });
}

void Cluster::failAwait(std::string_view what) const {
  const Pause &pause = firstPause();
  failAccess(threads_[pause.thread], *pause.awaited, what);
}

} // namespace fusec::rt
