// The public face of device memory.
#include "fusec/memory.h"

#include "fusec/debug.h"
#include "runtime/core/errors.h"
#include "runtime/device/backend.h"
#include "runtime/device/pool.h"

#include <utility>

namespace fusec {
namespace {

void copy(const char *call, rt::CopyKind kind, void *to, const void *from, int64_t bytes,
          const Stream &stream) {
  if (bytes == 0)
    return;
  if (bytes < 0 || !to || !from)
    rt::usageError("{}: cannot copy {} bytes from {} to {}", call, bytes, from, to);
  if (kind != rt::CopyKind::OnDevice)
    TransferScope::note(kind == rt::CopyKind::ToDevice, bytes);
  stream.device().backend().copy(kind, to, from, bytes, stream.handle());
}

} // namespace

Allocation::Allocation(int64_t bytes, const Stream &stream) {
  if (bytes < 0)
    rt::usageError("Allocation: the size, {}, is negative", bytes);
  *this = stream.device().backend().pool().allocate(bytes, stream.handle());
}

Allocation::Allocation(Allocation &&other) noexcept { *this = std::move(other); }

Allocation &Allocation::operator=(Allocation &&other) noexcept {
  if (this == &other)
    return *this;
  if (block_.pool)
    block_.pool->free(*this);
  block_ = std::exchange(other.block_, {});
  crossed_.store(other.crossed_.load(std::memory_order_relaxed), std::memory_order_relaxed);
  return *this;
}

Allocation::~Allocation() {
  if (block_.pool)
    block_.pool->free(*this);
}

void copy_to_device(void *to, const void *from, int64_t bytes, const Stream &stream) {
  copy("copy_to_device", rt::CopyKind::ToDevice, to, from, bytes, stream);
}

void copy_to_host(void *to, const void *from, int64_t bytes, const Stream &stream) {
  copy("copy_to_host", rt::CopyKind::ToHost, to, from, bytes, stream);
  stream.device().backend().reportFault();
}

void copy_on_device(void *to, const void *from, int64_t bytes, const Stream &stream) {
  copy("copy_on_device", rt::CopyKind::OnDevice, to, from, bytes, stream);
}

MemoryUsage memory_usage(Device device) { return device.backend().pool().usage(); }

void trim_memory(Device device) { device.backend().pool().trim(); }

void set_memory_limit(std::optional<int64_t> bytes, Device device) {
  if (bytes && *bytes < 0)
    rt::usageError("set_memory_limit: the limit, {}, is negative. To lift it, pass none.", *bytes);
  device.backend().pool().setLimit(bytes);
}

void set_allocator(std::shared_ptr<Allocator> allocator, Device device) {
  device.backend().pool().setAllocator(std::move(allocator));
}

} // namespace fusec
