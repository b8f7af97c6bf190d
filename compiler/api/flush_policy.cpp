// When laziness stops: at shared memory, and where the pending graph has grown too large.
#include "compiler/api/call.h"
#include "compiler/api/flush.h"
#include "compiler/api/repeats.h"
#include "compiler/api/selection.h"
#include "compiler/api/tracer.h"
#include "fusec/interop.h"
#include "runtime/core/log.h"

#include <algorithm>
#include <exception>

namespace fusec {
namespace api {

/// The shared storages that have been written in an ExclusiveScope. Holding them makes a write land
/// even if its array is gone.
struct DeferredWork {
  std::vector<StoragePtr> written;
};

namespace {

constexpr int kMaxPendingNodes = 8192;
/// A chain of values is measured once in this many links, which keeps an operation's cost low.
constexpr int kMeasureEvery = 64;
constexpr int64_t kMaxOrphanBytes = 256 << 20;

/// That of this thread's outermost ExclusiveScope.
thread_local DeferredWork *deferred = nullptr;

/// The serial number before which the graph that this thread last measured cannot be due.
thread_local uint64_t quietUntil = 0;

/// The bytes of orphans that the last attempt could not free, or fewer if some have gone since.
std::atomic<int64_t> stubbornBytes = 0;

/// Leaves out those that another thread is destroying.
std::vector<StoragePtr> retain(std::span<Storage *const> storages) {
  std::vector<StoragePtr> retained;
  for (Storage *storage : storages)
    if (StoragePtr alive = storage->weak_from_this().lock())
      retained.push_back(std::move(alive));
  return retained;
}

/// The size of the graph behind a value, all of which then counts as measured.
struct Measure {
  explicit Measure(const ValuePtr &value) {
    Walk walk;
    walk.add(value);
    for (int i = 0; i < walk.size(); ++i) {
      if (value->collective && !walk[i]->collective)
        continue;
      ++nodes;
      walk[i]->unmeasured.store(0, std::memory_order_relaxed);
      if (walk[i]->block)
        largestLeaf = std::max(largestLeaf, walk[i]->bytes());
    }
  }

