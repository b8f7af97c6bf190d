// Turns pending values into one program, runs it, and leaves its results in their place.
//
// A flush is laid out and committed under the graph's lock, and compiled and launched without it.
// In between, its results are marked as in flight, and another flush that needs one waits.
#include "compiler/api/flush.h"

#include "compiler/api/plans.h"

#include <algorithm>
#include <condition_variable>
#include <unordered_set>

namespace fusec::api {
namespace {

/// A held value with this many ops behind it is worth storing, the first time that it is computed.
constexpr int kLongHistory = 48;
/// A held value that is larger than all that its program reads and writes is stored only when this
/// many ops behind it are being repeated, as in a loop.
constexpr int kLongRepeat = 16;

std::condition_variable &landed() {
  static auto &condition = *new std::condition_variable;
  return condition;
}

/// Each points to a reference that outlives the flush's layout.
using Roots = std::vector<const ValuePtr *>;

bool isSharedWrite(const Value &value) {
  return !value.block && value.owner && value.owner->home();
}

/// Walks the roots. A write to shared memory cannot go elsewhere, so whatever still reads that
/// memory becomes a root too.
Walk gather(Roots &roots, Device device) {
  std::vector<const Value *> homes;
  while (true) {
    Walk walk;
    for (const ValuePtr *root : roots)
      walk.add(*root);
    const size_t known = homes.size();
    for (int i = 0; i < walk.size(); ++i) {
      if (!isSharedWrite(*walk[i]))
        continue;
      const ValuePtr &home = walk[i]->owner->home();
      walk.add(home);
      if (std::find(homes.begin(), homes.end(), home.get()) == homes.end())
        homes.push_back(home.get());
    }
    if (homes.size() == known)
      return walk;
    for (size_t i = known; i < homes.size(); ++i)
      for (const Storage *reader : pendingReadersOf(*homes[i]))
        if (reader->device == device)
          roots.push_back(&reader->value());
  }
}

/// What becomes of a value of the walk.
struct Fate {
  /// Whether a storage, or a pending value outside this flush, refers to it.
  bool held = false;
  bool stored = false;
  /// Whether anything can still reach it after the flush.
  bool survives = false;
};

/// A value that is held may be a mere name, or a temporary of the C++ expression that is being
/// printed. So it is stored only if it is state: written to, costly, or computed for a second time.
std::vector<Fate> decideFates(const Walk &walk, const Roots &roots) {
  std::vector<Fate> fates(walk.size());
  std::vector<long> uses(walk.size());
  int64_t largest = 0;
  for (const ValuePtr *root : roots) {
    fates[(*root)->position].stored = true;
    largest = std::max(largest, (*root)->bytes());
  }
  for (int i = 0; i < walk.size(); ++i) {
    if (walk[i]->block)
      largest = std::max(largest, walk[i]->bytes());
    for (const ValuePtr &operand : walk[i]->operands)
      ++uses[operand->position];
  }

  // The longest paths of unstored ops that end at each value: of any, and of repeated ones.
  std::vector<int> history(walk.size());
  std::vector<int> repeated(walk.size());
  for (int i = 0; i < walk.size(); ++i) {
    const Value &value = *walk[i];
    Fate &fate = fates[i];
    fate.held = walk[i].use_count() > uses[i];
    if (value.operands.empty())
      continue;
    for (const ValuePtr &operand : value.operands) {
      history[i] = std::max(history[i], history[operand->position]);
      repeated[i] = std::max(repeated[i], repeated[operand->position]);
    }
    history[i] += value.isFree() ? 0 : 1;
    repeated[i] += !value.isFree() && value.computedBefore ? 1 : 0;
    if (value.op.opcode == Opcode::Loop)
      continue;
    if (value.owner && value.isWrite && (isSharedWrite(value) || value.bytes() <= largest))
      fate.stored = true;
    else if (fate.held && value.bytes() <= largest)
      fate.stored |= repeated[i] > 0 || history[i] >= kLongHistory;
    else if (fate.held)
      fate.stored |= repeated[i] >= kLongRepeat;
    if (fate.stored)
      history[i] = repeated[i] = 0;
  }

  for (int i = walk.size(); i-- > 0;) {
    fates[i].survives |= fates[i].held;
    if (fates[i].survives && !fates[i].stored)
      for (const ValuePtr &operand : walk[i]->operands)
        fates[operand->position].survives = true;
  }
  return fates;
}

/// One program, and the values on either side of it.
class Flush {
public:
  Flush(const Walk &walk, const Roots &roots, Device device) : device_(device) {
    const std::vector<Fate> fates = decideFates(walk, roots);
    Walk::Lowered lowered = walk.lower();
    graph_ = std::move(lowered.graph);
    arguments_ = std::move(lowered.arguments);

    std::vector<int> dying;
    for (int i = 0; i < std::ssize(arguments_); ++i) {
      const Value &argument = *arguments_[i];
      const Block *block = argument.block.get();
      parameters_.push_back(
          block ? parameterFor(block->first(), argument.dtype(), argument.shape(), block->strides())
                : scalarParameter(argument.dtype()));
      if (block && !block->isShared() && !fates[argument.position].survives)
        dying.push_back(i);
    }

    for (int i = 0; i < walk.size(); ++i) {
      const Value &value = *walk[i];
      if (!fates[i].stored) {
        if (fates[i].survives && !value.operands.empty())
          unstored_.push_back(walk[i].get());
        continue;
      }
      compiler::Output output = {lowered.nodes[i]};
      if (isSharedWrite(value))
        output.into = graph_.nodes[lowered.nodes[value.owner->home()->position]].numbers[0];
      graph_.outputs.push_back(output);
      results_.push_back(walk[i]);
    }
    reuseMemory(roots, std::move(dying));
  }

