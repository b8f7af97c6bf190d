// Lays out the windows of a simulated launch, and their shadows.
#include "runtime/host/sim_memory.h"

#include "runtime/host/sim.h"

#include <cstring>

namespace fusec::rt {

GlobalMemory::GlobalMemory(const Launch &launch, std::span<const uint64_t> slots)
    : windows_(slots.size()) {
  for (size_t slot = 0; slot < slots.size(); ++slot)
    if (std::holds_alternative<FaultRecord>(launch.arguments[slot]))
      windows_[slot] = {{slots[slot], slots[slot] + sizeof(Fault)}, true};
  for (const Region &region : regionsOf(std::span(launch.arguments).first(slots.size()), slots)) {
    Shadow *shadow = region.written ? &shadows_.emplace_back(region.range, kGridScope) : nullptr;
    for (const size_t slot : region.slots) {
      const Pointer &pointer = *pointerOf(launch.arguments[slot]);
      windows_[slot] = {bufferRange(pointer, slots[slot]), pointer.written, shadow};
    }
  }
}

SharedMemory::SharedMemory(const Launch &launch) : windows_(launch.cluster) {
  // The blocks' memories start this many times their size apart, so that an access that overruns
  // one does not land in the next.
  constexpr size_t kSpacing = 8;
  const size_t lines = launch.sharedBytes / sizeof(Line) + 1;
  stride_ = kSpacing * lines;
  lines_ = std::make_unique_for_overwrite<Line[]>(stride_ * (windows_.size() - 1) + lines);
  for (size_t rank = 0; rank < windows_.size(); ++rank) {
    const auto begin = reinterpret_cast<uint64_t>(start(rank));
    const AddressRange range{begin, begin + launch.sharedBytes};
    windows_[rank] = {range, true, &shadows_.emplace_back(range, kClusterScope)};
  }
}

void SharedMemory::poison() {
  for (size_t rank = 0; rank < windows_.size(); ++rank)
    std::memset(start(rank), kPoison, windows_[rank].range.bytes());
}

} // namespace fusec::rt
