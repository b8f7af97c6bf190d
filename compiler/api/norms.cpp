// The norms of vectors and of matrices.
#include "compiler/api/products.h"

#include "compiler/api/storage.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/elementwise.h"
#include "fusec/manipulation.h"
#include "fusec/reduction.h"

#include <algorithm>
#include <cmath>

namespace fusec {
namespace {

/// The magnitudes of an array's elements, wide enough that a 16-bit float's powers do not overflow.
class Magnitudes {
public:
  explicit Magnitudes(const Array &x) {
    values = abs(is_float(x.dtype()) || is_complex(x.dtype()) ? x : astype(x, DType::Float64));
    dtype_ = values.dtype();
    values = astype(values, fuse::computeType(dtype_));
  }

  [[nodiscard]] Array round(const Array &norm) const { return astype(norm, dtype_); }

  Array values;

private:
  DType dtype_;
};

/// The largest of no magnitudes is 0.
Array extreme(const Array &magnitudes, const Axes &axes, KeepDims keep, bool largest) {
  if (!largest)
    return min(magnitudes, axes, keep);
  return magnitudes.size() == 0 ? sum(magnitudes, axes, keep) : max(magnitudes, axes, keep);
}

Array normOf(const Array &magnitudes, const Axes &axes, KeepDims keep, double order) {
  if (std::isinf(order))
    return extreme(magnitudes, axes, keep, order > 0);
  if (order == 0)
    return sum(magnitudes != 0, axes, keep);
  if (order == 2)
    return sqrt(sum(square(magnitudes), axes, keep));
  return pow(sum(pow(magnitudes, order), axes, keep), 1 / order);
}

} // namespace

Array vector_norm(const Operand &x, const Axes &axes, KeepDims keep, double order) {
  const api::CompositeCall call("vector_norm", x);
  if (std::isnan(order))
    api::fail("the order is NaN. Use a number, or an infinity.");
  const Magnitudes magnitudes(api::arrayOf(x));
  return magnitudes.round(normOf(magnitudes.values, axes, keep, order));
}

Array matrix_norm(const Operand &x, KeepDims keep, std::optional<double> order) {
  const api::CompositeCall call("matrix_norm", x);
  const Array matrices = api::arrayOf(x);
  if (matrices.ndim() < 2)
    api::fail("shape {} has no matrices. Use vector_norm.", fuse::shapeText(matrices.shape()));
  const Axes both = {-2, -1};
  if (!order)
    return vector_norm(matrices, both, keep);
  if (std::abs(*order) == 2)
    api::fail("the order {} needs singular values, and {}", *order, api::kSolverRoute);
  if (std::abs(*order) != 1 && !std::isinf(*order))
    api::fail("a matrix has no norm of order {}. Use 1, infinity, their negatives, or the default.",
              *order);
  const Magnitudes magnitudes(matrices);
  const Array sums = sum(magnitudes.values, std::isinf(*order) ? -1 : -2, keepdims);
  return magnitudes.round(extreme(sums, both, keep, *order > 0));
}

} // namespace fusec
