// The free lists of one device.
#pragma once

#include "fusec/memory.h"
#include "runtime/device/backend.h"

#include <array>
#include <map>
#include <mutex>
#include <set>
#include <vector>

namespace fusec::rt {

/// Sizes are rounded up to one of eight classes in each power of two, and a freed block waits for
/// the next request of its class.
///
/// A block may be freed while work on it is pending. If all that work is on one stream, only that
/// stream reuses the block, which is safe since a stream runs in order. Any other reuse comes after
/// a wait for the whole device. Freeing thus never touches a stream, which its owner may have
/// destroyed by then.
///
/// A graph that the application captured works on its memory at every launch. So a block that it
/// uses is parked when it is freed, until the graph is gone.
class Pool {
public:
  static constexpr int kClassesPerOctave = 8;

  explicit Pool(Backend &backend) : backend_(backend) {}

  /// Throws a device error if there is no memory, even after releasing all that is idle.
  Allocation allocate(int64_t bytes, void *stream);
  void free(Allocation &allocation) noexcept;

  /// Whether a graph first finds a value in some memory, or first writes one.
  enum class Use : uint8_t { Input, Output };
  /// Notes that a graph uses the block that holds `address`, if that is one of ours.
  void pin(uint64_t address, const Capture &capture, Use use);

  void trim();
  void setLimit(std::optional<int64_t> bytes);
  void setAllocator(std::shared_ptr<Allocator> allocator);
  [[nodiscard]] MemoryUsage usage() const;

private:
  using Block = Allocation::Block;

  /// Where work on an idle block may still be pending.
  enum class Pending : uint8_t { Nowhere, OnItsStream, Anywhere };
  struct Idle {
    void *data;
    void *stream;
    Pending pending;
  };

  struct Pin {
    Capture capture;
    Use use;
  };

  // These run with the mutex held.
  /// Those in the block, less any that have expired.
  std::vector<Pin> pinsOf(const Block &block);
  bool takeParked(Block &block);
  void obtain(Block &block);
  bool takeIdle(Block &block);
  bool takeNew(Block &block);
  void settle();
  void releaseIdle();
  [[nodiscard]] bool fits(int64_t capacity) const;
  void supply(Block &block, std::unique_lock<std::mutex> &lock);
  bool keep(const Block &block, bool crossed) noexcept;
  [[noreturn]] void outOfMemory(int64_t bytes) const;

  void release(const Block &block, bool crossed) noexcept;
  /// Releases the parked blocks again, if some may now be free.
  void unpark();
  void dispose(const Block &block, bool crossed) noexcept;

  Backend &backend_;
  mutable std::mutex mutex_;
  /// By class, the latest freed last.
  std::array<std::vector<Idle>, size_t{64} * kClassesPerOctave> idle_;
  std::multimap<uint64_t, Pin> pins_;
  /// They count as in use.
  std::vector<Block> parked_;
  /// A graph that keeps each of them. They stay put until one of these expires.
  std::set<Capture, std::owner_less<>> keepers_;
  std::atomic<bool> hasParked_ = false;
  MemoryUsage usage_;
  std::optional<int64_t> limit_;
  std::shared_ptr<Allocator> supplier_;
};

} // namespace fusec::rt
