// The unique functions: a sort, and then a selection of the first of each run of equal elements.
#include "compiler/api/call.h"
#include "compiler/api/positions.h"
#include "compiler/api/selection.h"
#include "fusec/creation.h"
#include "fusec/elementwise.h"
#include "fusec/indexing.h"
#include "fusec/manipulation.h"
#include "fusec/ordering.h"
#include "fusec/reduction.h"
#include "fusec/scans.h"

#include <numeric>

namespace fusec {
namespace {

std::vector<int> otherAxes(const Array &x, int axis) {
  std::vector<int> others(x.ndim());
  std::iota(others.begin(), others.end(), 0);
  std::erase(others, axis);
  return others;
}

/// The positions that sort the slices of an axis, as a dictionary sorts words.
Array orderOfSlices(const Array &x, int axis) {
  if (x.size() == 0)
    return arange(x.shape(axis), DType::Int64, x.device());
  std::vector<int> axes = otherAxes(x, axis);
  axes.insert(axes.begin(), axis);
  const Array words = reshape(permute_dims(x, axes), {x.shape(axis), -1});
  std::vector<Array> keys;
  for (int64_t letter = words.shape(1); letter-- > 0;) {
    const Array key = words(all, letter);
    // Any order serves that brings equal numbers together, and NaNs to the end.
    if (is_complex(key.dtype()))
      keys.insert(keys.end(), {key.imag(), key.real(), isnan(key)});
    else
      keys.push_back(key);
  }
  return lexsort(keys);
}

/// For each slice of the axis, whether it differs from the one before it.
Array startsOfRuns(const Array &sorted, int axis, bool equalNan) {
  if (sorted.shape(axis) == 0)
    return zeros({0}, DType::Bool, sorted.device());
  auto part = [&](Range slice) {
    std::vector<Index> indices(axis, all);
    indices.emplace_back(slice);
    return sorted(indices);
  };
  const Array earlier = part(range(0, -1));
  const Array later = part(range(1, {}));
  const Array differs =
      equalNan ? (earlier != later) & ~(isnan(earlier) & isnan(later)) : earlier != later;
  return pad(any(differs, otherAxes(sorted, axis)), {{1, 0}}, true);
}

/// For each element, how far it is from the next start, or from the end.
Array distancesToNext(const Array &starts) {
  const int64_t length = starts.size();
  Array position = arange(length, DType::Int64, starts.device());
  if (length == 0)
    return position;
  const Array next = pad(where(starts, position, length)(range(1, {})), {{0, 1}}, length);
  return flip(cumulative_min(flip(next))) - position;
}

/// The number of each element's run, in the order from before the sort.
Array runsOfElements(const Array &starts, const Array &order) {
  return api::makeArray(api::scatterAlong(fuse::ScatterKind::Put, api::read(empty_like(order)),
                                          api::read(order), api::read(cumulative_sum(starts) - 1),
                                          0),
                        order.device());
}

} // namespace

Unique unique(const Operand &x, const UniqueOptions &options) {
  const api::Call call("unique", x);
  const auto [source, axis] = api::axisOrFlattened(x, options.axis);
  const bool needsOrder = options.return_index || options.return_inverse || source.ndim() > 1 ||
                          is_complex(source.dtype());
  const Array order = needsOrder ? orderOfSlices(source, axis) : Array();
  const Array sorted = needsOrder ? take(source, order, axis) : sort(source);
  const Array starts = startsOfRuns(sorted, axis, options.equal_nan);

  std::vector<api::Masked> parts = {{sorted, starts, axis}};
  if (options.return_index)
    parts.push_back({order, starts});
  if (options.return_counts)
    parts.push_back({distancesToNext(starts), starts});
  const std::vector<Array> selected = api::makeSelections(parts);

  Unique found = {.values = selected.front()};
  if (options.return_index)
    found.indices = selected[1];
  if (options.return_counts)
    found.counts = selected.back();
  if (options.return_inverse)
    found.inverse_indices = reshape(runsOfElements(starts, order),
                                    options.axis ? order.shape() : api::arrayOf(x).shape());
  return found;
}

Array unique_values(const Operand &x) {
  const api::Call call("unique_values", x);
  return unique(x, {.equal_nan = false}).values;
}

std::pair<Array, Array> unique_counts(const Operand &x) {
  const api::Call call("unique_counts", x);
  const Unique found = unique(x, {.return_counts = true, .equal_nan = false});
  return {found.values, found.counts};
}

std::pair<Array, Array> unique_inverse(const Operand &x) {
  const api::Call call("unique_inverse", x);
  const Unique found = unique(x, {.return_inverse = true, .equal_nan = false});
  return {found.values, found.inverse_indices};
}

Unique unique_all(const Operand &x) {
  const api::Call call("unique_all", x);
  return unique(
      x, {.return_index = true, .return_inverse = true, .return_counts = true, .equal_nan = false});
}

} // namespace fusec
