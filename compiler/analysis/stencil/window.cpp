// Takes a window through an op, by way of readsOf.

#include "compiler/analysis/stencil/window.h"

namespace fusec::compiler::stencil {
namespace {

using llvm::ArrayRef;
using mlir::Value;

bool hasUnitSteps(ArrayRef<fuse::Range> ranges) {
  return llvm::all_of(ranges, [](const fuse::Range &r) { return r.step == 1 || r.count == 1; });
}

/// As the border of a pad that reflects is.
bool isThinMirror(const fuse::Range &range) {
  return range.step == -1 && range.count <= kMaxRadius;
}

/// A roll is a choice between two slices.
llvm::SmallVector<Read, 2> readsOfRoll(fuse::RollOp roll, ArrayRef<Index> at) {
  int64_t extent = fuse::shapeOf(roll)[roll.getAxis()];
  int64_t shift = llvm::mod(roll.getShift(), extent);
  Read later{roll.getInput(), Indices(at)}, earlier = later;
  later.at[roll.getAxis()] = at[roll.getAxis()] - shift;
  later.when.push_back({later.at[roll.getAxis()], extent - shift});
  earlier.at[roll.getAxis()] = later.at[roll.getAxis()] + extent;
  return {later, earlier};
}

/// Variable k of the index counts from the start of the box along axis k.
std::optional<Coordinate> coordinateOf(const Index &index, const Box &box) {
  if (index.terms().empty())
    return Coordinate{.shift = index.constant()};
  const auto &[digit, coefficient] = index.terms().front();
  if (index.terms().size() > 1 || coefficient != 1 || !digit.isOfVariable() ||
      digit.extent != box[digit.variable].size())
    return std::nullopt;
  return Coordinate{kAxes[digit.variable], index.constant() - box[digit.variable].begin};
}

/// In a box that is one point thick, a constant index may as well follow the position. An array
/// that covers the grid is then read near that point, rather than computed again for it. If
/// `splits`, a thin box is cut into such layers, as for an edge that is repeated.
llvm::SmallVector<Window, 1> pinned(const Window &window, const Grid &grid, ArrayRef<int64_t> frame,
                                    bool splits) {
  llvm::SmallVector<Window, 1> layers{window};
  if (!areSimilar(fuse::shapeOf(window.value), frame))
    return layers;
  for (auto [k, axis] : llvm::enumerate(grid.axes())) {
    Interval along = window.box[axis];
    if (window.at[k].axis || window.axes() & bit(axis) || along.size() > (splits ? kMaxRadius : 1))
      continue;
    for (Window layer : std::exchange(layers, {})) {
      for (int64_t position : llvm::seq(along.begin, along.end)) {
        layer.at[k] = {axis, window.at[k].shift - position};
        layer.box[axis] = Interval() + position;
        layers.push_back(layer);
      }
    }
  }
  return layers;
}

/// Takes the choice's box out of `rest`, if that leaves a box.
void exclude(Box &rest, const Choice &choice) {
  if (!llvm::has_single_bit(choice.tested))
    return;
  int axis = llvm::countr_zero(choice.tested);
  Interval &left = rest[axis], taken = choice.window.box[axis];
  if (taken.begin == left.begin)
    left.begin = taken.end;
  else if (taken.end == left.end)
    left.end = taken.begin;
}

/// Each layer of a mirror image lies at a distance of its own from its source.
std::optional<llvm::SmallVector<Choice, 2>>
choicesByLayer(const Window &window, Axis axis, const Grid &grid, ArrayRef<int64_t> frame) {
  llvm::SmallVector<Choice, 2> all;
  for (int64_t position : llvm::seq(window.box[axis].begin, window.box[axis].end)) {
    Window layer = window;
    layer.box[axis] = Interval() + position;
    auto choices = choicesOf(layer, grid, frame);
    if (!choices)
      return std::nullopt;
    for (Choice &choice : *choices)
      all.push_back({std::move(choice.window), AxisSet(choice.tested | bit(axis))});
  }
  return all;
}

} // namespace

AxisSet Window::axes() const {
  AxisSet all = 0;
  for (const Coordinate &coordinate : at)
    all |= coordinate.axis ? bit(*coordinate.axis) : 0;
  return all;
}

std::optional<llvm::SmallVector<Choice, 2>> choicesOf(const Window &window, const Grid &grid,
                                                      ArrayRef<int64_t> frame) {
  mlir::Operation *op = window.value.getDefiningOp();
  if (auto slice = llvm::dyn_cast<fuse::SliceOp>(op))
    for (auto [k, range] : llvm::enumerate(slice.getRanges()))
      if (range.step != 1 && window.indices(k).size() > 1)
        return choicesByLayer(window, *window.at[k].axis, grid, frame);

  Indices at;
  for (auto [k, coordinate] : llvm::enumerate(window.at)) {
    Interval indices = window.indices(k);
    at.push_back((coordinate.axis ? Index::variable(*coordinate.axis, indices.size()) : Index()) +
                 indices.begin);
  }
  auto roll = llvm::dyn_cast<fuse::RollOp>(op);

  llvm::SmallVector<Choice, 2> choices;
  Box rest = window.box;
  for (const Read &read : roll ? readsOfRoll(roll, at) : readsOf(op, at)) {
    Window source{read.operand, {}, rest};
    Box &box = source.box;
    for (const Bound &bound : read.when) {
      std::optional<Coordinate> tested = coordinateOf(bound.value, window.box);
      if (!tested)
        return std::nullopt;
      if (tested->axis)
        box[*tested->axis] = box[*tested->axis] & (Interval{0, bound.limit} - tested->shift);
      else if (bound.neverHolds())
        box[kX] = {0, 0};
    }
    if (volumeOf(box) == 0)
      continue;
    for (const Index &index : read.at) {
      std::optional<Coordinate> coordinate = coordinateOf(index, window.box);
      if (!coordinate)
        return std::nullopt;
      source.at.push_back(*coordinate);
    }
    for (Window &layer : pinned(source, grid, frame, picks(op))) {
      Choice &next = choices.emplace_back(Choice{std::move(layer)});
      for (Axis axis : kAxes)
        next.tested |= next.window.box[axis] == rest[axis] ? 0 : bit(axis);
      exclude(rest, next);
    }
    if (picks(op) && choices.back().tested == 0)
      break;
  }
  return choices;
}

bool isLocal(mlir::Operation *op) {
  if (!isFusable(op))
    return false;
  if (auto slice = llvm::dyn_cast<fuse::SliceOp>(op))
    return llvm::all_of(slice.getRanges(), [](const fuse::Range &range) {
      return hasUnitSteps(range) || isThinMirror(range);
    });
  if (auto update = llvm::dyn_cast<fuse::UpdateOp>(op))
    return hasUnitSteps(update.getRanges()) && !update.getInPlace();
  if (auto roll = llvm::dyn_cast<fuse::RollOp>(op)) {
    int64_t extent = fuse::shapeOf(roll)[roll.getAxis()];
    return llvm::mod(roll.getShift() + kReach, extent) <= 2 * kReach;
  }
  auto longAxes = [](Value value) {
    return llvm::filter_to_vector(fuse::shapeOf(value), [](int64_t extent) { return extent != 1; });
  };
  if (auto reshape = llvm::dyn_cast<fuse::ReshapeOp>(op))
    return longAxes(reshape) == longAxes(reshape.getInput());
  return llvm::isa<fuse::MapOp, fuse::CastOp, fuse::PadOp, fuse::ConcatOp, fuse::BroadcastOp,
                   fuse::IotaOp, fuse::ConstantOp, fuse::EmptyOp>(op);
}

bool copiesEdge(mlir::Operation *op) {
  if (auto update = llvm::dyn_cast<fuse::UpdateOp>(op))
    return !areSimilar(fuse::shapeOf(update.getValue()), fuse::shapeOf(update)) &&
           fuse::shapeOf(behindViews(update.getValue())) == fuse::shapeOf(update);
  return llvm::isa<fuse::ConcatOp>(op) &&
         llvm::all_equal(llvm::map_range(op->getOperands(), behindViews));
}

bool isTotal(mlir::Operation *op) {
  auto reduce = llvm::dyn_cast<fuse::ReduceOp>(op);
  return reduce && isFusable(op) && fuse::sizeOf(reduce) == 1 && !findsPosition(reduce.getKind()) &&
         !corrects(reduce.getKind());
}

} // namespace fusec::compiler::stencil
