// An array in device memory, and the order of the streams that work on it.
#pragma once

#include "compiler/api/view.h"
#include "fusec/dtype.h"
#include "fusec/memory.h"
#include "fusec/shape.h"
#include "runtime/core/plan.h"

#include <functional>
#include <mutex>

namespace fusec::api {

/// The addresses from `begin` up to `end`. Arrays that interleave count as overlapping.
struct AddressRange {
  uintptr_t begin = 0;
  uintptr_t end = 0;

  static AddressRange of(const void *first, DType dtype, const Shape &shape,
                         const Strides &strides);
  [[nodiscard]] bool overlaps(AddressRange other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }
};

/// What the compiler may assume of an array whose first element is at `first`.
rt::Parameter parameterFor(const void *first, DType dtype, const Shape &shape,
                           const Strides &strides);

enum class Access : uint8_t { Read, Write };

class Block {
public:
  /// Row-major and uninitialised, for work on `stream`.
  Block(DType dtype, const Shape &shape, const Stream &stream);
  /// Another's memory, which is ready on `stream`.
  Block(void *first, DType dtype, const Shape &shape, Strides strides, Stream stream);
  ~Block();
  Block(const Block &) = delete;
  Block &operator=(const Block &) = delete;

  [[nodiscard]] std::byte *first() const { return first_; }
  [[nodiscard]] const Strides &strides() const { return whole_->layout.strides; }
  [[nodiscard]] const ViewPtr &whole() const { return whole_; }
  [[nodiscard]] AddressRange range() const { return range_; }
  /// The memory that we hold for it, which is none if it is borrowed.
  [[nodiscard]] int64_t ownedBytes() const { return allocation_.bytes(); }

  /// Whether code other than ours may touch it. That is never undone.
  [[nodiscard]] bool isShared() const { return shared_; }
  void share() { shared_ = true; }
  void releaseWith(std::function<void()> release) { release_ = std::move(release); }

  /// Holds back `stream` until the earlier work that conflicts with this access has finished.
  void prepare(const Stream &stream, Access access) {
    if (soleStream_.load(std::memory_order_acquire) != stream.handle())
      orderAcrossStreams(stream, access);
  }
  /// Another library will work on it on this stream, so the pool must not reuse it early.
  void noteForeignUse(const Stream &stream) {
    allocation_.used_on(stream);
    lent_ = true;
  }

private:
  void orderAcrossStreams(const Stream &stream, Access access);

  Allocation allocation_;
  std::byte *first_;
  ViewPtr whole_;
  AddressRange range_;
  std::atomic<bool> shared_ = false;
  std::atomic<bool> lent_ = false;
  std::function<void()> release_;

  /// The handle of the only stream that has worked on it. Once there is a second, `this`.
  std::atomic<const void *> soleStream_;
  std::mutex streamsMutex_;
  Stream writer_;
  /// The other streams that have read it since; each already waits for the writer.
  std::vector<Stream> readers_;
};

using BlockPtr = std::shared_ptr<Block>;

} // namespace fusec::api
