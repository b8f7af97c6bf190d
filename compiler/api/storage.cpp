// Storages, and reading and writing them through arrays.
#include "compiler/api/storage.h"

#include "compiler/api/call.h"
#include "compiler/api/flush.h"
#include "compiler/api/places.h"
#include "compiler/api/recycled.h"
#include "compiler/api/sharded/splits.h"
#include "compiler/api/tracer.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/creation.h"

namespace fusec::api {
namespace {

std::atomic<uint64_t> storageCount = 0;

/// Never destroyed, since arrays in static variables outlive any other.
std::list<Storage *> &pendingList() {
  static auto &list = *new std::list<Storage *>;
  return list;
}

/// The storage that stands for `storage` in the current trace, or outside any.
Storage &visible(const StoragePtr &storage) {
  Tracer *tracer = Tracer::current();
  if (storage->traits.trace == (tracer ? tracer->id() : 0)) {
    if (!tracer)
      landAliasedWrites(*storage);
    else if (storage->origin)
      storage->write(storage->origin->gather());
    return *storage;
  }
  if (storage->traits.trace != 0 && !(tracer && tracer->isBlock()))
    failEscaped();
  return tracer->capture(storage);
}

/// A value that some storage has held will be copied, into row-major memory.
ViewPtr wholeViewOf(const Value &initial) {
  const std::lock_guard lock(graphMutex());
  return initial.block && initial.lineage == 0 && !initial.op.split ? initial.block->whole()
                                                                    : rowMajorView(initial.shape());
}

/// A sharded array keeps its rows, and one in shared memory stays whole. Any other is sharded from
/// the time that a sharded value is written to it.
ValuePtr placedFor(const Storage &storage, ValuePtr next) {
  if (storage.isSharded()) {
    const compiler::Split old = storage.read()->op.split, given = next->op.split;
    if (!given || (given.axis == old.axis && given.division != old.division))
      return placed(std::move(next), old);
  }
  return storage.isShared() && next->op.split ? placed(std::move(next)) : next;
}

struct PartHandle : Handle {
  PartHandle(StoragePtr storage, View view)
      : Handle{std::move(storage), part}, part(std::move(view)) {}

