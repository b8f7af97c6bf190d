// A strided view is read in pieces that are each small or dense, and gathered on the host.
#include "compiler/api/fetch.h"

#include "compiler/api/element.h"
#include "compiler/api/flush.h"
#include "compiler/api/tracer.h"
#include "fusec/binding.h"
#include "fusec/settings.h"
#include "runtime/core/shapes.h"
#include "runtime/device/backend.h"

#include <cstring>

namespace fusec::api {
namespace {

/// Copying this much takes about as long as starting a copy.
constexpr int64_t kSmallBytes = 64 << 10;
constexpr int64_t kMaxStagedBytes = 64 << 20;
/// A piece is dense if it spans at most this many times its own bytes.
constexpr int64_t kDenseSpread = 8;

class Fetcher {
public:
  Fetcher(DType dtype, const Layout &layout, Stream stream)
      : dtype_(dtype), bytes_(itemsize(dtype)), strides_(layout.strides),
        hostStrides_(rt::rowMajorStrides(layout.shape)), stream_(std::move(stream)) {}

  /// Halves the piece along its widest axis until it is worth one copy.
  void fetch(Shape shape, const std::byte *from, std::byte *to) {
    const rt::AddressSpan span = rt::addressSpan(dtype_, shape, strides_);
    if (span.bytes() <= kSmallBytes ||
        span.bytes() <= std::min(kMaxStagedBytes, kDenseSpread * rt::byteCount(dtype_, shape))) {
      staged_.resize(span.bytes());
      copy_to_host(staged_.data(), from + span.begin, span.bytes(), stream_);
      gather(shape, 0, staged_.data() - span.begin, to);
      return;
    }
    auto reach = [&](size_t axis) { return (shape[axis] - 1) * std::abs(strides_[axis]); };
    size_t widest = 0;
    for (size_t axis = 1; axis < shape.size(); ++axis)
      widest = reach(axis) > reach(widest) ? axis : widest;
    const int64_t extent = shape[widest];
    const int64_t half = extent / 2;
    shape[widest] = half;
    fetch(shape, from, to);
    shape[widest] = extent - half;
    fetch(shape, from + half * strides_[widest] * bytes_,
          to + half * hostStrides_[widest] * bytes_);
  }

private:
  void gather(const Shape &shape, size_t axis, const std::byte *from, std::byte *to) const {
    if (axis == shape.size()) {
      std::memcpy(to, from, bytes_);
    } else if (axis + 1 == shape.size() && strides_[axis] == 1) {
      std::memcpy(to, from, shape[axis] * bytes_);
    } else {
      for (int64_t i = 0; i < shape[axis]; ++i)
        gather(shape, axis + 1, from + i * strides_[axis] * bytes_,
               to + i * hostStrides_[axis] * bytes_);
    }
  }

  DType dtype_;
  int64_t bytes_;
  Strides strides_;
  Strides hostStrides_;
  Stream stream_;
  std::vector<std::byte> staged_;
};

} // namespace

Stream readyToFetch(Block &block, Device device) {
  const Stream stream = current_stream(device);
  block.prepare(stream, Access::Read);
  // The copy would wait too, but could not be interrupted.
  thread_local int64_t awaited = 0;
  if (const int64_t launches = stats().launches;
      !device.backend().isHost() && launches != awaited) {
    await_idle(stream);
    awaited = launches;
  }
  return stream;
}

void fetch(const Array &x, const Layout &layout, void *to) {
  if (const std::optional<Scalar> element = x.size() == 1 ? peek(x) : std::nullopt)
    return element->to_bytes(to);
  requireConcrete(x);
  const int64_t bytes = rt::byteCount(x.dtype(), layout.shape);
  if (bytes == 0)
    return;
  const BlockPtr block = blockOf(*x.handle().storage);
  const Stream stream = readyToFetch(*block, x.device());
  const std::byte *first = block->first() + layout.offset * itemsize(x.dtype());
  if (rt::isRowMajor(layout.shape, layout.strides))
    copy_to_host(to, first, bytes, stream);
  else
    Fetcher(x.dtype(), layout, stream).fetch(layout.shape, first, static_cast<std::byte *>(to));
}

Scalar elementAt(const void *elements, DType dtype, int64_t index) {
  return Scalar::from_bytes(dtype,
                            static_cast<const std::byte *>(elements) + index * itemsize(dtype));
}

} // namespace fusec::api
