// What an Array is made of: a storage, which its views share, and a view of it.
#pragma once

#include "compiler/api/value.h"
#include "fusec/array.h"

#include <list>
#include <mutex>
#include <thread>

namespace fusec::api {

/// Guards the lazy graph. It is never held while compiling or launching, nor while a value may be
/// destroyed, since that can run a release callback.
std::mutex &graphMutex();

/// A variable: its type never changes, and each write gives it a new value.
class Storage : public std::enable_shared_from_this<Storage> {
public:
  struct Traits {
    bool weak = false;
    bool readOnly = false;
    /// The Tracer that it belongs to, or 0.
    uint64_t trace = 0;
  };

  Storage(ValuePtr initial, Device device, Traits traits);
  /// For elements in memory that no other storage has seen. It takes no lock.
  Storage(DType dtype, BlockPtr block, Device device, Traits traits);
  ~Storage();
  Storage(const Storage &) = delete;
  Storage &operator=(const Storage &) = delete;

  [[nodiscard]] ValuePtr read() const;
  void write(ValuePtr next);
  [[nodiscard]] bool isShared() const { return shared_; }
  [[nodiscard]] bool isSharded() const { return sharded_.load(std::memory_order_relaxed); }

  // The functions below need graphMutex().

  [[nodiscard]] const ValuePtr &value() const { return value_; }
  /// If it is shared: the leaf in whose memory every write must land. Otherwise null.
  [[nodiscard]] const ValuePtr &home() const { return home_; }
  /// Its value is in memory, and has no pending reader.
  void share();
  /// Its value has been evaluated. Returns its former home.
  ValuePtr settled();
  /// A host scalar can be the operand of many values, so it cannot itself move into memory.
  void wrapHostScalar();
  /// The storages, traced ones aside, whose values are pending, oldest first.
  static const std::list<Storage *> &pending();
  /// The thread that gave it its value.
  [[nodiscard]] std::thread::id writer() const { return writer_; }

  const DType dtype;
  const ViewPtr whole;
  const Shape &shape = whole->layout.shape;
  const Strides &strides = whole->layout.strides;
  const Device device;
  const Traits traits;
  /// How often an Array that held it was made to hold another. A trace that captured it cannot
  /// tell which Array that was, and so is out of date.
  std::atomic<uint64_t> rebindings = 0;
  /// Of a traced storage: whether the trace relied on its strides.
  bool stridesMatter = false;
  /// Of a traced storage that stands for a view which no strides can reach: the elements that it
  /// is gathered from at each use, and scattered to after each write.
  std::shared_ptr<const Places> origin;

private:
  /// Returns the value that it held.
  ValuePtr hold(ValuePtr next);
  void listAsPending(bool pending);

  const uint64_t lineage_;
  ValuePtr value_;
  ValuePtr home_;
  std::atomic<bool> shared_ = false;
  std::atomic<bool> sharded_ = false;
  std::thread::id writer_;
  std::optional<std::list<Storage *>::iterator> entry_;
};

using StoragePtr = std::shared_ptr<Storage>;

struct Handle {
  StoragePtr storage;
  /// It belongs to the storage if it shows the whole, and else to a struct derived from this.
  const View &view;
};

/// An Array of all of `storage`.
Array wholeOf(StoragePtr storage);
/// A new array; inside a trace, a traced one. This may flush.
Array makeArray(ValuePtr value, Device device, bool weak = false);
/// A new array that is never traced.
Array makeArray(DType dtype, BlockPtr block, Device device, bool readOnly = false);

/// `x` seen through one more step; or a copy, if strides cannot express that.
Array applyStep(const Array &x, const ViewStep &step);
ValuePtr read(const Array &x);
/// `value` has the dtype and the shape of `x`. This may flush.
void write(const Array &x, ValuePtr value);

/// True only if the two are sure to be equal.
bool knownEqual(const ValuePtr &a, const ValuePtr &b);

/// The array, or else the number as an array with no axes.
Array arrayOf(const Operand &operand);
/// The operand's elements in `dtype`. A weak one must be in range.
ValuePtr readAs(const Operand &operand, DType dtype);
/// Fails if `device` is set and is not that of `x`; otherwise sets it.
void joinDevice(std::optional<Device> &device, const Array &x);

} // namespace fusec::api
