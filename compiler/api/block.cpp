// Owning, borrowing and ordering blocks of device memory.
#include "compiler/api/block.h"

#include "runtime/core/log.h"
#include "runtime/core/shapes.h"
#include "runtime/device/backend.h"

#include <algorithm>
#include <map>

namespace fusec::api {
namespace {

/// The owner may reuse the memory on any stream, and may have destroyed those that we used, so this
/// waits for the device, or for the default stream if no other had work on the memory. That spares
/// others' captures of non-blocking streams. During one of ours nothing may wait, and the next call
/// makes up for it.
void giveBack(rt::Backend &backend, std::function<void()> release, bool onDefaultStream) {
  using Releases = std::vector<std::function<void()>>;
  static auto &mutex = *new std::mutex;
  static auto &putOff = *new std::map<const rt::Backend *, Releases>;
  Releases due;
  {
    const std::lock_guard lock(mutex);
    putOff[&backend].push_back(std::move(release));
    if (backend.isCapturingHere())
      return;
    due.swap(putOff[&backend]);
  }
  try {
    // Unlike the application's own waits, this one leaves a kernel's fault to be reported.
    if (onDefaultStream && due.size() == 1)
      backend.waitForStream(nullptr);
    else
      backend.waitForAll();
  } catch (const std::exception &error) {
    rt::logWarning("while releasing borrowed memory: {}", error.what());
  }
  for (const std::function<void()> &each : due) {
    try {
      each();
    } catch (const std::exception &error) {
      rt::logWarning("a release callback threw: {}", error.what());
    } catch (...) {
      rt::logWarning("a release callback threw something that is not a {}", "std::exception");
    }
  }
}

} // namespace

AddressRange AddressRange::of(const void *first, DType dtype, const Shape &shape,
                              const Strides &strides) {
  const rt::AddressSpan span = rt::addressSpan(dtype, shape, strides);
  const auto origin = reinterpret_cast<uintptr_t>(first);
  return {origin + span.begin, origin + span.end};
}

rt::Parameter parameterFor(const void *first, DType dtype, const Shape &shape,
                           const Strides &strides) {
  rt::Parameter parameter = {dtype, shape, rt::rowMajorStrides(shape)};
  // Strides that lead nowhere stay row-major, so that they ask for no plan of their own.
  if (rt::elementCount(shape) == 0)
    return parameter;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] > 1)
      parameter.strides[axis] = strides[axis];
  parameter.alignment = rt::alignmentOf(first, rt::kVectorBytes);
  return parameter;
}

Block::Block(DType dtype, const Shape &shape, const Stream &stream)
    : allocation_(rt::byteCount(dtype, shape), stream),
      first_(static_cast<std::byte *>(allocation_.data())), whole_(rowMajorView(shape)),
      range_{reinterpret_cast<uintptr_t>(first_),
             reinterpret_cast<uintptr_t>(first_) + allocation_.bytes()},
      soleStream_(stream.handle()), writer_(stream) {}

Block::Block(void *first, DType dtype, const Shape &shape, Strides strides, Stream stream)
    : first_(static_cast<std::byte *>(first)),
      whole_(std::make_shared<const View>(View{{shape, std::move(strides)}})),
      range_(AddressRange::of(first_, dtype, shape, whole_->layout.strides)), shared_(true),
      soleStream_(stream.handle()), writer_(std::move(stream)) {}

Block::~Block() {
  if (release_)
    giveBack(writer_.device().backend(), std::move(release_), !soleStream_ && !lent_);
}

void Block::orderAcrossStreams(const Stream &stream, Access access) {
  allocation_.used_on(stream);
  // Captured work runs whenever its graph is launched, which is for the application to order.
  if (stream.device().backend().isCapturing(stream.handle()))
    return;
  const std::lock_guard lock(streamsMutex_);
  soleStream_ = this;
  const bool ordered =
      stream == writer_ || std::find(readers_.begin(), readers_.end(), stream) != readers_.end();
  // The owner of shared memory may write to it on any stream on which we have seen it.
  const bool writes = access == Access::Write || shared_;
  if (stream != writer_ && (writes || !ordered))
    stream.wait(Event(writer_));
  if (writes) {
    for (const Stream &reader : readers_)
      if (reader != stream)
        stream.wait(Event(reader));
    readers_.clear();
    if (stream != writer_)
      writer_ = stream;
  } else if (!ordered) {
    // A copy would keep one of our own streams from its next user.
    readers_.push_back(Stream::borrow(stream.handle(), stream.device()));
  }
}

} // namespace fusec::api
