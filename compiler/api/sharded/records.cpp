// Ranks may differ in what is pending, if only because they collect garbage at different times. So
// what is found here is never more than a hope of a flush.
#include "compiler/api/sharded/records.h"

#include "compiler/partition/rows.h"

namespace fusec::api {
namespace {

/// What sharded values lie behind a value.
struct Behind {
  int64_t largest = 0;
  bool ofOtherRanks = false;

  [[nodiscard]] bool isUsable() const { return largest > 0 && !ofOtherRanks; }
};

/// Walks this thread's pending collective storages, and gives one for each position.
std::vector<Behind> survey(Walk &walk, const rt::Communicator &ranks, Device device) {
  for (const Storage *storage : Storage::pending())
    if (storage->value()->collective && !storage->home() && storage->device == device &&
        storage->writer() == std::this_thread::get_id())
      walk.add(storage->value());
  std::vector<Behind> all(walk.size());
  for (int i = 0; i < walk.size(); ++i) {
    Behind &behind = all[i];
    if (const compiler::Split split = walk[i]->op.split)
      behind = {std::max<int64_t>(walk[i]->bytes(), 1), split.division->communicator != &ranks};
    for (const ValuePtr &operand : walk[i]->operands) {
      behind.largest = std::max(behind.largest, all[operand->position].largest);
      behind.ofOtherRanks |= all[operand->position].ofOtherRanks;
    }
  }
  return all;
}

} // namespace

const rt::Communicator *ranksBehind(const Roots &roots, const Walk &walk) {
  if (std::ranges::any_of(roots, [](const ValuePtr *root) { return (*root)->collective.load(); }))
    for (int i = 0; i < walk.size(); ++i)
      if (const compiler::Split split = walk[i]->op.split)
        return split.division->communicator;
  return nullptr;
}

Roots pendingRecords(const rt::Communicator &ranks, Device device) {
  Walk walk;
  const std::vector<Behind> behind = survey(walk, ranks, device);
  Roots records;
  for (int i = 0; i < walk.size(); ++i) {
    const Value &value = *walk[i];
    if (value.owner && !value.block && behind[i].isUsable() &&
        2 * value.bytes() < behind[i].largest)
      records.push_back(&value.owner->value());
  }
  return records;
}

std::vector<ValuePtr> outlivingCut(uint64_t serial, const rt::Communicator &ranks, Device device) {
  Walk walk;
  const std::vector<Behind> behind = survey(walk, ranks, device);
  std::vector<bool> readLater(walk.size());
  std::vector<ValuePtr> values;
  for (int i = walk.size(); i-- > 0;) {
    const Value &value = *walk[i];
    if (value.serial >= serial)
      for (const ValuePtr &operand : value.operands)
        readLater[operand->position] = true;
    else if ((value.owner || readLater[i]) && !value.block && behind[i].isUsable() &&
             !compiler::hasMembers(value.op.opcode))
      values.push_back(walk[i]);
  }
  std::ranges::sort(values, {}, &Value::serial);
  return values;
}

} // namespace fusec::api
