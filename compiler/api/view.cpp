// Composing views, and NumPy's rules for subscripts and for when a reshape is a view.
#include "compiler/api/view.h"

#include "compiler/api/call.h"
#include "dialects/fuse/shape_rules.h"
#include "runtime/core/shapes.h"

#include <algorithm>
#include <mutex>
#include <numeric>

namespace fusec::api {
namespace {

using Kind = ViewStep::Kind;

Shape withoutUnitAxes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

void selectRange(ViewStep &step, int axis, int64_t extent, const Range &range) {
  const fuse::Range picked =
      checked(fuse::resolveSlice({range.start, range.stop, range.step}, extent));
  step.starts[axis] = picked.start;
  step.steps[axis] = picked.step;
  step.axes.push_back(axis);
  step.shape.push_back(picked.count);
}

/// One selection that does what `first` and then `second` do.
ViewStep compose(const ViewStep &first, const ViewStep &second) {
  ViewStep both = {.shape = second.shape, .starts = first.starts, .shifts = first.shifts};
  both.steps.assign(first.steps.size(), 1);
  for (size_t middle = 0; middle < first.axes.size(); ++middle)
    if (const int axis = first.axes[middle]; axis != ViewStep::kNewAxis)
      both.starts[axis] += second.starts[middle] * first.steps[axis];
  for (Shift shift : second.shifts) {
    shift.axis = first.axes[shift.axis];
    if (shift.axis != ViewStep::kNewAxis) {
      shift.scale *= first.steps[shift.axis];
      both.shifts.push_back(shift);
    }
  }
  for (size_t i = 0; i < second.axes.size(); ++i) {
    const int middle = second.axes[i];
    const int axis = middle == ViewStep::kNewAxis ? middle : first.axes[middle];
    both.axes.push_back(axis);
    if (axis != ViewStep::kNewAxis && second.shape[i] > 1)
      both.steps[axis] = first.steps[axis] * second.steps[middle];
  }
  return both;
}

Layout selected(const Layout &source, const ViewStep &step) {
  Layout result = {.shape = step.shape, .offset = source.offset};
  for (size_t axis = 0; axis < source.shape.size(); ++axis)
    result.offset += step.starts[axis] * source.strides[axis];
  for (int axis : step.axes)
    result.strides.push_back(axis == ViewStep::kNewAxis ? 0
                                                        : source.strides[axis] * step.steps[axis]);
  return result;
}

Layout broadcast(const Layout &source, const Shape &shape) {
  Layout result = {shape, Strides(shape.size(), 0), source.offset};
  const size_t added = shape.size() - source.shape.size();
  for (size_t axis = 0; axis < source.shape.size(); ++axis)
    if (source.shape[axis] == shape[added + axis])
      result.strides[added + axis] = source.strides[axis];
  return result;
}

/// Walks both shapes from the innermost axis. Each new axis must lie within a run of the source's
/// axes that are evenly spaced in memory.
std::optional<Layout> reshaped(const Layout &source, const Shape &shape) {
  Layout result = {shape, rt::rowMajorStrides(shape), source.offset};
  if (fuse::elementCount(shape) == 0)
    return result;
  size_t next = source.shape.size();
  int64_t runLength = 1;
  int64_t runStride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    while (runLength % shape[axis] != 0) {
      --next;
      if (runLength == 1)
        runStride = source.strides[next];
      else if (source.shape[next] != 1 && source.strides[next] != runLength * runStride)
        return std::nullopt;
      runLength *= source.shape[next];
    }
    result.strides[axis] = runStride;
    runLength /= shape[axis];
    runStride *= shape[axis];
  }
  return result;
}

} // namespace

bool Layout::mayOverlapItself() const {
  if (fuse::elementCount(shape) == 0)
    return false;
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] > 1)
      axes.emplace_back(std::abs(strides[axis]), shape[axis]);
  std::sort(axes.begin(), axes.end());
  int64_t covered = 0;
  for (auto [stride, extent] : axes) {
    if (stride <= covered)
      return true;
    covered += stride * (extent - 1);
  }
  return false;
}

ViewStep selectAll(const Shape &source) {
  ViewStep step = {.shape = source};
  step.starts.assign(source.size(), 0);
  step.steps.assign(source.size(), 1);
  step.axes.resize(source.size());
  std::iota(step.axes.begin(), step.axes.end(), 0);
  return step;
}

