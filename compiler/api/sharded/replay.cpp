// A counted loop is evaluated many turns at a time, so that they can share an exchange. The other
// kinds wait for their condition, which every rank has.
#include "compiler/api/sharded/replay.h"

#include "compiler/api/flush.h"
#include "dialects/fuse/turns.h"

#include <algorithm>

namespace fusec::api {
namespace {

using Values = std::vector<ValuePtr>;

void evaluate(std::span<ValuePtr> state, Device device) {
  // A host scalar cannot itself move into memory.
  for (ValuePtr &value : state)
    if (value->onHost || value->isNumber())
      value = makeAlias(value);
  flush(state, device);
}

bool isTrue(ValuePtr flag, Device device) {
  return static_cast<bool>(makeArray(std::move(flag), device));
}

} // namespace

bool anySharded(std::span<const ValuePtr> values) {
  return std::ranges::any_of(values, [](const ValuePtr &value) { return bool(value->op.split); });
}

Values replay(const compiler::Graph &graph, std::span<const ValuePtr> arguments, Device device) {
  Values values;
  std::unordered_map<int, Values> unrolled;
  for (compiler::Node op : graph.nodes) {
    const std::vector<int> positions = std::exchange(op.operands, {});
    Values operands;
    for (const int position : positions)
      operands.push_back(values[position]);
    if (op.opcode == Opcode::Argument) {
      values.push_back(arguments[op.numbers[0]]);
    } else if (op.opcode == Opcode::Member && !operands.front()) {
      values.push_back(unrolled.at(positions.front())[op.numbers[0]]);
    } else if (op.body && op.opcode != Opcode::Scan && anySharded(operands)) {
      unrolled[static_cast<int>(values.size())] = unroll(op, std::move(operands), device);
      values.emplace_back();
    } else {
      values.push_back(makeValue(std::move(op), std::move(operands)));
    }
  }
  Values outputs;
  for (const compiler::Output &output : graph.outputs)
    outputs.push_back(values[output.node]);
  return outputs;
}

Values unroll(const compiler::Node &op, Values operands, Device device) {
  if (op.opcode == Opcode::Cond)
    return replay(isTrue(operands.back(), device) ? *op.body : *op.otherwise, operands, device);

  const compiler::Graph &body = *op.body;
  const bool counted = op.opcode == Opcode::Loop;
  if (counted)
    operands.insert(operands.begin(), nullptr);
  const auto state = std::span(operands).subspan(counted ? 1 : 0, body.outputs.size());
  auto takeTurn = [&] { std::ranges::move(replay(body, operands, device), state.begin()); };
  if (counted) {
    const int64_t batch = fuse::turnsAtOnce(std::ssize(body.nodes));
    for (int64_t turn = 0; turn < op.numbers[0]; ++turn) {
      if (turn > 0 && turn % batch == 0)
        evaluate(state, device);
      operands.front() = makeNumber(turn);
      takeTurn();
    }
  } else {
    for (evaluate(state, device); isTrue(state.front(), device); evaluate(state, device))
      takeTurn();
  }
  return {state.begin(), state.end()};
}

} // namespace fusec::api
