// Pooled memory. A hit takes a lock and makes no call to the driver or to the heap.
#include "runtime/device/pool.h"

#include "fusec/debug.h"
#include "runtime/core/errors.h"
#include "runtime/core/log.h"
#include "runtime/core/shapes.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace fusec::rt {
namespace {

/// More than any device has, and little enough that rounding it up cannot overflow.
constexpr int64_t kMaxRequest = int64_t{1} << 60;
/// A request that finds this many idle blocks of its class, or this many bytes, all held back by
/// other streams, waits for the device and does not grow the pool further.
constexpr size_t kMaxHeldBackBlocks = 64;
constexpr int64_t kMaxHeldBackBytes = int64_t{256} << 20;
/// Idle memory is released on a miss once it exceeds both this share of the device's memory and
/// twice the peak, so that ever-changing sizes leave memory flat.
constexpr int kIdleShare = 16;

int64_t sizeClass(int64_t bytes) {
  const auto octave = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)));
  const int64_t step = std::max<int64_t>(octave / Pool::kClassesPerOctave, kArenaAlignment);
  return (bytes + step - 1) & -step;
}

/// Its octave, and then the bits that follow its highest.
size_t numberOfClass(uint64_t capacity) {
  const size_t shift = std::bit_width(capacity / (uint64_t{2} * Pool::kClassesPerOctave));
  return shift * Pool::kClassesPerOctave + (capacity >> shift);
}

bool isSame(const Capture &a, const Capture &b) { return !a.owner_before(b) && !b.owner_before(a); }

} // namespace

Allocation Pool::allocate(int64_t bytes, void *stream) {
  Allocation allocation;
  if (bytes == 0)
    return allocation;
  Block block{.pool = this, .bytes = bytes, .capacity = bytes, .stream = stream};
  if (hasParked_.load(std::memory_order_relaxed))
    unpark();
  {
    std::unique_lock lock(mutex_);
    if (bytes <= kMaxRequest && supplier_)
      supply(block, lock);
    else if (bytes <= kMaxRequest)
      obtain(block);
    if (!block.data)
      outOfMemory(bytes);
    usage_.in_use += block.capacity;
    usage_.peak = std::max(usage_.peak, usage_.in_use);
  }
  allocation.block_ = std::move(block);
  if (alignmentOf(allocation.data(), kArenaAlignment) != kArenaAlignment)
    usageError("the allocator of {} returned {}, which is not aligned to {} bytes", backend_.name(),
               allocation.data(), kArenaAlignment);
  backend_.prepare(allocation.data(), bytes);
  return allocation;
}

void Pool::obtain(Block &block) {
  // Blocks of the exact size, never reused, let compute-sanitizer see every stray access.
  block.reusable = !is_debugging();
  if (block.reusable) {
    block.capacity = sizeClass(block.bytes);
    if (takeIdle(block) || takeParked(block))
      return;
    const int64_t idleBytes = usage_.reserved - usage_.in_use;
    if (idleBytes > 2 * usage_.peak && idleBytes > backend_.info().memory_bytes / kIdleShare)
      releaseIdle();
  }
  if (takeNew(block))
    return;
  releaseIdle();
  if (takeNew(block) || block.capacity == block.bytes)
    return;
  block.reusable = false;
  block.capacity = block.bytes;
  takeNew(block);
}

bool Pool::takeIdle(Block &block) {
  std::vector<Idle> &list = idle_[numberOfClass(block.capacity)];
  auto found = std::find_if(list.rbegin(), list.rend(), [&](const Idle &idle) {
    return idle.pending == Pending::Nowhere ||
           (idle.pending == Pending::OnItsStream && idle.stream == block.stream);
  });
  if (found == list.rend()) {
    if (list.size() < kMaxHeldBackBlocks && std::ssize(list) * block.capacity < kMaxHeldBackBytes)
      return false;
    if (backend_.isCapturingHere())
      return false;
    settle();
    found = list.rbegin();
  }
  block.data = found->data;
  *found = list.back();
  list.pop_back();
  return true;
}

bool Pool::takeNew(Block &block) {
  block.data = fits(block.capacity) ? backend_.allocate(block.capacity) : nullptr;
  if (block.data)
    usage_.reserved += block.capacity;
  return block.data != nullptr;
}

void Pool::supply(Block &block, std::unique_lock<std::mutex> &lock) {
  if (!fits(block.capacity))
    releaseIdle();
  if (!fits(block.capacity))
    return;
  block.supplier = supplier_;
  // The application's code may free arrays to find room, so it runs without the lock.
  lock.unlock();
  block.data = block.supplier->allocate(block.bytes, block.stream);
  lock.lock();
  if (block.data)
    usage_.reserved += block.capacity;
}

bool Pool::fits(int64_t capacity) const { return !limit_ || capacity <= *limit_ - usage_.reserved; }

void Pool::outOfMemory(int64_t bytes) const {
  if (!fits(bytes))
    deviceError("out of memory on {}: cannot allocate {} with {} in use, under the limit of {}. "
                "Free some arrays, or raise the limit with set_memory_limit.",
                backend_.name(), formatBytes(bytes), formatBytes(usage_.in_use),
                formatBytes(limit_.value_or(0)));
  deviceError("out of memory on {}: cannot allocate {} with {} in use by fusec, of {} in all. Free "
              "some arrays, or use smaller ones.",
              backend_.name(), formatBytes(bytes), formatBytes(usage_.in_use),
              formatBytes(backend_.info().memory_bytes));
}

