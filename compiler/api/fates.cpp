// A value that is held may be a mere name, or a temporary of the C++ expression that is being
// printed. So it is stored only if it is state: written to, costly, or computed for a second time.
#include "compiler/api/fates.h"

#include "compiler/partition/tasks.h"

namespace fusec::api {
namespace {

/// A held value with this many ops behind it is worth storing, the first time that it is computed.
constexpr int kLongHistory = 48;
/// A held value that is larger than all that its program reads and writes is stored only when this
/// many ops behind it are being repeated, as in a loop.
constexpr int kLongRepeat = 16;

/// Whether the program will have all of its bytes in memory, though it may not be stored.
bool takesMemory(const Value &value, bool onRanks) {
  if (value.block)
    return true;
  return onRanks && (value.collective ? value.op.opcode == Opcode::Place
                                      : !compiler::isCheap(value.op.opcode));
}

/// Computing a collective value again could take messages. A product that is stored would round
/// apart from the sum that reads it, which it does not in a single process.
bool isStoredWhenHeld(const Value &value) {
  return value.collective && (value.op.opcode != Opcode::Map ||
                              static_cast<fuse::MapKind>(value.op.kind) != fuse::MapKind::Multiply);
}

} // namespace

Few<Fate> decideFates(const Walk &walk, const Roots &roots, bool onRanks) {
  Few<Fate> fates(walk.size());
  Few<long> uses(walk.size());
  int64_t largest = 0;
  for (const ValuePtr *root : roots)
    fates[(*root)->position].stored = true;
  for (int i = 0; i < walk.size(); ++i) {
    if (fates[i].stored || takesMemory(*walk[i], onRanks))
      largest = std::max(largest, walk[i]->bytes());
    for (const ValuePtr &operand : walk[i]->operands)
      ++uses[operand->position];
  }

  // The longest paths of unstored ops that end at each value: of any, and of repeated ones.
  Few<int> history(walk.size());
  Few<int> repeated(walk.size());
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
    if (compiler::hasMembers(value.op.opcode))
      continue;
    if (value.owner && value.isWrite && (isSharedWrite(value) || value.bytes() <= largest))
      fate.stored = true;
    else if (fate.held && value.bytes() <= largest)
      fate.stored |=
          repeated[i] > 0 || history[i] >= kLongHistory || (onRanks && isStoredWhenHeld(value));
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

} // namespace fusec::api
