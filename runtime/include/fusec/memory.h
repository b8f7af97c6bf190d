// Device memory: taking it from a device's pool, copying it, and controlling the pool.
#pragma once

#include "fusec/device.h"

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

namespace fusec {
namespace rt {
class Pool;
} // namespace rt

/// An application's own source of device memory, used in place of the pool. It is called from any
/// thread. `stream` is a CUstream, or null.
class Allocator {
public:
  virtual ~Allocator() = default;
  /// Memory aligned to 256 bytes that work on `stream` may use, or null if there is none.
  virtual void *allocate(int64_t bytes, void *stream) = 0;
  /// Work that is already on `stream`, and on no other, may still be using the memory.
  virtual void deallocate(void *data, int64_t bytes, void *stream) noexcept = 0;
};

/// Owns uninitialised device memory, aligned to 256 bytes. It may be destroyed while enqueued work
/// still uses it, if that work is on the stream that it was made for or on one given to used_on.
class Allocation {
public:
  Allocation() = default;
  explicit Allocation(int64_t bytes, const Stream &stream = current_stream());
  Allocation(Allocation &&other) noexcept;
  Allocation &operator=(Allocation &&other) noexcept;
  ~Allocation();

  /// Null if the size is zero.
  [[nodiscard]] void *data() const { return block_.data; }
  [[nodiscard]] int64_t bytes() const { return block_.bytes; }

  /// Notes that `stream` has work on this memory. It costs a comparison, and orders nothing.
  void used_on(const Stream &stream) const {
    if (stream.handle() != block_.stream)
      crossed_.store(true, std::memory_order_relaxed);
  }

private:
  friend class rt::Pool;

  struct Block {
    rt::Pool *pool = nullptr;
    void *data = nullptr;
    int64_t bytes = 0;
    int64_t capacity = 0;
    void *stream = nullptr;
    bool reusable = false;
    /// Set if the application supplied the memory.
    std::shared_ptr<Allocator> supplier;
  };

  Block block_;
  mutable std::atomic<bool> crossed_ = false;
};

/// The source may be reused as soon as this returns.
void copy_to_device(void *to, const void *from, int64_t bytes,
                    const Stream &stream = current_stream());
/// Waits for the stream, and then for the copy.
void copy_to_host(void *to, const void *from, int64_t bytes,
                  const Stream &stream = current_stream());
/// Enqueues a copy between two ranges that do not overlap.
void copy_on_device(void *to, const void *from, int64_t bytes,
                    const Stream &stream = current_stream());

/// In bytes.
struct MemoryUsage {
  /// Held by live Allocations, with the rounding of their sizes.
  int64_t in_use = 0;
  /// In use, or idle in the pool.
  int64_t reserved = 0;
  /// The highest that `in_use` has been.
  int64_t peak = 0;
};

MemoryUsage memory_usage(Device device = default_device());
/// Gives the pool's idle memory back to the system.
void trim_memory(Device device = default_device());
/// Caps `reserved`; without a value, lifts the cap.
void set_memory_limit(std::optional<int64_t> bytes, Device device = default_device());
/// Takes later allocations from `allocator`, or from the pool again if it is null.
void set_allocator(std::shared_ptr<Allocator> allocator, Device device = default_device());

} // namespace fusec
