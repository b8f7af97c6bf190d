// The memory that a simulated launch may touch.
#pragma once

#include "runtime/host/shadow.h"

#include <deque>

namespace fusec::rt {

/// The arguments of fusec_sim_access.
struct Access {
  int32_t slot;
  uint64_t address;
  int32_t bytes;
  SimAccess kind;
};

/// The arguments of fusec_sim_copy_tile.
struct TileCopy {
  int32_t slot;
  std::span<const int32_t> coordinates;
  AddressRange destination;
  uint64_t mbarrier;
};

/// What may be done through one pointer. That of a slot that is no pointer is empty.
struct Window {
  AddressRange range;
  bool writable = false;
  /// Null if the launch cannot write this memory through any slot, or may race on it.
  Shadow *shadow = nullptr;

  /// What is wrong with an access, races aside; null if nothing is.
  [[nodiscard]] const char *objection(const Access &access) const {
    const auto [slot, address, bytes, kind] = access;
    if (address < range.begin || address > range.end ||
        bytes > static_cast<int64_t>(range.end - address))
      return "is out of bounds";
    if (!std::has_single_bit(static_cast<unsigned>(bytes)) || bytes > Shadow::kPageBytes ||
        (address & (bytes - 1)) != 0)
      return "is misaligned";
    if (!writable && (kind == kSimWrite || kind == kSimAtomic))
      return "goes through a read-only pointer";
    return nullptr;
  }
};

/// A window for each slot of a launch.
class GlobalMemory {
public:
  GlobalMemory(const Launch &launch, std::span<const uint64_t> slots);

  [[nodiscard]] std::span<const Window> windows() const { return windows_; }

private:
  std::vector<Window> windows_;
  std::deque<Shadow> shadows_;
};

/// A window for each block of a cluster.
class SharedMemory {
public:
  explicit SharedMemory(const Launch &launch);

  [[nodiscard]] const Window &window(size_t rank) const { return windows_[rank]; }
  [[nodiscard]] void *start(size_t rank) const { return &lines_[rank * stride_]; }
  /// The rank whose memory is nearest to `address`.
  [[nodiscard]] size_t ownerOf(uint64_t address) const {
    if (windows_.size() == 1)
      return 0;
    const auto stride = static_cast<int64_t>(stride_ * sizeof(Line));
    const auto offset = static_cast<int64_t>(address + stride / 2 - windows_[0].range.begin);
    return std::clamp<int64_t>(offset / stride, 0, std::ssize(windows_) - 1);
  }
  /// Forgets what the last cluster wrote.
  void poison();

private:
  struct alignas(128) Line {
    std::byte bytes[128];
  };

  /// In lines.
  size_t stride_;
  std::unique_ptr<Line[]> lines_;
  std::vector<Window> windows_;
  std::deque<Shadow> shadows_;
};

} // namespace fusec::rt
