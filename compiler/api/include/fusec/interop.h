// Arrays in device memory that other code can touch. Array::data() is the way out.
//
// An operation on such a shared array is enqueued before it returns, and a write lands in that very
// memory. So it fuses with nothing that follows, except under jit or in an ExclusiveScope.
#pragma once

#include "fusec/array.h"

#include <functional>
#include <memory>
#include <optional>

namespace fusec {
namespace api {
struct DeferredWork;
} // namespace api

struct BorrowOptions {
  /// In elements; they may be zero or negative. Row-major if empty.
  Strides strides;
  /// Also implied by strides under which two elements may share an address.
  bool read_only = false;
  /// Called once, on any thread, when no array needs the memory and all work on it has finished. It
  /// must not throw, and it is not called if `borrow` throws.
  std::function<void()> release;
  /// The stream on which the contents are ready, and so the device. By default, the current one.
  std::optional<Stream> stream;
};

/// An array over the caller's device memory, with no copy. `data` is its first element.
Array borrow(void *data, const Shape &shape, DType dtype, BorrowOptions options = {},
             Location here = Location::current());

/// A promise that, while it lives, nothing but this thread's fusec calls touches the shared arrays
/// that they use. Operations on those are then deferred and fused like any others.
class ExclusiveScope {
public:
  explicit ExclusiveScope(Location here = Location::current());
  /// Enqueues all that was deferred on shared arrays. A failure is thrown, unless another exception
  /// is in flight; then it is logged.
  ~ExclusiveScope() noexcept(false);
  ExclusiveScope(const ExclusiveScope &) = delete;
  ExclusiveScope &operator=(const ExclusiveScope &) = delete;

private:
  std::unique_ptr<api::DeferredWork> work_;
  Location location_;
  int exceptions_;
};

} // namespace fusec
