// A result is split as its largest sharded operand is. Other operands that are split along another
// axis are gathered if they are smaller, like the vector of a matrix product; gathering anything
// larger would defeat the sharding, and is left to the user.
#include "compiler/api/sharded/splits.h"

#include "compiler/api/call.h"
#include "compiler/api/positions.h"
#include "compiler/api/recycled.h"
#include "compiler/partition/axes.h"
#include "compiler/partition/rows.h"
#include "dialects/fuse/shape_rules.h"

namespace fusec::api {
namespace {

using compiler::Node;
using compiler::OperandAxis;
using Values = std::vector<ValuePtr>;

int64_t sizeOf(const ValuePtr &value) { return fuse::elementCount(value->shape()); }

ValuePtr zerosOf(DType dtype, const Shape &shape) {
  return broadcastTo(makeConstant(Scalar(0).astype(dtype)), shape);
}

OperandAxis splitAxisOf(const Values &operands, size_t j) {
  return {j, operands[j]->shape(), operands[j]->op.split.axis};
}

/// A call of a jit function is at another line than the op in its body.
[[noreturn]] void refuse(const Node &op, std::string_view reason) {
  const bool elsewhere = op.file && (op.file != Call::line().file || op.line != Call::line().line);
  fail("{}{}. Gather the array first, with mpi.gather.",
       elsewhere ? fmt::format("at {}:{}, ", op.file, op.line) : "", reason);
}

[[noreturn]] void refuseAxis(const Node &op, const Value &operand) {
  if (op.opcode == Opcode::Launch)
    refuse(op, "a kernel of your own cannot take a sharded array");
  if (op.opcode == Opcode::Reshape)
    refuse(op, "this would interleave the rows of a sharded array that different ranks hold");
  if (op.opcode == Opcode::Compact || op.opcode == Opcode::Count)
    refuse(op,
           "a selection by a sharded mask cannot be partitioned, though where() and a reduction "
           "of the selection can");
  refuse(op, fmt::format("the array of shape {} is sharded along axis {}, and this cannot be "
                         "partitioned along that axis",
                         fuse::shapeText(operand.shape()), operand.op.split.axis));
}

template <class Test>
void gatherUnless(const Node &op, Values &operands, size_t lead, Test fits) {
  const int64_t largest = std::max(sizeOf(operands[lead]), fuse::elementCount(op.shape));
  for (size_t j = 0; j < operands.size(); ++j) {
    if (!operands[j]->op.split || fits(splitAxisOf(operands, j)))
      continue;
    if (sizeOf(operands[j]) >= largest &&
        (op.opcode == Opcode::Gather || op.opcode == Opcode::Scatter))
      refuse(op, "both the array and its indices are sharded, so any rank could need any row");
    if (sizeOf(operands[j]) >= largest)
      refuse(op,
             fmt::format("arrays of shapes {} and {} are sharded along axes {} and {}, which do "
                         "not line up here",
                         fuse::shapeText(operands[lead]->shape()),
                         fuse::shapeText(operands[j]->shape()), operands[lead]->op.split.axis,
                         operands[j]->op.split.axis));
    operands[j] = placed(operands[j]);
  }
}

/// Nothing if no operand is sharded any more.
std::optional<size_t> chooseLead(const Node &op, Values &operands) {
  std::optional<size_t> lead;
  const compiler::Division *division = op.split.division;
  for (size_t j = 0; j < operands.size(); ++j) {
    const compiler::Split split = operands[j]->op.split;
    if (!split)
      continue;
    if (division && division->communicator != split.division->communicator)
      refuse(op, "the arrays are sharded over different communicators");
    division = split.division;
    if (sizeOf(operands[j]) == 0)
      operands[j] = zerosOf(operands[j]->dtype(), operands[j]->shape());
    else if (!lead || sizeOf(operands[j]) > sizeOf(operands[*lead]))
      lead = j;
  }
  return lead;
}

/// It needs nothing of its operands, but is still sharded, as it would be if it had rows.
ValuePtr emptyResult(const Node &op, const Values &operands) {
  for (size_t j = 0; j < operands.size(); ++j)
    for (int axis = 0; operands[j]->op.split && axis < std::ssize(op.shape); ++axis)
      if (runsAlong(op, splitAxisOf(operands, j), axis))
        return placed(zerosOf(op.dtype, op.shape), {operands[j]->op.split.division, axis});
  return zerosOf(op.dtype, op.shape);
}

/// Each rank will skip the indices that are not its own, so they are checked first.
void settleScatter(Values &operands, int axis) {
  constexpr size_t kMask = 3;
  ValuePtr &indices = operands[1];
  if (operands.size() > kMask)
    indices = mapOf(fuse::MapKind::Where, {operands[kMask], indices, constantLike(indices, 0)});
  indices = settledIndices(indices, axis, operands[0]->shape()[axis]);
}

} // namespace

ValuePtr settledIndices(ValuePtr indices, int axis, int64_t extent) {
  ValuePtr all = laidAlong(countingTo(extent), axis, indices->shape().size());
  return gatherAlong(std::move(all), std::move(indices), axis);
}

ValuePtr placed(ValuePtr value, compiler::Split split) {
  return makeValue(
      {.opcode = Opcode::Place, .dtype = value->dtype(), .shape = value->shape(), .split = split},
      {value});
}

ValuePtr makeOnShards(Node op, Values operands) {
  auto make = [&] { return makeRecycled<Value>(std::move(op), std::move(operands)); };
  if (op.opcode != Opcode::Place && !compiler::hasMembers(op.opcode) &&
      fuse::elementCount(op.shape) == 0)
    return emptyResult(op, operands);
  const std::optional<size_t> lead = chooseLead(op, operands);
  if (!lead)
    return make();
  const ValuePtr leader = operands[*lead];
  const OperandAxis from = {*lead, leader->shape(), leader->op.split.axis};
  if (op.opcode == Opcode::Place) {
    if (op.split && op.split.axis != from.axis)
      refuse(op, fmt::format("the array is sharded already, along axis {}", from.axis));
    return make();
  }

  for (int axis = 0; axis < std::ssize(op.shape); ++axis) {
    if (!runsAlong(op, from, axis))
      continue;
    gatherUnless(op, operands, *lead,
                 [&](OperandAxis other) { return runsAlong(op, other, axis); });
    if (op.opcode == Opcode::Scatter && op.numbers[0] == axis)
      settleScatter(operands, axis);
    op.split = {leader->op.split.division, axis};
    return make();
  }
  // One row of a sharded array is a whole one.
  if (op.opcode == Opcode::Slice)
    return make();

  if (op.opcode == Opcode::Softmax || combinesAlong(op, from)) {
    gatherUnless(op, operands, *lead, [&](OperandAxis other) {
      return other.operand == *lead ||
             (combinesAlong(op, other) && other.shape[other.axis] == from.shape[from.axis]);
    });
    if (ValuePtr combined = combineAcrossRanks(op, operands, *lead))
      return combined;
  }
  if (from.shape[from.axis] > 1 || op.opcode == Opcode::Launch)
    refuseAxis(op, *leader);
  operands[*lead] = placed(leader);
  return makeOnShards(std::move(op), std::move(operands));
}

} // namespace fusec::api
