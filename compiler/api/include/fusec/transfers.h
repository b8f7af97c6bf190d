// Copies between arrays that exist and the host's memory. Each checks the dtype and the length, and
// takes the array's elements in row-major order.
#pragma once

#include "fusec/launch.h"

#include <ranges>

namespace fusec {

/// Elements in the host's memory, such as those of a vector or a span. `Void` may be const.
template <class Void>
struct HostSpan {
  HostSpan(Void *data, int64_t size, DType dtype) : data(data), size(size), dtype(dtype) {}
  template <std::ranges::contiguous_range Range>
  HostSpan(Range &&range)
      : HostSpan(std::ranges::data(range), std::ranges::ssize(range),
                 dtype_of<std::ranges::range_value_t<Range>>) {}

  Void *data;
  int64_t size;
  DType dtype;
};

/// The host's elements may be changed as soon as this returns.
void upload(const Array &to, HostSpan<const void> from, Location here = Location::current());
/// Waits for the device.
void download(HostSpan<void> to, const Array &from, Location here = Location::current());

/// Host memory that a GPU can copy while the host goes on. Copies of the object share it. It is
/// slow to make, so keep it for many transfers.
class Pinned {
public:
  Pinned(int64_t size, DType dtype, std::optional<Device> device = {},
         Location here = Location::current());

  /// Waits for the copy that is under way, if any.
  template <Element T>
  [[nodiscard]] std::span<T> elements(Location here = Location::current()) const {
    return {static_cast<T *>(await(dtype_of<T>, here)), static_cast<size_t>(size())};
  }
  [[nodiscard]] int64_t size() const;

private:
  friend void upload_async(const Array &to, const Pinned &from, Location here);
  friend void download_async(const Pinned &to, const Array &from, Location here);
  struct State;
  [[nodiscard]] void *await(DType dtype, Location here) const;

  std::shared_ptr<State> state_;
};

/// These enqueue the copy on the current stream, and return.
void upload_async(const Array &to, const Pinned &from, Location here = Location::current());
void download_async(const Pinned &to, const Array &from, Location here = Location::current());

/// A device's copy of row-major host memory that the caller owns, and keeps alive. Nothing moves
/// unless it is asked to, on any device. As an argument of a kernel, it is its array.
class Mirror {
public:
  /// Uploads the elements.
  Mirror(HostSpan<void> host, const Shape &shape, std::optional<Device> device = {},
         Location here = Location::current());

  [[nodiscard]] const Array &array() const { return array_; }
  void upload(Location here = Location::current()) const {
    fusec::upload(array_, readable(), here);
  }
  void download(Location here = Location::current()) const { fusec::download(host_, array_, here); }

  [[nodiscard]] std::vector<KernelArgument> kernel_arguments(Device /*device*/) const {
    return {array_};
  }

private:
  [[nodiscard]] HostSpan<const void> readable() const {
    return {host_.data, host_.size, host_.dtype};
  }

  HostSpan<void> host_;
  Array array_;
};

} // namespace fusec
