// Evaluating the lazy graph: flush.cpp has how, and flush_policy.cpp has when.
#pragma once

#include "compiler/api/storage.h"
#include "fusec/program.h"

#include <functional>
#include <span>
#include <string>

namespace fusec::api {

/// Enqueues the work that gives each storage a value in memory: one program for each device.
void flush(std::span<const StoragePtr> storages);
/// The same for values on one device, which storages may have held once, or never. If they are
/// collective, `hopes` are stored too where every rank has them; by default those are its records.
void flush(std::span<const ValuePtr> values, Device device,
           std::optional<std::span<const ValuePtr>> hopes = {});
/// What `flush` would run. It changes nothing.
Explanation explainFlush(std::span<const StoragePtr> storages, bool measure);

/// The storages whose pending values depend on a leaf that passes `test`. It needs graphMutex().
std::vector<Storage *> pendingReaders(const std::function<bool(const Value &leaf)> &test);
/// The same for the leaves that a write to the memory of `leaf` would change.
std::vector<Storage *> pendingReadersOf(const Value &leaf);

/// Follows each operation that is not traced, with the storage that it made or wrote. It flushes if
/// shared memory is involved, or if the pending graph has too many nodes or holds too much memory.
void flushIfDue(const StoragePtr &storage);
/// Flushes this thread's deferred writes to other storages that share addresses with this one.
void landAliasedWrites(const Storage &storage);

/// Flushes the storages, and returns the memory that holds their current values.
Few<BlockPtr> blocksOf(std::span<Storage *const> storages);
BlockPtr blockOf(Storage &storage);
/// Flushes all that still reads the storage's memory, so that it may be overwritten.
void flushReaders(const Storage &storage);

} // namespace fusec::api
