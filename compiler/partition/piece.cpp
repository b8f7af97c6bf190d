// Each range of rows that is wanted of a task becomes one node, of which its readers take slices.
// So the steps of a stencil become ever shorter arrays, which fusion streams as it does any others.
#include "compiler/partition/piece.h"

#include "dialects/fuse/shape_rules.h"

#include <numeric>

namespace fusec::compiler {
namespace {

using fuse::MapKind;

class Writer {
public:
  Writer(const Tasks &tasks, Piece &piece) : tasks_(tasks), piece_(piece) {}

  void load(int position, Rows rows, const std::vector<Holding> &holdings) {
    const Task &task = tasks_[position];
    if (task.role != Role::Sharded)
      return note(position, rows, argument(holdings.front().area));
    const int axis = task.node.split.axis;
    std::vector<int> parts;
    for (const Holding &held : holdings)
      if (const Rows common = held.rows & rows; !common.empty())
        parts.push_back(
            slice(moveAxis(argument(held.area), 0, axis), axis, common - held.rows.begin));
    note(position, rows, join(parts, axis));
  }

  void compute(int position, Rows rows) {
    const Node &node = tasks_[position].node;
    file_ = node.file;
    line_ = node.line;
    note(position, rows, computed(tasks_[position], rows));
  }

  void store(int position, Rows rows, const Area &area) {
    const Task &task = tasks_[position];
    const int value = task.role == Role::Sharded
                          ? moveAxis(rowsOf(position, rows), task.node.split.axis, 0)
                          : made_.at({position, rows});
    piece_.graph.outputs.push_back({value, std::ssize(piece_.arguments)});
    piece_.arguments.push_back(area);
  }

private:
  void note(int position, Rows rows, int node) { made_[{position, rows}] = node; }
  [[nodiscard]] const Node &at(int node) const { return piece_.graph.nodes[node]; }

  int add(Node node) {
    node.split = {};
    node.file = file_;
    node.line = line_;
    piece_.graph.nodes.push_back(std::move(node));
    return static_cast<int>(piece_.graph.nodes.size()) - 1;
  }

  int add(Opcode opcode, Shape shape, std::vector<int> operands,
          std::vector<int64_t> numbers = {}) {
    const DType dtype = at(operands.front()).dtype;
    return add({opcode, 0, dtype, std::move(shape), std::move(operands), std::move(numbers)});
  }

  int argument(const Area &area) {
    const auto [entry, isNew] = arguments_.try_emplace({area.buffer, area.offset});
    if (isNew) {
      entry->second = add(
          {.dtype = area.dtype, .shape = area.shape, .numbers = {std::ssize(piece_.arguments)}});
      piece_.arguments.push_back(area);
    }
    return entry->second;
  }

  int constant(DType dtype, int64_t bits) {
    return add({.opcode = Opcode::Constant,
                .dtype = dtype,
                .numbers = std::vector(is_complex(dtype) ? 2 : 1, bits)});
  }

  int map(MapKind kind, std::vector<int> operands) {
    Shape shape;
    for (const int operand : operands)
      shape = *fuse::broadcastShapes(shape, at(operand).shape);
    const DType dtype = fuse::resultType(kind, at(operands.back()).dtype);
    return add({Opcode::Map, static_cast<uint8_t>(kind), dtype, shape, std::move(operands)});
  }

  int slice(int node, int axis, Rows rows) {
    Shape shape = at(node).shape;
    if (std::exchange(shape[axis], rows.size()) == rows.size())
      return node;
    std::vector<int64_t> numbers;
    for (int each = 0; each < std::ssize(shape); ++each)
      numbers.insert(numbers.end(), {each == axis ? rows.begin : 0, 1});
    return add(Opcode::Slice, shape, {node}, numbers);
  }

  int join(const std::vector<int> &parts, int axis) {
    if (parts.size() == 1)
      return parts.front();
    Shape shape = at(parts.front()).shape;
    shape[axis] = 0;
    for (const int part : parts)
      shape[axis] += at(part).shape[axis];
    return add(Opcode::Concat, shape, parts, {axis});
  }

  int moveAxis(int node, int from, int to) {
    if (from == to)
      return node;
    std::vector<int64_t> order(at(node).shape.size());
    std::iota(order.begin(), order.end(), 0);
    order.erase(order.begin() + from);
    order.insert(order.begin() + to, from);
    Shape shape;
    for (const int64_t axis : order)
      shape.push_back(at(node).shape[axis]);
    return add(Opcode::Transpose, shape, {node}, order);
  }

  /// Of a Sharded task, from the range that holds them.
  int rowsOf(int position, Rows rows) {
    const auto &[key, node] = *std::prev(made_.upper_bound({position, {rows.begin, INT64_MAX}}));
    return slice(node, tasks_[position].node.split.axis, rows - key.second.begin);
  }

  /// What `rows` of the task read of an operand: a node for each range.
  std::vector<int> partsOf(const Task &task, size_t j, Rows rows) {
    const int operand = task.node.operands[j];
    if (task.axes[j] == kNoAxis)
      return {made_.at({operand, kAll})};
    std::vector<int> parts;
    for (const Rows read : rowsRead(tasks_, task, j, rows))
      parts.push_back(tasks_[operand].role == Role::Sharded
                          ? rowsOf(operand, read)
                          : slice(made_.at({operand, kAll}), task.axes[j], read));
    return parts;
  }