  int nodes = 0;
  int64_t largestLeaf = 0;
};

/// Flushes a loop's oldest turns, as often as there are enough. Other work is flushed where it
/// stands. A value that is larger than all the memory behind it, such as the differences of all
/// pairs, is a bad place for that, since a reduction probably follows; and so is a loop that will
/// soon have enough turns. The limit is twice as high there.
void limitNodes(const StoragePtr &storage) {
  while (true) {
    std::unique_lock lock(graphMutex());
    const ValuePtr &value = storage->value();
    const Measure measure(value);
    if (measure.nodes <= kFlushedOps) {
      quietUntil = value->serial + kFlushedOps - measure.nodes;
      return;
    }
    const Repeats repeats = findRepeats(*storage);
    quietUntil = value->serial + repeats.lacking;
    const bool badPlace = repeats.found || value->bytes() > measure.largestLeaf;
    lock.unlock();
    if (repeats.state.empty()) {
      if (measure.nodes > (badPlace ? 2 : 1) * kMaxPendingNodes)
        flush({&storage, 1});
      return;
    }
    flush(repeats.state, storage->device, repeats.hopes);
  }
}

/// Flushes the values that keep dropped arrays alive, if their results take much less memory.
void freeOrphans() {
  const int64_t orphaned = orphanBytes();
  if (orphaned < stubbornBytes)
    stubbornBytes = orphaned;
  if (orphaned - stubbornBytes < kMaxOrphanBytes)
    return;

  std::vector<StoragePtr> readers;
  int64_t needed = 0;
  {
    const std::lock_guard lock(graphMutex());
    std::vector<Storage *> found = pendingReaders([](const Value &leaf) { return leaf.orphan; });
    // Work on shared memory belongs on the stream of the thread that deferred it.
    std::erase_if(found, [&](const Storage *storage) {
      return storage->value()->bytes() > orphaned || storage->value()->readsShared ||
             storage->home() || storage->value()->collective;
    });
    for (const Storage *storage : found)
      needed += storage->value()->bytes();
    readers = retain(found);
  }
  if (2 * needed < orphaned)
    flush(readers);
  stubbornBytes = orphanBytes();
}

/// Gives the pending readers of a leaf a copy of it. That stands in for flushing them when they are
/// collective, since the other ranks may have no reason to.
void detachReaders(const ValuePtr &leaf, Device device) {
  const ValuePtr copy = makeAlias(leaf);
  flush({&copy, 1}, device);
  const std::lock_guard lock(graphMutex());
  Walk walk;
  for (const Storage *storage : Storage::pending())
    walk.add(storage->value());
  // The walk borrows the pointers that are about to change.
  std::vector<Value *> readers;
  for (int i = 0; i < walk.size(); ++i)
    if (!walk[i]->operands.empty())
      readers.push_back(walk[i].get());
  for (Value *reader : readers) {
    std::ranges::replace(reader->operands, leaf, copy);
    reader->readsShared = std::ranges::any_of(
        reader->operands, [](const ValuePtr &operand) { return operand->readsShared.load(); });
  }
}

void detachFromSharedMemory(const Storage &storage) {
  std::vector<ValuePtr> leaves;
  {
    const std::lock_guard lock(graphMutex());
    Walk walk;
    walk.add(storage.value());
    for (int i = 0; i < walk.size(); ++i)
      if (walk[i]->block && walk[i]->readsShared)
        leaves.push_back(walk[i]);
  }
  for (const ValuePtr &leaf : leaves)
    detachReaders(leaf, storage.device);
}

void flushDeferred() {
  std::vector<StoragePtr> storages;
  {
    const std::lock_guard lock(graphMutex());
    std::vector<Storage *> found;
    for (Storage *storage : Storage::pending())
      if (storage->writer() == std::this_thread::get_id() &&
          (storage->home() || storage->value()->readsShared))
        found.push_back(storage);
    storages = retain(found);
  }
  flush(storages);
}

/// What must be in memory for the arrays to be: of a selection, its buffer and its count.
Few<StoragePtr> storagesBehind(std::span<const Array> arrays) {
  Few<StoragePtr> storages;
  auto add = [&](const Array &array) {
    requireConcrete(array);
    storages.push_back(array.handle().storage);
  };
  for (const Array &array : arrays) {
    if (const Selection *selection = Tracer::current() ? nullptr : array.selection())
      std::ranges::for_each(selection->compact(), add);
    else
      add(array);
  }
  return storages;
}

} // namespace

void flushIfDue(const StoragePtr &storage) {
  bool shared = false;
  bool due = false;
  bool grown = false;
  bool collective = false;
  {
    const std::lock_guard lock(graphMutex());
    shared = storage->home() != nullptr;
    due = !deferred && (shared || storage->value()->readsShared);
    const Value &value = *storage->value();
    // Serial numbers differ between ranks.
    collective = value.collective;
    const bool quiet = !collective && value.serial < quietUntil;
    grown = value.unmeasured >= (quiet ? kFlushedOps : kMeasureEvery);
  }
  if (deferred && shared) {
    std::vector<StoragePtr> &written = deferred->written;
    if (std::find(written.begin(), written.end(), storage) == written.end())
      written.push_back(storage);
  }
  if (due && collective && !shared) {
    detachFromSharedMemory(*storage);
    due = false;
  }
  if (due)
    flush({&storage, 1});
  else if (grown)
    limitNodes(storage);
  freeOrphans();
}

void landAliasedWrites(const Storage &storage) {
  if (!deferred || deferred->written.empty())
    return;
  std::vector<StoragePtr> aliases;
  {
    const std::lock_guard lock(graphMutex());
    if (!storage.home())
      return;
    for (const StoragePtr &other : deferred->written)
      if (other.get() != &storage &&
          other->home()->block->range().overlaps(storage.home()->block->range()))
        aliases.push_back(other);
  }
  flush(aliases);
}

Few<BlockPtr> blocksOf(std::span<Storage *const> storages) {
  for (const Storage *storage : storages) {
    if (storage->isSharded())
      fail("this needs an array's memory, and the array is sharded. Take this rank's rows with "
           "mpi.local, or all of them with mpi.gather.");
    if (deferred)
      landAliasedWrites(*storage);
  }
  for (;; flush(retain(storages))) {
    const std::lock_guard lock(graphMutex());
    if (!std::ranges::all_of(storages,
                             [](const Storage *one) { return one->value()->block != nullptr; }))
      continue;
    Few<BlockPtr> blocks;
    blocks.reserve(storages.size());
    for (const Storage *storage : storages)
      blocks.push_back(storage->value()->block);
    return blocks;
  }
}

BlockPtr blockOf(Storage &storage) { return blocksOf(std::array{&storage}).front(); }

void flushReaders(const Storage &storage) {
  std::vector<StoragePtr> readers;
  ValuePtr readByRanks;
  {
    const std::lock_guard lock(graphMutex());
    const ValuePtr &leaf = storage.value();
    if (leaf.use_count() == 1 || !leaf->block)
      return;
    readers = retain(pendingReadersOf(*leaf));
    for (const StoragePtr &reader : readers)
      if (reader->value()->collective && !leaf->block->isShared())
        readByRanks = leaf;
  }
  if (readByRanks)
    detachReaders(readByRanks, storage.device);
  else
    flush(readers);
}

} // namespace api

ExclusiveScope::ExclusiveScope(Location here)
    : location_(here), exceptions_(std::uncaught_exceptions()) {
  if (api::deferred)
    return;
  work_ = std::make_unique<api::DeferredWork>();
  api::deferred = work_.get();
}

ExclusiveScope::~ExclusiveScope() noexcept(false) {
  if (!work_)
    return;
  api::deferred = nullptr;
  const api::Call call("ExclusiveScope", location_);
  try {
    api::flushDeferred();
  } catch (const std::exception &error) {
    if (std::uncaught_exceptions() == exceptions_)
      throw;
    rt::logWarning("work that an ExclusiveScope had deferred failed: {}", error.what());
  }
}

void eval(const std::vector<Array> &arrays, Location here) {
  const api::Call call("eval", here);
  if (api::Tracer::current())
    return;
  api::flush(api::storagesBehind(arrays));
}

Explanation explain(const std::vector<Array> &arrays, Location here) {
  const api::Call call("explain", here);
  return api::explainFlush(api::storagesBehind(arrays), false);
}

Explanation explain(Measured /*tag*/, const std::vector<Array> &arrays, Location here) {
  const api::Call call("explain", here);
  return api::explainFlush(api::storagesBehind(arrays), true);
}

} // namespace fusec
