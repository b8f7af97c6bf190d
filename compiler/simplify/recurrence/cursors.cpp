// Follows an index back to the turn.
#include "compiler/simplify/recurrence/cursors.h"

#include "compiler/simplify/recurrence/stacks.h"

namespace fusec::compiler::recurrence {
namespace {

using namespace mlir;
using namespace fuse;

constexpr int kMaxDepth = 12;

/// slope * turn + start. Both have 32 bits, so one more op cannot overflow.
struct Line {
  int64_t slope = 0, start = 0;
};

std::optional<Line> lineThrough(MapKind kind, Line a, Line b) {
  switch (kind) {
  case MapKind::Negative:
    return Line{-a.slope, -a.start};
  case MapKind::Add:
    return Line{a.slope + b.slope, a.start + b.start};
  case MapKind::Subtract:
    return Line{a.slope - b.slope, a.start - b.start};
  case MapKind::Multiply:
    if (a.slope == 0 || b.slope == 0)
      return Line{a.slope * b.start + b.slope * a.start, a.start * b.start};
    [[fallthrough]];
  default:
    return std::nullopt;
  }
}

std::optional<Line> lineOf(ForLoopOp loop, Value index, int depth = 0) {
  if (dtypeOf(index) != DType::Int64 || sizeOf(index) != 1 || depth > kMaxDepth)
    return std::nullopt;
  if (index == loop.getTurn())
    return Line{.slope = 1};
  Operation *op = index.getDefiningOp();
  if (isa_and_present<ReshapeOp, BroadcastOp, CastOp>(op))
    return lineOf(loop, op->getOperand(0), depth + 1);

  std::optional<Line> line;
  if (auto constant = dyn_cast_if_present<ConstantOp>(op)) {
    line = Line{.start = static_cast<int64_t>(constant.getBits())};
  } else if (auto map = dyn_cast_if_present<MapOp>(op)) {
    std::optional<Line> a = lineOf(loop, map.getInputs().front(), depth + 1);
    if (std::optional<Line> b = a ? lineOf(loop, map.getInputs().back(), depth + 1) : a; a && b)
      line = lineThrough(map.getKind(), *a, *b);
  }
  return line && llvm::isInt<32>(line->slope) && llvm::isInt<32>(line->start) ? line : std::nullopt;
}

/// `box` is the part of the array that the index goes along.
std::optional<Cursor> cursorOf(ForLoopOp loop, SmallVector<Range> box, Value index, int64_t axis) {
  std::optional<Line> line = lineOf(loop, index);
  if (!line || line->slope == 0 || !llvm::isInt<32>(loop.getCount()))
    return std::nullopt;
  axis = *normalizeAxis(axis, box.size());
  Range &along = box[axis];
  int64_t first = line->start, last = first + line->slope * (loop.getCount() - 1);
  int64_t wrap = first < 0 ? along.count : 0;
  if (std::min(first, last) + wrap < 0 || std::max(first, last) + wrap >= along.count)
    return std::nullopt;
  int64_t stride = line->slope * along.step;
  along = {along.start + (first + wrap) * along.step, 1, 1};
  return Cursor{std::move(box), axis, stride};
}

std::optional<Access> access(ForLoopOp loop, Value part, bool ofSlice, Value index, int64_t axis,
                             Value written) {
  auto slice = ofSlice ? part.getDefiningOp<SliceOp>() : nullptr;
  std::optional<Cursor> cursor =
      cursorOf(loop, slice ? slice.getRanges() : wholeOf(shapeOf(part)), index, axis);
  if (!cursor)
    return std::nullopt;
  return Access{slice ? slice.getInput() : part, std::move(*cursor), written};
}

} // namespace

SmallVector<Range> Cursor::trail(int64_t turns) const {
  SmallVector<Range> all = box;
  all[axis] = {box[axis].start, stride, turns};
  return all;
}

Cursor Cursor::after(int64_t turns) const {
  Cursor moved = *this;
  moved.box[axis].start += turns * stride;
  return moved;
}

std::optional<Access> accessOf(ForLoopOp loop, Value value) {
  if (auto gather = value.getDefiningOp<GatherOp>())
    return access(loop, gather.getInput(), true, gather.getIndices(), gather.getAxis(), nullptr);

  auto update = value.getDefiningOp<UpdateOp>();
  auto scatter = (update ? update.getValue() : value).getDefiningOp<ScatterOp>();
  if (!scatter || scatter.getMask() || combinerOf(scatter.getKind()))
    return std::nullopt;
  Value part = scatter.getDestination();
  if (auto slice = part.getDefiningOp<SliceOp>();
      update && (!slice || slice.getInput() != update.getDestination() ||
                 slice.getRanges() != update.getRanges()))
    return std::nullopt;
  std::optional<Access> write = access(loop, part, update != nullptr, scatter.getIndices(),
                                       scatter.getAxis(), scatter.getValues());
  return write && scatter.getPoints() == countsOf(write->cursor.box) ? write : std::nullopt;
}

} // namespace fusec::compiler::recurrence
