// Gives each node its role. Cheap plain work that sharded work reads gets a Sharded copy, so that a
// rank computes only its own rows of a coefficient, or of a first state:
//
//   map(sharded, f(whole))  ->  map(sharded, f(rows of whole))
#include "compiler/partition/tasks.h"

#include "compiler/partition/axes.h"
#include "runtime/core/shapes.h"

#include <map>
#include <set>

namespace fusec::compiler {
namespace {

using List = std::vector<Task>;

/// For each operand, its split axis, or else the first that passes `test`.
template <class Test>
std::vector<int> axesOf(const Node &node, const List &list, Test test) {
  std::vector<int> axes;
  for (size_t j = 0; j < node.operands.size(); ++j) {
    const Node &operand = list[node.operands[j]].node;
    int &found = axes.emplace_back(operand.split ? operand.split.axis : kNoAxis);
    for (int axis = 0; found == kNoAxis && axis < std::ssize(operand.shape); ++axis)
      if (test(OperandAxis{j, operand.shape, axis}))
        found = axis;
  }
  return axes;
}

void runAlongSplit(Task &task, const List &list) {
  const Node &node = task.node;
  task.role = Role::Sharded;
  task.extent = node.shape[node.split.axis];
  task.division = node.split.division;
  task.axes =
      axesOf(node, list, [&](OperandAxis from) { return runsAlong(node, from, node.split.axis); });
}

/// For a node that is not split, though `source`, an operand, is.
void readRowsOf(const Task &source, Task &task, const List &list) {
  const Node &node = task.node;
  task.axes = axesOf(node, list, [&](OperandAxis from) {
    return from.shape[from.axis] == source.extent && combinesAlong(node, from);
  });
  if (node.opcode == Opcode::Slice) {
    task.role = Role::Point;
    task.home =
        source.division->ownerOf(node.numbers[size_t{2} * task.axes.front()], source.extent);
  } else if (node.opcode != Opcode::Place) {
    task.role = Role::Partial;
    task.extent = source.extent;
    task.division = source.division;
  }
}

/// Whether it is better done before a Point is sent than after.
bool extendsPoint(const Node &node, const Task &operand) {
  constexpr std::array kOpcodes = {Opcode::Map,       Opcode::Cast, Opcode::Slice, Opcode::Reshape,
                                   Opcode::Transpose, Opcode::Roll, Opcode::Reduce};
  return operand.role == Role::Point && std::ranges::count(kOpcodes, node.opcode) != 0 &&
         rt::elementCount(node.shape) <= rt::elementCount(operand.node.shape);
}

Task taskOf(const Node &node, const List &list) {
  Task task = {.node = node, .plain = !node.split};
  task.axes.assign(node.operands.size(), kNoAxis);
  for (const int operand : node.operands)
    task.plain &= list[operand].plain;
  if (node.split) {
    runAlongSplit(task, list);
    return task;
  }
  auto firstThat = [&](auto test) {
    const auto found =
        std::ranges::find_if(node.operands, [&](int one) { return test(list[one]); });
    return found == node.operands.end() ? nullptr : &list[*found];
  };
  if (const Task *source = firstThat([](const Task &one) { return one.role == Role::Sharded; })) {
    readRowsOf(*source, task, list);
  } else if (const Task *point = firstThat([&](auto &one) { return extendsPoint(node, one); })) {
    task.role = Role::Point;
    task.home = point->home;
  }
  return task;
}

/// Nothing if the plain task's rows along `axis` are best cut from the whole.
std::optional<Task> shardedCopy(const List &list, int position, Split split) {
  Task copy = list[position];
  if (!copy.plain || !isCheap(copy.node.opcode) || copy.node.shape[split.axis] <= 1)
    return std::nullopt;
  copy.node.split = split;
  runAlongSplit(copy, list);
  if (std::ranges::all_of(copy.axes, [](int axis) { return axis == kNoAxis; }))
    return std::nullopt;
  return copy;
}

/// Puts the copies of each task right after it, and sets `moved` to where each task went.
List withShardedCopies(const List &list, std::vector<int> &moved) {
  // By position, and then by axis. The first of each position is the task itself.
  std::map<std::pair<int, int>, Task> versions;
  for (int i = static_cast<int>(list.size()); i-- > 0;) {
    for (auto at = versions.emplace(std::pair(i, kNoAxis), list[i]).first; at != versions.end();
         ++at) {
      const Task &task = at->second;
      for (size_t j = 0; task.division && j < task.axes.size(); ++j) {
        const std::pair wanted(task.node.operands[j], task.axes[j]);
        if (wanted.second != kNoAxis && !versions.contains(wanted))
          if (auto copy = shardedCopy(list, wanted.first, {task.division, wanted.second}))
            versions.emplace(wanted, std::move(*copy));
      }
      if (std::next(at) != versions.end() && std::next(at)->first.first != i)
        break;
    }
  }

  List all;
  std::map<std::pair<int, int>, int> positions;
  for (auto &[key, task] : versions) {
    for (size_t j = 0; j < task.axes.size(); ++j) {
      int &operand = task.node.operands[j];
      const auto copy = positions.find({operand, task.axes[j]});
      operand = copy != positions.end() ? copy->second : moved[operand];
    }
    positions[key] = static_cast<int>(all.size());
    if (key.second == kNoAxis)
      moved.push_back(positions[key]);
    all.push_back(std::move(task));
  }
  return all;
}

} // namespace

bool isCheap(Opcode opcode) {
  constexpr std::array kOpcodes = {
      Opcode::Constant,  Opcode::Iota,   Opcode::Map,       Opcode::Cast,
      Opcode::Broadcast, Opcode::Slice,  Opcode::Reshape,   Opcode::Roll,
      Opcode::Pad,       Opcode::Concat, Opcode::Transpose, Opcode::Update,
      Opcode::Gather,    Opcode::Random, Opcode::Empty,     Opcode::Place};
  return std::ranges::count(kOpcodes, opcode) != 0;
}

Tasks tasksOf(const Graph &graph) {
  List list;
  for (const Node &node : graph.nodes)
    list.push_back(taskOf(node, list));

  std::vector<int> outputs;
  std::set<int> taken;
  for (const Output &output : graph.outputs) {
    const Node &node = graph.nodes[output.node];
    const Role role = list[output.node].role;
    if (node.opcode != Opcode::Argument && role != Role::Point && role != Role::Partial &&
        taken.insert(output.node).second) {
      outputs.push_back(output.node);
      continue;
    }
    // It needs memory of its own.
    outputs.push_back(static_cast<int>(list.size()));
    list.push_back(taskOf({.opcode = Opcode::Place,
                           .dtype = node.dtype,
                           .shape = node.shape,
                           .operands = {output.node},
                           .split = node.split},
                          list));
  }

  std::vector<int> moved;
  Tasks tasks = {withShardedCopies(list, moved)};
  for (const int output : outputs)
    tasks.outputs.push_back(moved[output]);
  return tasks;
}

} // namespace fusec::compiler