  View part;
};

} // namespace

std::mutex &graphMutex() {
  static auto &mutex = *new std::mutex;
  return mutex;
}

Storage::Storage(ValuePtr initial, Device device, Traits traits)
    : dtype(initial->dtype()), whole(wholeViewOf(*initial)), device(device), traits(traits),
      lineage_(++storageCount) {
  const std::lock_guard lock(graphMutex());
  hold(std::move(initial));
  if (value_->block && value_->block->isShared())
    share();
}

Storage::Storage(DType dtype, BlockPtr block, Device device, Traits traits)
    : dtype(dtype), whole(block->whole()), device(device), traits(traits),
      lineage_(++storageCount) {
  hold(makeResident(dtype, shape, std::move(block)));
  if (value_->block->isShared())
    share();
}

Storage::~Storage() {
  const std::lock_guard lock(graphMutex());
  listAsPending(false);
  if (value_->owner == this) {
    value_->owner = nullptr;
    value_->markOrphan();
  }
}

ValuePtr Storage::hold(ValuePtr next) {
  const bool hostScalar = next->onHost || next->isNumber();
  // Each storage needs a value of its own, for that value's memory will be the storage's.
  if (hostScalar ? !traits.weak : next->lineage != 0 || (value_ && next->block))
    next = makeAlias(std::move(next));
  if (value_ && value_->owner == this) {
    value_->owner = nullptr;
    value_->markOrphan();
  }
  if (!hostScalar || !traits.weak) {
    next->owner = this;
    next->lineage = lineage_;
    next->isWrite = value_ != nullptr;
  }
  sharded_.store(bool(next->op.split), std::memory_order_relaxed);
  writer_ = std::this_thread::get_id();
  listAsPending(next->owner == this && !next->block && traits.trace == 0);
  return std::exchange(value_, std::move(next));
}

void Storage::listAsPending(bool pending) {
  if (pending && !entry_) {
    entry_ = pendingList().insert(pendingList().end(), this);
  } else if (!pending && entry_) {
    pendingList().erase(*entry_);
    entry_.reset();
  }
}

ValuePtr Storage::read() const {
  const std::lock_guard lock(graphMutex());
  // Arithmetic on a known number then stays on the host.
  return value_->isAlias() && value_->operands[0]->isNumber() ? value_->operands[0] : value_;
}

void Storage::write(ValuePtr next) {
  ValuePtr former;
  const std::lock_guard lock(graphMutex());
  former = hold(std::move(next));
}

void Storage::share() {
  value_->block->share();
  value_->readsShared = true;
  shared_ = true;
  home_ = value_;
}

ValuePtr Storage::settled() {
  listAsPending(false);
  return home_ ? std::exchange(home_, value_) : nullptr;
}

void Storage::wrapHostScalar() {
  if (value_->owner != this)
    hold(makeAlias(value_));
}

const std::list<Storage *> &Storage::pending() { return pendingList(); }

Array wholeOf(StoragePtr storage) {
  const View &view = *storage->whole;
  return Array(makeRecycled<Handle>(Handle{std::move(storage), view}));
}

Array makeArray(ValuePtr value, Device device, bool weak) {
  const Tracer *tracer = Tracer::current();
  auto storage = makeRecycled<Storage>(
      std::move(value), device, Storage::Traits{.weak = weak, .trace = tracer ? tracer->id() : 0});
  if (!tracer)
    flushIfDue(storage);
  return wholeOf(std::move(storage));
}

Array makeArray(DType dtype, BlockPtr block, Device device, bool readOnly) {
  return wholeOf(makeRecycled<Storage>(dtype, std::move(block), device,
                                       Storage::Traits{.readOnly = readOnly}));
}

Array applyStep(const Array &x, const ViewStep &step) {
  checkShape(step.shape);
  const auto &[storage, view] = x.handle();
  if (step.kind == ViewStep::Kind::Reshape && storage->traits.trace != 0)
    storage->stridesMatter = true;
  std::optional<View> next = view.then(step, storage->shape);
  if (!next)
    return makeArray(reshapeTo(read(x), step.shape), storage->device);
  return Array(std::make_shared<PartHandle>(storage, std::move(*next)));
}

ValuePtr read(const Array &x) {
  return readThrough(visible(x.handle().storage).read(), x.handle().view);
}

void write(const Array &x, ValuePtr value) {
  if (!x.is_writable())
    fail("the array is read-only: it is a broadcast, or was borrowed so. Write to a copy().");
  const Handle &handle = x.handle();
  Storage &storage = visible(handle.storage);
  if (&storage != handle.storage.get() && Tracer::current()->isBlock())
    fail("a loop's body, or a side of a cond, writes to an array from outside. Add that array to "
         "the state, or "
         "return a changed copy.");
  if (x.size() == 0)
    return;
  // Two statements, so that no temporary holds the old value while the flush looks at its readers.
  value = placedFor(storage, writeThrough(storage.read(), handle.view, std::move(value)));
  storage.write(std::move(value));
  if (storage.origin)
    storage.origin->scatter(fuse::ScatterKind::Assign, storage.read());
  if (Tracer *tracer = Tracer::current())
    tracer->noteWrite();
  else
    flushIfDue(handle.storage);
}

Array arrayOf(const Operand &operand) {
  return operand.array() ? *operand.array() : full({}, operand);
}

ValuePtr readAs(const Operand &operand, DType dtype) {
  if (const Array *array = operand.array())
    return castTo(read(*array), dtype, array->is_weak() ? kCheckedCast : 0);
  return makeNumber(convertNumber(*operand.number(), dtype));
}

void joinDevice(std::optional<Device> &device, const Array &x) {
  const Tracer *tracer = Tracer::current();
  if (device && *device != x.device() && !(tracer && tracer->mode() == Tracer::Mode::Standalone))
    fail("the arrays are on different devices, {} and {}. Move one with to_device().",
         device->name(), x.device().name());
  device = x.device();
}

} // namespace fusec::api
