// The mbarriers of a simulated cluster, and the tiles that they guard.
//
// A simulated copy lands at once, where a real one may land at any time before its phase is seen to
// end. So checks ask what a thread knows, not what has happened, and one run finds a missing wait.
#pragma once

#include "runtime/core/tensor_maps.h"
#include "runtime/host/sim_memory.h"

#include <deque>
#include <vector>

namespace fusec::rt {

struct Mbarrier {
  uint64_t address;
  /// In each phase.
  int arrivals;
  /// For each thread of the cluster, how many phases it knows to have ended.
  std::vector<int64_t> known;
  int64_t ended = 0;
  /// In the present phase.
  int arrived = 0;
  int lastToArrive = 0;
  /// The threads that sleep until the present phase ends.
  std::vector<int> waiters;

  /// How many phases `thread` knows to have ended once it has waited for this parity. If the last
  /// that it knew of has the parity, a GPU may let it pass at once, and it learns nothing.
  [[nodiscard]] int64_t knownAfterWait(int thread, int parity) const {
    return known[thread] + (known[thread] % 2 == parity ? 1 : 0);
  }
  /// Whether some copy is of a phase that no thread has waited for.
  [[nodiscard]] bool hasUnawaitedCopy() const {
    return arrived > 0 || std::ranges::max(known) < ended;
  }
};

struct Phase {
  const Mbarrier *mbarrier = nullptr;
  int64_t number = 0;
};

/// Threads are numbered through the cluster. Addresses must lie within its shared memory.
class Mbarriers {
public:
  static constexpr int kBytes = 8;

  Mbarriers(const SharedMemory &shared, size_t blocks, size_t threads)
      : shared_(shared), threads_(threads), phases_(blocks) {}

  /// Forgets the last cluster.
  void clear();
  void initialise(uint64_t address, int arrivals);
  /// Null if none was initialised there, or its bytes have since been overwritten.
  Mbarrier *find(uint64_t address);
  [[nodiscard]] const std::deque<Mbarrier> &all() const { return all_; }

  /// Notes that the present phase of `mbarrier` fills a range, which is made of whole units.
  void guard(AddressRange tile, const Mbarrier &mbarrier);
  /// A phase that fills part of `range`, and that `thread` does not know to have ended.
  [[nodiscard]] std::optional<Phase> unawaitedPhase(AddressRange range, int thread) const;
  /// At a barrier, each of these threads learns what the others know.
  void shareKnowledge(size_t firstThread, size_t count);

private:
  /// The position, in the memory of the block of that rank, of the unit that holds `address`.
  [[nodiscard]] size_t unitOf(size_t rank, uint64_t address) const {
    return (address - shared_.window(rank).range.begin) / kTileUnitBytes;
  }

  const SharedMemory &shared_;
  size_t threads_;
  std::deque<Mbarrier> all_;
  /// For each block, the phase of the last copy into each unit, up to the last that was filled.
  std::vector<std::vector<Phase>> phases_;
};

} // namespace fusec::rt