void Pool::free(Allocation &allocation) noexcept {
  release(std::exchange(allocation.block_, {}),
          allocation.crossed_.load(std::memory_order_relaxed));
}

void Pool::release(const Block &block, bool crossed) noexcept {
  {
    const std::scoped_lock lock(mutex_);
    const std::vector<Pin> pins = pinsOf(block);
    if (pins.empty() && block.reusable && !supplier_ && fits(0) && keep(block, crossed)) {
      usage_.in_use -= block.capacity;
      return;
    }
    // Disposing of a block may wait for the device.
    if (!pins.empty() || backend_.isCapturingHere()) {
      parked_.push_back(block);
      keepers_.insert(pins.empty() ? Capture() : pins.front().capture);
      hasParked_ = true;
      return;
    }
    usage_.in_use -= block.capacity;
    usage_.reserved -= block.capacity;
  }
  dispose(block, crossed);
}

void Pool::pin(uint64_t address, const Capture &capture, Use use) {
  const std::scoped_lock lock(mutex_);
  const auto [first, last] = pins_.equal_range(address);
  if (address != 0 &&
      std::none_of(first, last, [&](auto &entry) { return isSame(entry.second.capture, capture); }))
    pins_.emplace(address, Pin{capture, use});
}

std::vector<Pool::Pin> Pool::pinsOf(const Block &block) {
  std::vector<Pin> found;
  const auto begin = reinterpret_cast<uint64_t>(block.data);
  for (auto pin = pins_.lower_bound(begin);
       pin != pins_.end() && pin->first - begin < static_cast<uint64_t>(block.capacity);) {
    if (pin->second.capture.expired())
      pin = pins_.erase(pin);
    else
      found.push_back((pin++)->second);
  }
  return found;
}

/// What a graph wrote, and no longer needs, it may write again.
bool Pool::takeParked(Block &block) {
  if (parked_.empty() || !backend_.isCapturing(block.stream))
    return false;
  const Capture capture = backend_.captureOf(block.stream);
  const auto found = std::ranges::find_if(parked_, [&](const Block &parked) {
    if (parked.capacity != block.capacity || parked.stream != block.stream || !parked.reusable)
      return false;
    const std::vector<Pin> pins = pinsOf(parked);
    return !pins.empty() && pins.front().use == Use::Output &&
           std::ranges::all_of(pins, [&](const Pin &pin) { return isSame(pin.capture, capture); });
  });
  if (found == parked_.end())
    return false;
  block.data = found->data;
  usage_.in_use -= block.capacity;
  parked_.erase(found);
  return true;
}

void Pool::unpark() {
  std::vector<Block> freed;
  {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::none_of(keepers_, &Capture::expired) || backend_.isCapturingHere())
      return;
    freed.swap(parked_);
    keepers_.clear();
    hasParked_ = false;
    std::erase_if(pins_, [](const auto &entry) { return entry.second.capture.expired(); });
  }
  for (const Block &block : freed)
    release(block, /*crossed=*/true);
}

bool Pool::keep(const Block &block, bool crossed) noexcept {
  try {
    idle_[numberOfClass(block.capacity)].push_back(
        {block.data, block.stream, crossed ? Pending::Anywhere : Pending::OnItsStream});
    return true;
  } catch (const std::bad_alloc &) {
    return false;
  }
}

void Pool::dispose(const Block &block, bool crossed) noexcept {
  try {
    if (crossed || !block.supplier)
      backend_.waitForAll();
  } catch (const std::exception &error) {
    // A device that has failed runs nothing more, and fails its next call in the same way.
    logDebug("while freeing memory: {}", error.what());
  }
  if (block.supplier)
    block.supplier->deallocate(block.data, block.bytes, block.stream);
  else
    backend_.deallocate(block.data);
}

void Pool::settle() {
  backend_.waitForAll();
  for (std::vector<Idle> &list : idle_)
    for (Idle &idle : list)
      idle.pending = Pending::Nowhere;
}

void Pool::releaseIdle() {
  if (usage_.reserved == usage_.in_use || backend_.isCapturingHere())
    return;
  backend_.waitForAll();
  for (std::vector<Idle> &list : idle_)
    for (const Idle &idle : std::exchange(list, {}))
      backend_.deallocate(idle.data);
  usage_.reserved = usage_.in_use;
}

void Pool::trim() {
  unpark();
  const std::scoped_lock lock(mutex_);
  releaseIdle();
}

void Pool::setLimit(std::optional<int64_t> bytes) {
  const std::scoped_lock lock(mutex_);
  limit_ = bytes;
  if (!fits(0))
    releaseIdle();
}

void Pool::setAllocator(std::shared_ptr<Allocator> allocator) {
  const std::scoped_lock lock(mutex_);
  supplier_.swap(allocator);
  releaseIdle();
}

MemoryUsage Pool::usage() const {
  const std::scoped_lock lock(mutex_);
  return usage_;
}

} // namespace fusec::rt
