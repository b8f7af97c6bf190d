// Turns pending values into one program, runs it, and leaves its results in their place.
//
// A flush is laid out and committed under the graph's lock, and compiled and launched without it.
// In between, its results are marked as in flight, and another flush that needs one waits.
#include "compiler/api/flush.h"

#include "compiler/api/fates.h"
#include "compiler/api/plans.h"
#include "compiler/api/recycled.h"
#include "compiler/api/sharded/collective.h"
#include "compiler/api/sharded/records.h"
#include "fusec/debug.h"
#include "runtime/core/shapes.h"

#include <algorithm>
#include <condition_variable>
#include <unordered_set>

namespace fusec::api {
namespace {

std::condition_variable &landed() {
  static auto &condition = *new std::condition_variable;
  return condition;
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

enum class Purpose : uint8_t { Run, Explain };

/// Of a flush on sharded arrays. Its first roots are required, and it has others if it is hopeful.
struct Bid {
  Terms terms;
  size_t required;
};

/// One program, and the values on either side of it.
class Flush {
public:
  Flush(const Walk &walk, const Roots &roots, Device device, Purpose purpose,
        std::optional<Bid> bid)
      : device_(device) {
    const Few<Fate> fates = decideFates(walk, roots, bid.has_value());
    const Walk::Numbering numbering = walk.number();
    Few<int> dying;
    for (const ValuePtr *entry : numbering.arguments) {
      const Value &argument = **entry;
      if (argument.block && !argument.block->isShared() && !fates[argument.position].survives)
        dying.push_back(static_cast<int>(arguments_.size()));
      arguments_.push_back(*entry);
    }

    for (int i = 0; i < walk.size(); ++i) {
      const Value &value = *walk[i];
      if (!fates[i].stored) {
        if (fates[i].survives && !value.operands.empty())
          unstored_.push_back(walk[i].get());
        continue;
      }
      compiler::Output output = {numbering.nodes[i]};
      if (isSharedWrite(value))
        output.into = numbering.nodes[value.owner->home()->position];
      outputs_.push_back(output);
      results_.push_back(walk[i]);
    }
    if (bid) {
      // A rank reads its old rows after it has written its new interior, so it reuses no memory.
      offer_ = Offer{bid->terms};
      for (const ValuePtr *root : std::span(roots.data(), bid->required))
        offer_->required.insert(numbering.nodes[(*root)->position]);
    } else {
      reuseMemory(roots, std::move(dying));
      describe(numbering);
      if (purpose == Purpose::Run)
        executable_ = executables().find(key_);
    }
    if (!executable_) {
      graph_ = walk.lower().graph;
      graph_.outputs.assign(outputs_.begin(), outputs_.end());
    }
  }

  [[nodiscard]] Explanation explain(bool measure) const {
    if (offer_)
      return explainOnRanks(graph_, arguments_, device_);
    std::vector<Allocation> snapshots;
    return measure ? explainPlan(plan(), device_, slotsOn(current_stream(device_), snapshots))
                   : explainPlan(plan(), device_);
  }

  /// `lock` has been held since the flush was laid out, and is released on return. Returns false if
  /// it was hopeful and other ranks were hoping for something else, so that nothing has run.
  bool run(std::unique_lock<std::mutex> &lock) {
    for (Value *value : unstored_)
      value->computedBefore = true;
    markInFlight(true);
    lock.unlock();
    Few<BlockPtr> blocks;
    try {
      blocks = offer_ ? runOnRanks(std::move(graph_), arguments_, *offer_, device_) : launch();
    } catch (...) {
      const std::lock_guard relock(graphMutex());
      markInFlight(false);
      throw;
    }
    const bool ran = !blocks.empty();
    commit(std::move(blocks));
    return ran;
  }

private:
  /// Makes the key of the program, without making the program.
  void describe(const Walk::Numbering &numbering) {
    key_ << &device_.backend() << compilerOptions() << 'F' << arguments_.size()
         << numbering.ops.size();
    for (const ValuePtr &argument : arguments_) {
      const Block *block = argument->block.get();
      key_ << argument->dtype() << (block ? rt::alignmentOf(block->first(), rt::kVectorBytes) : 0);
      if (block)
        key_ << argument->shape() << block->strides();
    }
    for (const Value *value : numbering.ops) {
      key_ << value->op << static_cast<uint32_t>(value->operands.size());
      for (const ValuePtr &operand : value->operands)
        key_ << numbering.nodes[operand->position];
    }
    for (const compiler::Output &output : outputs_)
      key_ << output.node << output.into.value_or(-1);
  }

  [[nodiscard]] std::shared_ptr<const rt::Plan> plan() const {
    std::vector<rt::Parameter> parameters;
    for (const ValuePtr &argument : arguments_) {
      const Block *block = argument->block.get();
      parameters.push_back(block ? parameterFor(block->first(), argument->dtype(),
                                                argument->shape(), block->strides())
                                 : scalarParameter(argument->dtype()));
    }
    return planFor(graph_, parameters, device_);
  }

  /// A storage's value takes over the argument that held an older one, if that dies here. A root
  /// that no storage holds is the state of a loop, many turns on, and takes any that fits.
  void reuseMemory(const Roots &roots, Few<int> dying) {
    std::unordered_set<const Value *> state;
    for (const ValuePtr *root : roots)
      if (!(*root)->owner)
        state.insert(root->get());
    auto pairUp = [&](auto fits) {
      for (size_t i = results_.size(); i-- > 0;) {
        std::optional<int> &into = outputs_[i].into;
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
    return block.isShared() && std::ranges::any_of(outputs_, [&](const auto &output) {
             const Block *written = output.into ? arguments_[*output.into]->block.get() : &block;
             return written != &block && written->range().overlaps(block.range());
           });
  }

  [[nodiscard]] Few<BlockPtr> launch() const {
    const ExecutablePtr executable = executable_ ? executable_ : executables().get(key_, [&] {
      return std::make_shared<rt::Executable>(plan(), device_);
    });
    const Stream stream = current_stream(device_);

    Few<BlockPtr> blocks;
    Few<void *> addresses;
    for (size_t i = 0; i < results_.size(); ++i) {
      const std::optional<int> into = outputs_[i].into;
      blocks.push_back(
          into ? arguments_[*into]->block
               : makeRecycled<Block>(results_[i]->dtype(), results_[i]->shape(), stream));
      blocks.back()->prepare(stream, Access::Write);
      addresses.push_back(blocks.back()->first());
    }

    std::vector<Allocation> snapshots;
    executable->run(slotsOn(stream, snapshots), addresses, stream);
    return blocks;
  }

  [[nodiscard]] Few<uint64_t> slotsOn(const Stream &stream,
                                      std::vector<Allocation> &snapshots) const {
    Few<uint64_t> slots;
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
    return slots;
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

  void commit(Few<BlockPtr> blocks) {
    // These are let go after the lock.
    Few<std::vector<ValuePtr>> operands;
    Few<ValuePtr> homes;
    const std::lock_guard lock(graphMutex());
    for (size_t i = 0; i < blocks.size(); ++i) {
      if (!blocks[i])
        continue;
      Value &result = *results_[i];
      operands.push_back(result.settleIn(std::move(blocks[i])));
      if (result.owner)
        homes.push_back(result.owner->settled());
      else
        result.markOrphan();
    }
    markInFlight(false);
  }

  Device device_;
  std::optional<Offer> offer_;
  Few<ValuePtr> arguments_;
  Few<ValuePtr> results_;
  Few<compiler::Output> outputs_;
  /// Valid only until the lock is first released.
  Few<Value *> unstored_;
  Key key_;
  /// The graph is made only if no executable has the key.
  ExecutablePtr executable_;
  compiler::Graph graph_;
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

Few<Device> devicesOf(std::span<const StoragePtr> storages) {
  Few<Device> devices;
  for (const StoragePtr &storage : storages)
    if (std::find(devices.begin(), devices.end(), storage->device) == devices.end())
      devices.push_back(storage->device);
  return devices;
}

/// What to store too if every rank would.
using Hopes = std::optional<std::span<const ValuePtr>>;

/// Lays out the flush of storages or values on `device`, once nothing that it needs is in flight.
template <class Wanted>
std::optional<Flush> layOut(std::span<const Wanted> wanted, Device device,
                            std::unique_lock<std::mutex> &lock, Purpose purpose, Terms terms,
                            Hopes hopes = {}) {
  for (;; landed().wait(lock)) {
    Roots roots = pendingAmong(wanted, device);
    if (roots.empty())
      return std::nullopt;
    Walk walk = gather(roots, device);
    std::optional<Bid> bid;
    if (const rt::Communicator *ranks = ranksBehind(roots, walk)) {
      bid = {terms, roots.size()};
      if (terms == Terms::Hopeful) {
        const Roots more = hopes ? pendingAmong(*hopes, device) : pendingRecords(*ranks, device);
        roots.insert(roots.end(), more.begin(), more.end());
        walk = gather(roots, device);
      }
    }
    bool blocked = false;
    for (int i = 0; i < walk.size(); ++i)
      blocked |= walk[i]->inFlight;
    if (!blocked)
      return std::make_optional<Flush>(walk, roots, device, purpose, bid);
  }
}

template <class Wanted>
void flushOn(Device device, std::span<const Wanted> wanted, Hopes hopes = {}) {
  for (const Terms terms : {Terms::Hopeful, Terms::Strict}) {
    std::unique_lock lock(graphMutex());
    std::optional<Flush> work = layOut(wanted, device, lock, Purpose::Run, terms, hopes);
    if (!work || work->run(lock))
      return;
  }
}

} // namespace

void flush(std::span<const StoragePtr> storages) {
  for (Device device : devicesOf(storages))
    flushOn(device, storages);
}

void flush(std::span<const ValuePtr> values, Device device, Hopes hopes) {
  flushOn(device, values, hopes);
}

Explanation explainFlush(std::span<const StoragePtr> storages, bool measure) {
  Explanation whole;
  for (Device device : devicesOf(storages)) {
    std::unique_lock lock(graphMutex());
    const std::optional<Flush> work =
        layOut(storages, device, lock, Purpose::Explain, Terms::Strict);
    lock.unlock();
    if (work)
      whole += work->explain(measure);
  }
  const std::string nothing = "Nothing is pending: the elements are in memory.\n";
  return whole.text.empty() ? Explanation{nothing, "digraph {}\n", nothing} : whole;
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
