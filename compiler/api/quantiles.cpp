// Medians and quantiles, read from a sort.
#include "compiler/api/call.h"
#include "compiler/api/storage.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/creation.h"
#include "fusec/elementwise.h"
#include "fusec/evaluation.h"
#include "fusec/manipulation.h"
#include "fusec/ordering.h"
#include "fusec/reduction.h"

#include <algorithm>
#include <cmath>

namespace fusec {
namespace {

/// An array as a matrix, with a sorted row for each element of a reduction's result.
struct SortedRows {
  SortedRows(const Array &x, const Axes &axes, KeepDims keep) {
    std::vector<int64_t> reduced = api::resolveAxes(axes, x.ndim());
    std::ranges::sort(reduced);
    shape = api::checked(fuse::reduceShape(fuse::ReduceKind::Sum, x.shape(), reduced, keep.value));
    std::vector<int> order;
    for (int axis = 0; axis < x.ndim(); ++axis)
      if (!std::ranges::binary_search(reduced, axis))
        order.push_back(axis);
    for (const int64_t axis : reduced) {
      order.push_back(static_cast<int>(axis));
      length *= x.shape()[axis];
    }
    rows = sort(reshape(permute_dims(x, order), {fuse::elementCount(shape), length}));
  }

  /// `values`, which has a row for each of these, but with NaN in those that have one.
  [[nodiscard]] Array passNan(const Array &values) const {
    const Array last = rows(all, range(-1, {}));
    return is_float(rows.dtype()) ? where(isnan(last), NAN, values) : values;
  }

  Array rows;
  int64_t length = 1;
  /// That of the reduction's result.
  Shape shape;
};

/// Under jit they are not known, and one that is out of range gives NaN.
void checkShares(const Operand &q, double whole) {
  if (q.array() && is_tracing())
    return;
  for (const double share :
       q.array() ? q.array()->to_vector<double>() : std::vector{q.number()->as<double>()})
    if (std::isnan(share) || share < 0 || share > whole)
      api::fail("q must be from 0 to {}, not {}.", whole, share);
}

/// `q` is a share of `whole`.
Array interpolate(const Operand &x, const Operand &q, double whole, const Axes &axes,
                  KeepDims keep) {
  checkShares(q, whole);
  const Array source = api::arrayOf(x);
  const SortedRows sorted(source, axes, keep);
  Shape shape = q.array() ? q.array()->shape() : Shape();
  const Array given = full(shape, q, DType::Float64, source.device());
  shape.insert(shape.end(), sorted.shape.begin(), sorted.shape.end());
  DType dtype = is_float(source.dtype()) ? source.dtype() : DType::Float64;
  if (q.array() && !q.array()->is_weak() && is_float(q.array()->dtype()))
    dtype = result_type(dtype, q.array()->dtype());
  if (sorted.length == 0)
    return full(shape, NAN, dtype, source.device());

  const Array shares = reshape(given, {1, given.size()}) / whole;
  const Array valid = (shares >= 0) & (shares <= 1);
  const Array place = where(valid, shares, 0) * (sorted.length - 1);
  auto at = [&](const Array &position) {
    return astype(take_along_axis(sorted.rows, astype(position, DType::Int64)), dtype);
  };
  const Array below = at(floor(place));
  const Array above = at(ceil(place));
  // Two equal infinities have no difference to interpolate by.
  const Array between =
      where(below == above, below, lerp(below, above, astype(frac(place), dtype)));
  return reshape(copy(transpose(sorted.passNan(where(valid, between, NAN)))), shape);
}

} // namespace

Array quantile(const Operand &x, const Operand &q, const Axes &axes, KeepDims keep) {
  const api::Call call("quantile", x);
  return interpolate(x, q, 1, axes, keep);
}

Array percentile(const Operand &x, const Operand &q, const Axes &axes, KeepDims keep) {
  const api::Call call("percentile", x);
  return interpolate(x, q, 100, axes, keep);
}

Array median(const Operand &x, const Axes &axes, KeepDims keep) {
  const api::Call call("median", x);
  const SortedRows sorted(api::arrayOf(x), axes, keep);
  const int64_t length = sorted.length;
  const Array middle =
      mean(sorted.rows(all, range((length - 1) / 2, length / 2 + 1)), -1, keepdims);
  return reshape(length == 0 ? middle : sorted.passNan(middle), sorted.shape);
}

} // namespace fusec