  [[nodiscard]] std::string explain() const {
    return Program(planFor(graph_, parameters_, device_)).explain();
  }

  /// `lock` has been held since the flush was laid out, and is released on return.
  void run(std::unique_lock<std::mutex> &lock) {
    for (Value *value : unstored_)
      value->computedBefore = true;
    markInFlight(true);
    lock.unlock();
    std::vector<BlockPtr> blocks;
    try {
      blocks = launch();
    } catch (...) {
      const std::lock_guard relock(graphMutex());
      markInFlight(false);
      throw;
    }
    commit(std::move(blocks));
  }

private:
  /// A storage's value takes over the argument that held an older one, if that dies here. A root
  /// that no storage holds is the state of a loop, many turns on, and takes any that fits.
  void reuseMemory(const Roots &roots, std::vector<int> dying) {
    std::unordered_set<const Value *> state;
    for (const ValuePtr *root : roots)
      if (!(*root)->owner)
        state.insert(root->get());
    auto pairUp = [&](auto fits) {
      for (size_t i = results_.size(); i-- > 0;) {
        std::optional<int> &into = graph_.outputs[i].into;
        const auto old = std::ranges::find_if(dying, [&](int argument) {
          return !into && fits(*results_[i], *arguments_[argument]);
        });
        if (old != dying.end()) {
          into = *old;
          dying.erase(old);
        }
      }
    };
    pairUp([&](const Value &result, const Value &old) {
      return result.lineage != 0 && result.lineage == old.lineage &&
             (result.owner || state.contains(&result));
    });
    if (!state.empty())
      pairUp([&](const Value &result, const Value &old) {
        return result.dtype() == old.dtype() && result.shape() == old.shape() &&
               state.contains(&result);
      });
  }

  void markInFlight(bool inFlight) {
    for (const ValuePtr &result : results_)
      result->inFlight = inFlight;
    if (!inFlight)
      landed().notify_all();
  }

  /// Only shared memory can be reached through two blocks.
  [[nodiscard]] bool isOverwrittenThroughAlias(const Block &block) const {
    return block.isShared() &&
           std::any_of(graph_.outputs.begin(), graph_.outputs.end(), [&](const auto &output) {
             const Block *written = output.into ? arguments_[*output.into]->block.get() : &block;
             return written != &block && written->range().overlaps(block.range());
           });
  }

  [[nodiscard]] std::vector<BlockPtr> launch() const {
    const ExecutablePtr executable = executableFor(graph_, parameters_, device_);
    const Stream stream = current_stream(device_);

    std::vector<BlockPtr> blocks;
    std::vector<void *> addresses;
    for (size_t i = 0; i < results_.size(); ++i) {
      const std::optional<int> into = graph_.outputs[i].into;
      blocks.push_back(
          into ? arguments_[*into]->block
               : std::make_shared<Block>(results_[i]->dtype(), results_[i]->shape(), stream));
      blocks.back()->prepare(stream, Access::Write);
      addresses.push_back(blocks.back()->first());
    }

    std::vector<uint64_t> slots;
    std::vector<Allocation> snapshots;
    for (const ValuePtr &argument : arguments_) {
      Block *block = argument->block.get();
      if (!block) {
        slots.push_back(numberOf(*argument).bits());
        continue;
      }
      block->prepare(stream, Access::Read);
      std::byte *first = block->first();
      if (isOverwrittenThroughAlias(*block))
        first = snapshot(*block, stream, snapshots.emplace_back());
      slots.push_back(reinterpret_cast<uintptr_t>(first));
    }
    for (const ValuePtr &argument : arguments_)
      if (!argument->block)
        rt::appendImaginaryPart(slots, numberOf(*argument));
    executable->run(slots, addresses, stream);
    return blocks;
  }

