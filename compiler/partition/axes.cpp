// One rule for each kind of op.
#include "compiler/partition/axes.h"

#include "dialects/fuse/kinds.h"
#include "runtime/core/shapes.h"

#include <algorithm>

namespace fusec::compiler {
namespace {

int rankOf(const Shape &shape) { return static_cast<int>(shape.size()); }

int64_t countBefore(const Shape &shape, int axis) {
  return rt::elementCount(Shape(shape.begin(), shape.begin() + axis));
}

/// For an operand whose axis `end` would line up with the result's axis `resultEnd`.
bool broadcastsTo(const Node &node, OperandAxis from, int axis, int end, int resultEnd) {
  return end - from.axis == resultEnd - axis && from.shape[from.axis] == node.shape[axis];
}

bool broadcastsTo(const Node &node, OperandAxis from, int axis) {
  return broadcastsTo(node, from, axis, rankOf(from.shape), rankOf(node.shape));
}

bool survivesReduction(const Node &node, OperandAxis from, int axis) {
  if (std::ranges::count(node.numbers, from.axis) != 0)
    return false;
  const bool keepsRank = node.shape.size() == from.shape.size();
  const auto dropped =
      std::ranges::count_if(node.numbers, [&](int64_t reduced) { return reduced < from.axis; });
  return axis == from.axis - (keepsRank ? 0 : dropped);
}

int contractedAxis(OperandAxis from) {
  return std::max(rankOf(from.shape) - (from.operand == 0 ? 1 : 2), 0);
}

bool survivesProduct(const Node &node, OperandAxis from, int axis) {
  if (from.axis == contractedAxis(from))
    return false;
  // The result lacks the axis of a vector. Beside one, it is shorter than the other operand.
  const bool besideVector = node.shape.size() < from.shape.size();
  const int matrixAxes = rankOf(from.shape) - 2;
  if (from.axis < matrixAxes)
    return broadcastsTo(node, from, axis, matrixAxes, rankOf(node.shape) - (besideVector ? 1 : 2));
  return axis == rankOf(node.shape) - (from.operand == 1 || besideVector ? 1 : 2);
}

} // namespace

bool runsAlong(const Node &node, OperandAxis from, int axis) {
  switch (node.opcode) {
  case Opcode::Map:
  case Opcode::Cast:
  case Opcode::Broadcast:
  case Opcode::Place:
    return broadcastsTo(node, from, axis);
  case Opcode::Slice:
    return from.axis == axis && (node.shape[axis] != 1 || from.shape[axis] == 1);
  case Opcode::Roll:
  case Opcode::Pad:
  case Opcode::Concat:
  case Opcode::Update:
    return from.axis == axis;
  case Opcode::Transpose:
    return from.axis == node.numbers[axis];
  case Opcode::Reshape:
    return (from.shape[from.axis] > 1
                ? node.shape[axis] > 1
                : from.axis == axis && from.shape[axis] == node.shape[axis]) &&
           countBefore(from.shape, from.axis) == countBefore(node.shape, axis);
  case Opcode::Reduce:
    return survivesReduction(node, from, axis);
  case Opcode::Softmax:
  case Opcode::Cumulative:
  case Opcode::Scan:
  case Opcode::Sort:
    return from.axis == axis && axis != node.numbers[0];
  case Opcode::Compact:
    return from.operand == 0 && from.axis == axis && axis != node.numbers[0];
  case Opcode::Search:
    return from.operand == 1 && from.axis == axis;
  case Opcode::Gather:
    return broadcastsTo(node, from, axis) && (axis != node.numbers[0] || from.operand == 1);
  case Opcode::Scatter:
    return broadcastsTo(node, from, axis) && (axis != node.numbers[0] || from.operand == 0);
  case Opcode::Matmul:
    return survivesProduct(node, from, axis);
  default:
    return false;
  }
}

bool combinesAlong(const Node &node, OperandAxis from) {
  switch (node.opcode) {
  case Opcode::Reduce:
    return std::ranges::count(node.numbers, from.axis) != 0;
  case Opcode::Matmul:
    return from.axis == contractedAxis(from);
  case Opcode::Gather:
    return from.operand == 0 && from.axis == node.numbers[0];
  case Opcode::Scatter:
    return from.operand != 0 && fuse::combinerOf(static_cast<fuse::ScatterKind>(node.kind)) &&
           rankOf(from.shape) - from.axis == rankOf(node.shape) - node.numbers[0];
  default:
    return false;
  }
}

} // namespace fusec::compiler