ViewStep selectBy(const Shape &source, std::span<const Index> indices) {
  const int rank = static_cast<int>(source.size());
  int named = 0;
  int ellipses = 0;
  for (const Index &index : indices) {
    ellipses += std::holds_alternative<Ellipsis>(index.entry) ? 1 : 0;
    named += index.axes_named();
  }
  if (ellipses > 1)
    fail(Cause::Index, "a subscript may have one ellipsis, but this one has {}.", ellipses);
  if (named > rank)
    fail(Cause::Index, "{} indices are too many for shape {}.", named, fuse::shapeText(source));

  ViewStep step = selectAll(source);
  step.shape.clear();
  step.axes.clear();
  int axis = 0;
  auto takeWhole = [&](int until) {
    for (; axis < until; ++axis)
      selectRange(step, axis, source[axis], {});
  };
  for (const Index &index : indices) {
    if (const auto *position = std::get_if<int64_t>(&index.entry)) {
      step.starts[axis] = checked(fuse::normalizeIndex(*position, source[axis]), Cause::Index);
      ++axis;
    } else if (const auto *range = std::get_if<Range>(&index.entry)) {
      selectRange(step, axis, source[axis], *range);
      ++axis;
    } else if (std::holds_alternative<NewAxis>(index.entry)) {
      step.axes.push_back(ViewStep::kNewAxis);
      step.shape.push_back(1);
    } else {
      takeWhole(axis + rank - named);
    }
  }
  takeWhole(rank);
  return step;
}

ViewStep selectPermuted(const Shape &source, std::span<const int64_t> order) {
  ViewStep step = selectAll(source);
  for (size_t axis = 0; axis < order.size(); ++axis) {
    step.axes[axis] = static_cast<int>(order[axis]);
    step.shape[axis] = source[order[axis]];
  }
  return step;
}

ViewStep reshapeStep(const Shape &source, const Shape &shape) {
  if (withoutUnitAxes(source) != withoutUnitAxes(shape))
    return {.kind = Kind::Reshape, .shape = shape};
  // As a selection it merges with its neighbours, and a write through it stays one update.
  ViewStep step = selectAll(source);
  step.shape = shape;
  step.axes.clear();
  int axis = 0;
  for (int64_t extent : shape) {
    while (extent != 1 && source[axis] == 1)
      ++axis;
    step.axes.push_back(extent == 1 ? ViewStep::kNewAxis : axis++);
  }
  return step;
}

std::optional<View> View::then(const ViewStep &step, const Shape &whole) const {
  if (step.kind == Kind::Part) {
    View view = {{layout.shape, layout.strides, 2 * layout.offset + step.part}, chain};
    for (int64_t &stride : view.layout.strides)
      stride *= 2;
    view.chain.push_back(step);
    return view;
  }
  if (showsPart()) {
    std::optional<View> view = View{layout, {chain.begin(), chain.end() - 1}}.then(step, whole);
    if (view)
      view->chain.push_back(partStep(step.shape, chain.back().part));
    return view;
  }
  std::optional<Layout> next = step.kind == Kind::Select    ? selected(layout, step)
                               : step.kind == Kind::Reshape ? reshaped(layout, step.shape)
                                                            : broadcast(layout, step.shape);
  if (!next)
    return std::nullopt;
  View view = {std::move(*next), chain};
  ViewStep last = step;
  if (!chain.empty() && chain.back().kind == step.kind) {
    if (step.kind == Kind::Select)
      last = compose(chain.back(), step);
    view.chain.pop_back();
  }
  const Shape &source = view.chain.empty() ? whole : view.chain.back().shape;
  if (last.shape != source || (last.kind == Kind::Select && last != selectAll(source)))
    view.chain.push_back(std::move(last));
  return view;
}

bool View::has(Kind kind) const {
  return std::any_of(chain.begin(), chain.end(),
                     [&](const ViewStep &step) { return step.kind == kind; });
}

ViewPtr rowMajorView(const Shape &shape) {
  constexpr int kSlotBits = 8;
  struct Recent {
    std::mutex mutex;
    std::array<ViewPtr, 1U << kSlotBits> views;
  };
  // Never destroyed, so that arrays can be made at any point of the exit.
  static auto &recent = *new Recent;
  uint64_t hash = shape.size();
  for (const int64_t extent : shape)
    hash = (hash + extent) * 0x9E3779B97F4A7C15;
  const std::lock_guard lock(recent.mutex);
  ViewPtr &view = recent.views[hash >> (64 - kSlotBits)];
  if (!view || view->layout.shape != shape)
    view = std::make_shared<const View>(View{{shape, rt::rowMajorStrides(shape)}});
  return view;
}

} // namespace fusec::api
