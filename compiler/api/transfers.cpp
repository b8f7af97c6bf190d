// A row-major array is copied where it lies. Any other goes by way of one that is.
#include "fusec/transfers.h"

#include "compiler/api/call.h"
#include "compiler/api/flush.h"
#include "compiler/api/launch.h"
#include "compiler/api/tracer.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/creation.h"
#include "fusec/debug.h"
#include "runtime/core/shapes.h"

namespace fusec {
namespace {

using api::fail;
using rt::CopyKind;

[[maybe_unused]] const bool kPlacesProvided =
    (TransferScope::set_place_provider([] { return api::Call::place(); }), true);

void checkMatches(const Array &array, HostSpan<const void> host) {
  api::requireConcrete(array);
  if (array.dtype() != host.dtype)
    fail(api::Cause::Type, "the array is {}, but the host's elements are {}.", name(array.dtype()),
         name(host.dtype));
  if (array.size() != host.size)
    fail("the array has shape {}, and so {} elements, but the host has {}.",
         fuse::shapeText(array.shape()), array.size(), host.size);
  if (!host.data && host.size > 0)
    fail("the host's memory is null.");
}

void transfer(CopyKind kind, const Array &array, void *host) {
  const bool uploads = kind == CopyKind::ToDevice || kind == CopyKind::ToDeviceLater;
  if (uploads && !array.is_writable())
    fail("the array is read-only: it is a broadcast, or was borrowed so.");
  if (array.size() == 0)
    return;
  const Stream stream = current_stream(array.device());
  if (!rt::isRowMajor(array.shape(), array.strides())) {
    if (!uploads)
      return transfer(kind, copy(array), host);
    const Array dense = api::makeArray(
        array.dtype(), std::make_shared<api::Block>(array.dtype(), array.shape(), stream),
        array.device());
    transfer(kind, dense, host);
    return assign(array, dense);
  }

  const int64_t bytes = rt::byteCount(array.dtype(), array.shape());
  TransferScope::note(uploads, bytes);
  const api::Placed placed = api::place(std::array{&array}).front();
  if (uploads)
    api::flushReaders(*array.handle().storage);
  placed.block->prepare(stream, uploads ? api::Access::Write : api::Access::Read);
  void *device = placed.first;
  array.device().backend().copy(kind, uploads ? device : host, uploads ? host : device, bytes,
                                stream.handle());
}

} // namespace

void upload(const Array &to, HostSpan<const void> from, Location here) {
  const api::Call call("upload", here);
  checkMatches(to, from);
  transfer(CopyKind::ToDevice, to, const_cast<void *>(from.data));
}

void download(HostSpan<void> to, const Array &from, Location here) {
  const api::Call call("download", here);
  checkMatches(from, {to.data, to.size, to.dtype});
  from.to_host(to.data, to.dtype);
}

struct Pinned::State {
  State(std::shared_ptr<void> memory, int64_t size, DType dtype)
      : memory(std::move(memory)), size(size), dtype(dtype) {}

  /// Copies on several streams are put in order, so that the last stands for all.
  void enqueue(CopyKind kind, const Array &array) {
    checkMatches(array, {memory.get(), size, dtype});
    const std::lock_guard lock(mutex);
    const Stream stream = current_stream(array.device());
    if (last)
      stream.wait(*last);
    transfer(kind, array, memory.get());
    last.emplace(stream);
  }

  /// The driver waits for the device before it frees this.
  std::shared_ptr<void> memory;
  int64_t size;
  DType dtype;
  std::mutex mutex;
  std::optional<Event> last;
};

Pinned::Pinned(int64_t size, DType dtype, std::optional<Device> device, Location here) {
  const api::Call call("Pinned", here);
  api::checkShape({size});
  rt::Backend &backend = (device ? *device : default_device()).backend();
  state_ = std::make_shared<State>(
      backend.allocatePinned(std::max<int64_t>(1, size * itemsize(dtype))), size, dtype);
}

int64_t Pinned::size() const { return state_->size; }

void *Pinned::await(DType dtype, Location here) const {
  const api::Call call("elements", here);
  if (dtype != state_->dtype)
    fail(api::Cause::Type, "the pinned memory holds {}, not {}.", name(state_->dtype), name(dtype));
  const std::lock_guard lock(state_->mutex);
  if (const std::optional<Event> last = std::exchange(state_->last, std::nullopt))
    last->synchronize();
  return state_->memory.get();
}

void upload_async(const Array &to, const Pinned &from, Location here) {
  const api::Call call("upload_async", here);
  from.state_->enqueue(CopyKind::ToDeviceLater, to);
}

void download_async(const Pinned &to, const Array &from, Location here) {
  const api::Call call("download_async", here);
  to.state_->enqueue(CopyKind::ToHostLater, from);
}

Mirror::Mirror(HostSpan<void> host, const Shape &shape, std::optional<Device> device, Location here)
    : host_(host) {
  const api::Call call("Mirror", here);
  checkMatches(empty(shape, host.dtype, device), readable());
  array_ = from_host(host.data, shape, host.dtype, device);
}

} // namespace fusec