  /// Copies the block to `copy`, with its strides and alignment, and returns the first element.
  static std::byte *snapshot(const Block &block, const Stream &stream, Allocation &copy) {
    const auto [begin, end] = block.range();
    const auto bytes = static_cast<int64_t>(end - begin);
    const auto skew = static_cast<int64_t>(begin % rt::kVectorBytes);
    const auto before = reinterpret_cast<uintptr_t>(block.first()) - begin;
    copy = Allocation(skew + bytes, stream);
    std::byte *lowest = static_cast<std::byte *>(copy.data()) + skew;
    copy_on_device(lowest, block.first() - before, bytes, stream);
    return lowest + before;
  }

  void commit(std::vector<BlockPtr> blocks) {
    std::vector<std::vector<ValuePtr>> garbage;
    const std::lock_guard lock(graphMutex());
    for (size_t i = 0; i < results_.size(); ++i) {
      Value &result = *results_[i];
      garbage.push_back(result.settleIn(std::move(blocks[i])));
      if (result.owner)
        garbage.back().push_back(result.owner->settled());
      else
        result.markOrphan();
    }
    markInFlight(false);
  }

  Device device_;
  compiler::Graph graph_;
  std::vector<rt::Parameter> parameters_;
  std::vector<ValuePtr> arguments_;
  std::vector<ValuePtr> results_;
  /// Valid only until the lock is first released.
  std::vector<Value *> unstored_;
};

/// The values of the storages on `device` that are pending.
Roots pendingAmong(std::span<const StoragePtr> storages, Device device) {
  Roots roots;
  for (const StoragePtr &storage : storages) {
    if (storage->device == device && !storage->value()->block) {
      storage->wrapHostScalar();
      roots.push_back(&storage->value());
    }
  }
  return roots;
}

Roots pendingAmong(std::span<const ValuePtr> values, Device /*device*/) {
  Roots roots;
  for (const ValuePtr &value : values)
    if (!value->block)
      roots.push_back(&value);
  return roots;
}

std::vector<Device> devicesOf(std::span<const StoragePtr> storages) {
  std::vector<Device> devices;
  for (const StoragePtr &storage : storages)
    if (std::find(devices.begin(), devices.end(), storage->device) == devices.end())
      devices.push_back(storage->device);
  return devices;
}

/// Lays out the flush of storages or values on `device`, once nothing that it needs is in flight.
template <class Wanted>
std::optional<Flush> layOut(std::span<const Wanted> wanted, Device device,
                            std::unique_lock<std::mutex> &lock) {
  for (;; landed().wait(lock)) {
    Roots roots = pendingAmong(wanted, device);
    if (roots.empty())
      return std::nullopt;
    const Walk walk = gather(roots, device);
    bool blocked = false;
    for (int i = 0; i < walk.size(); ++i)
      blocked |= walk[i]->inFlight;
    if (!blocked)
      return Flush(walk, roots, device);
  }
}

} // namespace

void flush(std::span<const StoragePtr> storages) {
  for (Device device : devicesOf(storages)) {
    std::unique_lock lock(graphMutex());
    if (std::optional<Flush> work = layOut(storages, device, lock))
      work->run(lock);
  }
}

void flush(std::span<const ValuePtr> values, Device device) {
  std::unique_lock lock(graphMutex());
  if (std::optional<Flush> work = layOut(values, device, lock))
    work->run(lock);
}

std::string explainFlush(std::span<const StoragePtr> storages) {
  std::string text;
  for (Device device : devicesOf(storages)) {
    std::unique_lock lock(graphMutex());
    const std::optional<Flush> work = layOut(storages, device, lock);
    lock.unlock();
    if (work)
      text += work->explain();
  }
  return text.empty() ? "Nothing is pending: the elements are in memory.\n" : text;
}

std::vector<Storage *> pendingReaders(const std::function<bool(const Value &)> &test) {
  Walk walk;
  std::vector<bool> reaches;
  std::vector<Storage *> readers;
  for (Storage *storage : Storage::pending()) {
    walk.add(storage->value());
    for (auto i = static_cast<int>(reaches.size()); i < walk.size(); ++i) {
      bool found = walk[i]->block && test(*walk[i]);
      for (const ValuePtr &operand : walk[i]->operands)
        found |= reaches[operand->position];
      reaches.push_back(found);
    }
    if (reaches[storage->value()->position])
      readers.push_back(storage);
  }
  return readers;
}

std::vector<Storage *> pendingReadersOf(const Value &leaf) {
  return pendingReaders([&](const Value &other) {
    return &other == &leaf ||
           (other.block->isShared() && other.block->range().overlaps(leaf.block->range()));
  });
}

} // namespace fusec::api