  int computed(const Task &task, Rows rows) {
    Node node = task.node;
    node.operands.clear();
    for (size_t j = 0; j < task.axes.size(); ++j)
      for (const int part : partsOf(task, j, rows))
        node.operands.push_back(part);
    if (node.split)
      node.shape[node.split.axis] = rows.size();
    if (node.opcode == Opcode::Place)
      return node.operands.front();
    if (task.axes.empty() || task.axes.front() == kNoAxis)
      return add(std::move(node));

    const int axis = task.axes.front();
    const bool alongOwnAxis = !node.numbers.empty() && node.numbers[0] == axis;
    switch (node.opcode) {
    case Opcode::Slice:
    case Opcode::Update:
    case Opcode::Pad:
    case Opcode::Reshape:
      return rebased(task, std::move(node), rows);
    case Opcode::Roll:
    case Opcode::Concat:
      return alongOwnAxis ? join(node.operands, axis) : add(std::move(node));
    case Opcode::Gather:
    case Opcode::Scatter:
      return alongOwnAxis ? confined(std::move(node), rows) : add(std::move(node));
    default:
      return add(std::move(node));
    }
  }

  /// Counts the op's positions from the first of the rows that it is given.
  int rebased(const Task &task, Node node, Rows rows) {
    const int axis = task.axes.front();
    const size_t pair = size_t{2} * axis;
    const std::vector<Rows> read = rowsRead(tasks_, task, node.opcode == Opcode::Update, rows);
    if (read.empty())
      return node.opcode == Opcode::Update ? node.operands.front()
                                           : add(Opcode::Broadcast, node.shape, node.operands);
    const Rows source = read.front();
    if (node.opcode == Opcode::Reshape)
      return regrouped(task, node, rows, source);
    int64_t &first = node.numbers[pair], &second = node.numbers[pair + 1];
    if (node.opcode == Opcode::Slice) {
      first += second * rows.begin - source.begin;
    } else if (node.opcode == Opcode::Update) {
      first += second * source.begin - rows.begin;
    } else {
      second = rows.end - (source.end + first);
      first += source.begin - rows.begin;
    }
    return add(std::move(node));
  }

  /// A reshape's rows may begin and end within those of its operand.
  int regrouped(const Task &task, const Node &node, Rows rows, Rows source) {
    const int64_t own = rowLength(task, task.node.split.axis);
    const int64_t theirs = rowLength(tasks_[task.node.operands.front()], task.axes.front());
    int operand = node.operands.front();
    if (const int64_t length = source.size() * theirs; length != rows.size() * own) {
      const Shape flat = {fuse::elementCount(at(operand).shape) / length, length};
      operand = slice(add(Opcode::Reshape, flat, {operand}), 1,
                      Rows{rows.begin * own, rows.end * own} - source.begin * theirs);
    }
    return add(Opcode::Reshape, node.shape, {operand});
  }

  /// A scatter skips the indices that are not among `rows`, and a gather gives zero bits for them.
  int confined(Node node, Rows rows) {
    int &indices = node.operands[1];
    const int zero = constant(DType::Int64, 0);
    const int own = map(MapKind::Subtract, {indices, constant(DType::Int64, rows.begin)});
    const int inside =
        map(MapKind::LogicalAnd, {map(MapKind::GreaterEqual, {own, zero}),
                                  map(MapKind::Less, {own, constant(DType::Int64, rows.size())})});
    indices = map(MapKind::Where, {inside, own, zero});
    if (node.opcode == Opcode::Gather)
      return map(MapKind::Where, {inside, add(node), constant(node.dtype, 0)});
    constexpr size_t kMask = 3;
    if (node.operands.size() > kMask)
      node.operands[kMask] = map(MapKind::LogicalAnd, {node.operands[kMask], inside});
    else
      node.operands.push_back(inside);
    return add(std::move(node));
  }

  const Tasks &tasks_;
  Piece &piece_;
  /// The node for each range of each task.
  std::map<std::pair<int, Rows>, int> made_;
  /// By buffer and offset.
  std::map<std::pair<int, int64_t>, int> arguments_;
  const char *file_ = nullptr;
  int line_ = 0;
};

} // namespace

Piece writePiece(const Tasks &tasks, int phase, const Demand &targets, const Holdings &holdings,
                 const std::function<Area(int, Rows)> &destination) {
  Piece piece;
  Writer writer(tasks, piece);
  for (const auto &[position, wanted] : demandFor(tasks, phase, targets)) {
    for (const Rows rows : wanted) {
      if (isLoaded(tasks[position], phase))
        writer.load(position, rows, holdings.at(position));
      else
        writer.compute(position, rows);
    }
  }
  for (const auto &[position, wanted] : targets)
    for (const Rows rows : wanted)
      writer.store(position, rows, destination(position, rows));
  return piece;
}

} // namespace fusec::compiler
