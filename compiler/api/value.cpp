// The life of a value, and walks of the graph. Nothing here recurses, since chains can be long.
#include "compiler/api/value.h"

#include "compiler/partition/rows.h"
#include "runtime/core/shapes.h"

#include <algorithm>
#include <iterator>

namespace fusec::api {
namespace {

std::atomic<int64_t> orphanTotal = 0;
std::atomic<uint64_t> valueCount = 0;
std::atomic<uint64_t> walkCount = 0;

/// Set while this thread destroys a value: the operands that are yet to be let go.
thread_local std::vector<ValuePtr> *unwinding = nullptr;

} // namespace

Value::Value(compiler::Node op, std::vector<ValuePtr> operands, bool onHost)
    : op(std::move(op)), onHost(onHost), serial(++valueCount), operands(std::move(operands)) {
  bool shared = false;
  bool together = bool(this->op.split);
  for (const ValuePtr &operand : this->operands) {
    shared |= operand->readsShared;
    together |= operand->collective;
  }
  int longest = 0;
  for (const ValuePtr &operand : this->operands)
    if (operand->collective == together)
      longest = std::max(longest, operand->unmeasured + 1);
  collective.store(together, std::memory_order_relaxed);
  readsShared.store(shared, std::memory_order_relaxed);
  unmeasured.store(longest, std::memory_order_relaxed);
}

Value::~Value() {
  if (orphan)
    orphanTotal -= block->ownedBytes();
  if (unwinding) {
    std::move(operands.begin(), operands.end(), std::back_inserter(*unwinding));
    return;
  }
  unwinding = &operands;
  while (!operands.empty()) {
    const ValuePtr last = std::move(operands.back());
    operands.pop_back();
  }
  unwinding = nullptr;
}

int64_t Value::bytes() const {
  const int64_t whole = rt::byteCount(dtype(), shape());
  return op.split ? whole / op.split.division->ranks : whole;
}

bool Value::isFree() const {
  return operands.empty() || op.opcode == Opcode::Broadcast || op.opcode == Opcode::Slice ||
         op.opcode == Opcode::Transpose || op.opcode == Opcode::Reshape;
}

std::vector<ValuePtr> Value::settleIn(BlockPtr memory) {
  block = std::move(memory);
  readsShared = block->isShared();
  collective.store(bool(op.split), std::memory_order_relaxed);
  unmeasured = 0;
  return std::exchange(operands, {});
}

void Value::markOrphan() {
  if (block && !std::exchange(orphan, true))
    orphanTotal += block->ownedBytes();
}

int64_t orphanBytes() { return orphanTotal; }

Walk::Walk(HostScalars scalars) : id_(++walkCount), scalars_(scalars) {}

bool Walk::isArgument(const Value &value) const {
  return value.block || value.op.opcode == Opcode::Argument ||
         (value.onHost && scalars_ == HostScalars::AsLeaves);
}

void Walk::add(const ValuePtr &root) {
  struct Frame {
    const ValuePtr *value;
    size_t next;
  };
  Few<Frame> stack;
  auto enter = [&](const ValuePtr &value) {
    if (std::exchange(value->walk, id_) != id_)
      stack.push_back({&value, 0});
  };
  enter(root);
  while (!stack.empty()) {
    Frame &top = stack.back();
    Value &value = **top.value;
    if (!isArgument(value) && top.next < value.operands.size()) {
      enter(value.operands[top.next++]);
    } else {
      value.position = size();
      order_.push_back(top.value);
      stack.pop_back();
    }
  }
}

Walk::Numbering Walk::number() const {
  Numbering numbering;
  auto &[arguments, ops, nodes] = numbering;
  nodes.resize(order_.size());
  Few<const Value *> pending;
  for (const ValuePtr *entry : order_) {
    if (isArgument(**entry)) {
      nodes[(*entry)->position] = static_cast<int>(arguments.size());
      arguments.push_back(entry);
    } else {
      pending.push_back(entry->get());
    }
  }
  // In the walk's order, a record of each step would come after all the steps, and keep them alive.
  std::ranges::sort(pending, {}, &Value::serial);
  for (const Value *value : pending) {
    if (value->isAlias()) {
      nodes[value->position] = nodes[value->operands[0]->position];
    } else {
      nodes[value->position] = static_cast<int>(arguments.size() + ops.size());
      ops.push_back(value);
    }
  }
  return numbering;
}

Walk::Lowered Walk::lower() const {
  const auto [arguments, ops, numbers] = number();
  Lowered lowered{.nodes = {numbers.begin(), numbers.end()}};
  std::vector<compiler::Node> &nodes = lowered.graph.nodes;
  nodes.reserve(order_.size());
  for (const ValuePtr *argument : arguments) {
    nodes.push_back({.dtype = (*argument)->dtype(),
                     .shape = (*argument)->shape(),
                     .numbers = {std::ssize(lowered.arguments)},
                     .split = (*argument)->op.split});
    lowered.arguments.push_back(*argument);
  }
  for (const Value *value : ops) {
    for (const Shift &shift : value->shifts)
      lowered.shifts.emplace_back(nodes.size(), shift);
    nodes.push_back(value->op);
    for (const ValuePtr &operand : value->operands)
      nodes.back().operands.push_back(numbers[operand->position]);
  }
  return lowered;
}

} // namespace fusec::api
