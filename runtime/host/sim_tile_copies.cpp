// The tile copies of a simulated cluster, and the waits for them.
//
// To the shadow, initialising an mbarrier is a write and using it is a read, so a barrier must come
// between. A copy is a write by the thread that issues it, which the shadow checks and then
// forgets: later accesses are ordered by the copy's phase instead.
#include "runtime/core/errors.h"
#include "runtime/core/shapes.h"
#include "runtime/host/sim_cluster.h"

#include <cstring>

namespace fusec::rt {
namespace {

/// Elements from the array's first to the one at a row-major position in the box whose corner is at
/// `coordinates`. Nothing if that is outside the array.
std::optional<int64_t> offsetInArray(const TensorMap &map, std::span<const int32_t> coordinates,
                                     int64_t position) {
  int64_t offset = 0;
  for (size_t axis = map.box.size(); axis-- > 0; position /= map.box[axis]) {
    const int64_t index = coordinates[axis] + position % map.box[axis];
    if (index < 0 || index >= map.shape[axis])
      return std::nullopt;
    offset += index * map.strides[axis];
  }
  return offset;
}

} // namespace

void Cluster::initMbarrier(uint64_t address, int32_t arrivals) {
  guarded([&] {
    checkMbarrierAccess(address, kSimWrite);
    mbarriers_.initialise(address, arrivals);
  });
}

void Cluster::copyTile(const TileCopy &copy) {
  guarded([&] {
    const TensorMap &map = mapOf(copy);
    Mbarrier &mbarrier = mbarrierAt(copy.mbarrier);
    claimDestination(copy);
    fillDestination(copy, map);
    mbarriers_.guard(copy.destination, mbarrier);
    arrive(mbarrier);
  });
}

void Cluster::waitOnMbarrier(uint64_t address, int32_t parity) {
  const int self = fibers_.running();
  Mbarrier *mbarrier = nullptr;
  guarded([&] {
    mbarrier = &mbarrierAt(address);
    if (parity != 0 && parity != 1)
      fail(running(), fmt::format("it waits on {} for a parity of {}, which must be 0 or 1",
                                  nameOfMbarrier(address), parity));
  });
  const int64_t known = mbarrier->knownAfterWait(self, parity);
  if (mbarrier->ended < known) {
    guarded([&] { mbarrier->waiters.push_back(self); });
    fibers_.suspend();
  }
  guarded([&] {
    if (mbarrier->ended > known)
      fail(running(), fmt::format("its wait for parity {} on {} may never end: phase {}, of the "
                                  "other parity, can end before it looks",
                                  parity, nameOfMbarrier(address), known));
  });
  mbarrier->known[self] = known;
}

void Cluster::checkMbarrierAccess(uint64_t address, SimAccess kind) {
  if (shared_.ownerOf(address) != running().stamp.rank)
    fail(running(), "it uses an mbarrier outside its block's shared memory");
  check({kSharedSlot, address, Mbarriers::kBytes, kind});
}

Mbarrier &Cluster::mbarrierAt(uint64_t address) {
  checkMbarrierAccess(address, kSimRead);
  Mbarrier *mbarrier = mbarriers_.find(address);
  if (!mbarrier)
    fail(running(), nameOfMbarrier(address) + " is not initialised, or has been overwritten");
  return *mbarrier;
}

/// Checks that the copy and its map agree.
const TensorMap &Cluster::mapOf(const TileCopy &copy) const {
  const std::vector<KernelArgument> &arguments = simulation_.launch.arguments;
  const TensorMap *map = copy.slot >= 0 && copy.slot < std::ssize(arguments)
                             ? std::get_if<TensorMap>(&arguments[copy.slot])
                             : nullptr;
  if (!map)
    failCopy(copy, "has no tensor map in that slot");
  if (simulation_.slots[copy.slot] % kTileUnitBytes != 0)
    failCopy(copy, fmt::format("reads an array that is not aligned to {} bytes", kTileUnitBytes));
  if (copy.coordinates.size() != map->box.size())
    failCopy(copy, fmt::format("has {} coordinates for {} axes", copy.coordinates.size(),
                               map->box.size()));
  if (const int64_t bytes = byteCount(map->dtype, map->box); bytes != copy.destination.bytes())
    failCopy(copy, fmt::format("moves a box of shape {}, which has {} bytes", formatShape(map->box),
                               bytes));
  if (int64_t{copy.coordinates.back()} * itemsize(map->dtype) % kTileUnitBytes != 0)
    failCopy(copy, fmt::format("starts at element {} of a row, which is no multiple of {} bytes",
                               copy.coordinates.back(), kTileUnitBytes));
  return *map;
}

/// Checks that all earlier uses of the destination are over.
void Cluster::claimDestination(const TileCopy &copy) {
  const auto [begin, end] = copy.destination;
  const Window &window = shared_.window(running().stamp.rank);
  if (begin < window.range.begin || begin > end || end > window.range.end)
    failCopy(copy, "is out of bounds");
  if (begin % kTileAlignment != 0)
    failCopy(copy, fmt::format("is not aligned to {} bytes", kTileAlignment));
  if (const std::optional<Phase> phase =
          mbarriers_.unawaitedPhase(copy.destination, fibers_.running()))
    failCopy(copy, describe(*phase));
  for (uint64_t unit = begin; unit < end; unit += kTileUnitBytes) {
    if (const std::optional<Race> race =
            record(*window.shadow, {kSharedSlot, unit, kTileUnitBytes, kSimWrite}))
      failCopy(copy, describe(*race));
    window.shadow->forget(unit, kTileUnitBytes);
  }
}

void Cluster::fillDestination(const TileCopy &copy, const TensorMap &map) {
  const int size = itemsize(map.dtype);
  auto *tile = reinterpret_cast<std::byte *>(copy.destination.begin);
  std::memset(tile, 0, copy.destination.bytes());
  for (int64_t position = 0; position < copy.destination.bytes() / size; ++position) {
    if (const std::optional<int64_t> offset = offsetInArray(map, copy.coordinates, position)) {
      const uint64_t source = simulation_.slots[copy.slot] + *offset * size;
      check({copy.slot, source, size, kSimRead});
      std::memcpy(tile + position * size, reinterpret_cast<const void *>(source), size);
    }
  }
}

void Cluster::arrive(Mbarrier &mbarrier) {
  const int self = fibers_.running();
  // On a GPU that phase may still be under way, and would have one arrival too many.
  if (mbarrier.known[self] < mbarrier.ended)
    fail(running(),
         fmt::format("it arrives on {} without having waited for phase {}, whose {} "
                     "arrivals have all come",
                     nameOfMbarrier(mbarrier.address), mbarrier.ended - 1, mbarrier.arrivals));
  mbarrier.lastToArrive = self;
  if (++mbarrier.arrived < mbarrier.arrivals)
    return;
  mbarrier.arrived = 0;
  ++mbarrier.ended;
  for (const int waiter : mbarrier.waiters)
    fibers_.wake(waiter);
  mbarrier.waiters.clear();
}

void Cluster::checkNoneWaitsOnMbarrier() const {
  for (const Mbarrier &mbarrier : mbarriers_.all())
    if (!mbarrier.waiters.empty())
      fail(threads_[mbarrier.waiters.front()],
           fmt::format("its wait for phase {} of {} can never end: {} of {} arrivals have come, "
                       "and no thread can go on",
                       mbarrier.ended, nameOfMbarrier(mbarrier.address), mbarrier.arrived,
                       mbarrier.arrivals));
}

void Cluster::checkCopiesWereAwaited() const {
  for (const Mbarrier &mbarrier : mbarriers_.all())
    if (mbarrier.hasUnawaitedCopy())
      fail(threads_[mbarrier.lastToArrive],
           "its block exits, but no thread has waited for its last copy on " +
               nameOfMbarrier(mbarrier.address));
}

} // namespace fusec::rt
