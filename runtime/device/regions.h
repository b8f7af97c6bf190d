// The memory that one step touches, by address. Two of its pointers may lead into the same memory.
#pragma once

#include "runtime/core/steps.h"

#include <algorithm>
#include <span>
#include <vector>

namespace fusec::rt {

struct AddressRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  [[nodiscard]] int64_t bytes() const { return static_cast<int64_t>(end - begin); }
};

/// The addresses of the buffer of `pointer`, given the value in its slot.
inline AddressRange bufferRange(const Pointer &pointer, uint64_t slot) {
  const uint64_t begin = slot - pointer.offset + pointer.buffer.begin;
  return {begin, begin + pointer.buffer.bytes};
}

/// Buffers that overlap one another, and no others.
struct Region {
  AddressRange range;
  bool written = false;
  /// The slots that point into it.
  std::vector<size_t> slots;
};

/// Pointers to empty buffers are in no region.
inline std::vector<Region> regionsOf(std::span<const KernelArgument> arguments,
                                     std::span<const uint64_t> slots) {
  std::vector<Region> buffers;
  for (size_t slot = 0; slot < arguments.size(); ++slot)
    if (const Pointer *pointer = pointerOf(arguments[slot]))
      if (pointer->buffer.bytes > 0)
        buffers.push_back({bufferRange(*pointer, slots[slot]), pointer->written, {slot}});
  std::ranges::sort(buffers, {}, [](const Region &buffer) { return buffer.range.begin; });

  std::vector<Region> regions;
  for (Region &buffer : buffers) {
    if (regions.empty() || regions.back().range.end <= buffer.range.begin) {
      regions.push_back(std::move(buffer));
      continue;
    }
    Region &region = regions.back();
    region.range.end = std::max(region.range.end, buffer.range.end);
    region.written |= buffer.written;
    region.slots.push_back(buffer.slots.front());
  }
  return regions;
}

} // namespace fusec::rt
