// Recording the offsets of a trace, and finding where they are in a later call.
#include "compiler/api/offsets.h"

#include "compiler/api/call.h"
#include "compiler/api/places.h"
#include "compiler/api/tracer.h"
#include "dialects/fuse/shape_rules.h"

#include <algorithm>

namespace fusec::api {
namespace {

/// Whether the host can work out `bound` from the Scalars of any call of this trace.
bool followsScalars(const Array &bound, const Tracer &tracer) {
  const Storage &storage = *bound.handle().storage;
  return storage.traits.trace == tracer.id() && bound.dtype() == DType::Int64 &&
         read(bound)->onHost;
}

/// The axis of the source that an entry of a valid subscript selects from.
int axisOf(std::span<const Index> indices, size_t entry, int rank) {
  auto named = [](std::span<const Index> part) {
    int count = 0;
    for (const Index &index : part)
      count += index.axes_named();
    return count;
  };
  const bool afterEllipsis = std::ranges::any_of(indices.first(entry), [](const Index &index) {
    return std::holds_alternative<Ellipsis>(index.entry);
  });
  return afterEllipsis ? rank - named(indices.subspan(entry)) : named(indices.first(entry));
}

Shift record(Offsets &offsets, int axis, int64_t extent, const Index &index,
             const TracedIndex &traced) {
  if (const auto *position = std::get_if<int64_t>(&index.entry)) {
    const Offset offset = {.extent = extent,
                           .first = checked(fuse::normalizeIndex(*position, extent))};
    return offsets.add(axis, offset, read(*traced.start), read(*traced.start));
  }
  const auto &[start, stop, step] = std::get<Range>(index.entry);
  const fuse::Range picked = checked(fuse::resolveSlice({start, stop, step}, extent));
  auto valueOf = [](const std::optional<Array> &bound, int64_t otherwise) {
    return bound ? read(*bound) : makeConstant(otherwise);
  };
  // An open bound means the same as one that is far beyond that end of the axis.
  return offsets.add(axis, {extent, step, picked.start, picked.count},
                     valueOf(traced.start, start.value_or(step > 0 ? INT64_MIN : INT64_MAX)),
                     valueOf(traced.stop, stop.value_or(step > 0 ? INT64_MAX : INT64_MIN)));
}

} // namespace

std::optional<int64_t> Offset::distanceTo(int64_t start, int64_t stop) const {
  std::optional<int64_t> distance;
  if (!step) {
    if (const auto position = fuse::normalizeIndex(start, extent))
      distance = *position - first;
  } else if (const fuse::Range picked = checked(fuse::resolveSlice({start, stop, *step}, extent));
             picked.count == count) {
    distance = picked.start - first;
  }
  return frozen && distance != 0 ? std::nullopt : distance;
}

Shift Offsets::add(int axis, const Offset &offset, ValuePtr start, ValuePtr stop) {
  auto isSame = [&](size_t i) {
    const Offset &known = list_[i];
    if (known.first != offset.first || known.extent != offset.extent || known.step != offset.step)
      return false;
    const std::lock_guard lock(graphMutex());
    return sameExpression(*bounds_[2 * i], *start) && sameExpression(*bounds_[2 * i + 1], *stop);
  };
  size_t index = 0;
  while (index < list_.size() && !isSame(index))
    ++index;
  if (index == list_.size()) {
    list_.push_back(offset);
    bounds_.push_back(std::move(start));
    bounds_.push_back(std::move(stop));
  }
  return {.trace = trace_, .offset = index, .axis = axis};
}

void Offsets::freeze(std::span<const Shift> shifts) {
  for (const Shift &shift : shifts)
    if (owns(shift))
      list_[shift.offset].frozen = true;
}

} // namespace fusec::api

std::optional<fusec::Array> fusec::index_traced(const Array &x, std::span<const Index> indices,
                                                std::span<const TracedIndex> traced) {
  const api::Call call("index", Location());
  api::Tracer *tracer = api::Tracer::current();
  // A call moves only the slices of the function's own graph, and a loop's body has another.
  if (!tracer || tracer->mode() == api::Tracer::Mode::Standalone || tracer->isBlock() ||
      api::hasArrays(indices))
    return std::nullopt;
  for (const TracedIndex &each : traced)
    for (const std::optional<Array> *bound : {&each.start, &each.stop})
      if (*bound && !api::followsScalars(**bound, *tracer))
        return std::nullopt;

  api::ViewStep step = api::selectBy(x.shape(), indices);
  api::checkElementAccess(x.shape(), step.shape);
  for (size_t entry = 0; entry < std::min(indices.size(), traced.size()); ++entry) {
    const bool isRange = std::holds_alternative<Range>(indices[entry].entry);
    const bool isPosition = std::holds_alternative<int64_t>(indices[entry].entry);
    if (traced[entry].start ? isRange || isPosition : traced[entry].stop && isRange) {
      const int axis = api::axisOf(indices, entry, x.ndim());
      step.shifts.push_back(
          api::record(tracer->offsets(), axis, x.shape()[axis], indices[entry], traced[entry]));
    }
  }
  return api::applyStep(x, step);
}
