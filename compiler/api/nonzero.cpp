// Finding the elements that are not zero.
#include "compiler/api/call.h"
#include "compiler/api/elementwise.h"
#include "compiler/api/positions.h"
#include "compiler/api/selection.h"
#include "fusec/creation.h"
#include "fusec/elementwise.h"
#include "fusec/indexing.h"
#include "fusec/interop.h"
#include "fusec/manipulation.h"
#include "fusec/reduction.h"

namespace fusec {
namespace {

using api::Masked;
using api::ValuePtr;

/// A new vector of bools.
Array flatMaskOf(const Array &x) {
  return api::makeArray(api::laidAlong(api::readAs(x, DType::Bool), 0, 1), x.device());
}

/// For each axis, a vector with the index on it of each element of `x`.
std::vector<Array> coordinatesOf(const Array &x) {
  std::vector<Array> coordinates;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    ValuePtr index = api::laidAlong(api::countingTo(x.shape(axis)), axis, x.ndim());
    coordinates.push_back(api::makeArray(
        api::laidAlong(api::broadcastTo(std::move(index), x.shape()), 0, 1), x.device()));
  }
  return coordinates;
}

} // namespace

Array count_nonzero(const Operand &x, const Axes &axes, KeepDims keep) {
  const api::Call call("count_nonzero", x);
  const ExclusiveScope fused;
  return sum(astype(x, DType::Bool), axes, keep);
}

Array find_first(const Operand &x, std::optional<int> axis) {
  const api::Call call("find_first", x);
  const ExclusiveScope fused;
  const auto [source, along] = api::axisOrFlattened(x, axis);
  const int64_t extent = source.shape()[along];
  if (extent == 0)
    return full(any(source, along).shape(), -1, DType::Int64, source.device());
  const Array positions = api::makeArray(
      api::laidAlong(api::countingTo(extent, api::counterFor(extent)), along, source.ndim()),
      source.device());
  const Array first = min(where(source, positions, extent), along);
  return astype(where(first == extent, -1, first), DType::Int64);
}

std::vector<Array> nonzero(const Operand &x) {
  const api::Call call("nonzero", x);
  const Array source = api::arrayOf(x);
  if (source.ndim() == 0)
    api::fail("an array with no axes has no indices. Reshape it to (1), or use flatnonzero().");
  const Array mask = flatMaskOf(source);
  std::vector<Masked> parts;
  for (const Array &coordinate : coordinatesOf(source))
    parts.push_back({coordinate, mask});
  return api::makeSelections(parts);
}

std::vector<Array> where(const Operand &condition) {
  const api::Call call("where", condition);
  return nonzero(condition);
}

Array flatnonzero(const Operand &x) {
  const api::Call call("flatnonzero", x);
  const Array mask = flatMaskOf(api::arrayOf(x));
  return api::makeSelection(Masked{coordinatesOf(mask).front(), mask});
}

Array argwhere(const Operand &x) {
  const api::Call call("argwhere", x);
  const Array source = api::arrayOf(x);
  const Array rows = source.ndim() == 0 ? zeros({1, 0}, DType::Int64, source.device())
                                        : stack(coordinatesOf(source), 1);
  return api::makeSelection(Masked{rows, flatMaskOf(source)});
}

Array compress(const Operand &condition, const Operand &x, std::optional<int> axis) {
  const api::Call call("compress", condition);
  const auto [source, along] = api::axisOrFlattened(x, axis);
  const Array picks = api::arrayOf(condition);
  api::requireSameDevice(source, picks);
  if (picks.ndim() != 1)
    api::fail("the condition must be a vector, but has {} axes.", picks.ndim());
  if (picks.size() > source.shape()[along])
    return take(source, flatnonzero(picks), along);
  std::vector<Index> front(along, all);
  front.emplace_back(range(0, picks.size()));
  return api::makeSelection(Masked{copy(source(front)), flatMaskOf(picks), along});
}

Array extract(const Operand &condition, const Operand &x) {
  const api::Call call("extract", condition);
  return compress(api::axisOrFlattened(condition, {}).first, x);
}

} // namespace fusec
