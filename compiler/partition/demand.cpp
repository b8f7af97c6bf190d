// The map from rows to rows of each op that moves them. All others read the rows that they write.
#include "compiler/partition/demand.h"

#include "runtime/core/shapes.h"

namespace fusec::compiler {
namespace {

int64_t floorDivide(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
int64_t ceilDivide(int64_t a, int64_t b) { return -floorDivide(-a, b); }

/// From the lowest to the highest of `start + step * row`.
Rows spanOf(Rows rows, int64_t start, int64_t step) {
  const int64_t first = start + step * rows.begin, last = start + step * (rows.end - 1);
  return {std::min(first, last), std::max(first, last) + 1};
}

/// Each `row` for which `start + step * row` is among `rows`.
Rows landingIn(Rows rows, int64_t start, int64_t step) {
  const Rows ahead = step > 0 ? rows - start : Rows{start - rows.end + 1, start - rows.begin + 1};
  return {ceilDivide(ahead.begin, std::abs(step)), ceilDivide(ahead.end, std::abs(step))};
}

/// The ranges may be empty, or pass the operand's ends.
std::vector<Rows> mapRows(const Tasks &tasks, const Task &task, size_t j, Rows rows) {
  const Node &node = task.node;
  const int axis = task.axes[j];
  const size_t pair = size_t{2} * axis;
  const Task &operand = tasks[node.operands[j]];
  const int64_t extent = operand.node.shape[axis];
  switch (node.opcode) {
  case Opcode::Place:
    return {node.split ? rows : Rows{0, extent}};
  case Opcode::Slice:
    return {spanOf(rows, node.numbers[pair], node.numbers[pair + 1])};
  case Opcode::Update:
    return {j == 0 ? rows : landingIn(rows, node.numbers[pair], node.numbers[pair + 1])};
  case Opcode::Pad:
    return {rows - node.numbers[pair]};
  case Opcode::Roll: {
    const int64_t shift = node.numbers[0] == axis ? node.numbers[1] % extent : 0;
    const Rows moved = rows - (shift < 0 ? shift + extent : shift);
    return {moved + extent, moved};
  }
  case Opcode::Concat:
    for (size_t earlier = 0; node.numbers[0] == axis && earlier < j; ++earlier)
      rows = rows - tasks[node.operands[earlier]].node.shape[axis];
    return {rows};
  case Opcode::Reshape: {
    const int64_t own = rowLength(task, node.split.axis), theirs = rowLength(operand, axis);
    return {{rows.begin * own / theirs, ceilDivide(rows.end * own, theirs)}};
  }
  default:
    return {rows};
  }
}

} // namespace

int64_t rowLength(const Task &task, int axis) {
  return rt::elementCount(Shape(task.node.shape.begin() + axis + 1, task.node.shape.end()));
}

std::vector<Rows> rowsRead(const Tasks &tasks, const Task &task, size_t j, Rows rows) {
  const Rows all = {0, tasks[task.node.operands[j]].node.shape[task.axes[j]]};
  std::vector<Rows> read = mapRows(tasks, task, j, rows);
  for (Rows &range : read)
    range = range & all;
  std::erase_if(read, [](Rows range) { return range.empty(); });
  return read;
}

Demand demandFor(const Tasks &tasks, int phase, Demand targets) {
  Demand demand = std::move(targets);
  for (auto at = demand.end(); at != demand.begin();) {
    const auto &[position, wanted] = *--at;
    const Task &task = tasks[position];
    for (size_t j = 0; j < task.axes.size() && !isLoaded(task, phase); ++j) {
      const int operand = task.node.operands[j];
      if (task.axes[j] == kNoAxis) {
        demand[operand].add(kAll);
        continue;
      }
      for (const Rows rows : wanted)
        for (const Rows read : rowsRead(tasks, task, j, rows))
          demand[operand].add(tasks[operand].role == Role::Sharded ? read : kAll);
    }
  }
  return demand;
}

} // namespace fusec::compiler
