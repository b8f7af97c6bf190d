// The life of a value, and walks of the graph. Nothing here recurses, since chains can be long.
#include "compiler/api/value.h"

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
  int longest = 0;
  for (const ValuePtr &operand : this->operands) {
    shared |= operand->readsShared;
    longest = std::max(longest, operand->unmeasured + 1);
  }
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

int64_t Value::bytes() const { return rt::byteCount(dtype(), shape()); }

bool Value::isFree() const {
  return operands.empty() || op.opcode == Opcode::Broadcast || op.opcode == Opcode::Slice ||
         op.opcode == Opcode::Transpose || op.opcode == Opcode::Reshape;
}

std::vector<ValuePtr> Value::settleIn(BlockPtr memory) {
  block = std::move(memory);
  readsShared = block->isShared();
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
  std::vector<Frame> stack;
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

Walk::Lowered Walk::lower() const {
  Lowered lowered;
  std::vector<compiler::Node> &nodes = lowered.graph.nodes;
  nodes.reserve(order_.size());
  lowered.nodes.resize(order_.size());
  std::vector<const Value *> ops;
  for (const ValuePtr *entry : order_) {
    const Value &value = **entry;
    if (!isArgument(value)) {
      ops.push_back(&value);
      continue;
    }
    lowered.nodes[value.position] = static_cast<int>(nodes.size());
    nodes.push_back({.dtype = value.dtype(),
                     .shape = value.shape(),
                     .numbers = {std::ssize(lowered.arguments)}});
    lowered.arguments.push_back(*entry);
  }
  // In the walk's order, a record of each step would come after all the steps, and keep them alive.
  std::ranges::sort(ops, {}, &Value::serial);
  for (const Value *value : ops) {
    int &node = lowered.nodes[value->position];
    if (value->isAlias()) {
      node = lowered.nodes[value->operands[0]->position];
      continue;
    }
    node = static_cast<int>(nodes.size());
    for (const Shift &shift : value->shifts)
      lowered.shifts.emplace_back(node, shift);
    nodes.push_back(value->op);
    for (const ValuePtr &operand : value->operands)
      nodes.back().operands.push_back(lowered.nodes[operand->position]);
  }
  return lowered;
}

} // namespace fusec::api
