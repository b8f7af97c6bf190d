// Finite differences as sums of slices, which is how the compiler knows a stencil.
#include "fusec/differences.h"

#include "compiler/api/call.h"
#include "compiler/api/storage.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/elementwise.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace fusec::fd {
namespace {

using api::fail;

/// Each point is a slice in the program, whose compile time follows their number.
constexpr int64_t kMostPoints = 64, kMostMaskElements = 1024;

int pointsOf(int order, int accuracy, Scheme scheme) {
  const bool symmetric = scheme == Scheme::Centred || scheme == Scheme::Staggered;
  if (order < 1 || accuracy < 1 || int64_t{order} + accuracy > kMostPoints)
    fail(
        "the order and the accuracy must be positive, and add up to {} at most, but are {} and {}.",
        kMostPoints, order, accuracy);
  if (symmetric && accuracy % 2 != 0)
    fail("the accuracy of a centred or staggered scheme is even, not {}.", accuracy);
  if (scheme == Scheme::Centred)
    return (order + 1) / 2 * 2 - 1 + accuracy;
  return symmetric ? order / 2 * 2 + accuracy : order + accuracy;
}

/// The derivative, at `origin`, of the polynomial that is 1 at `point` and 0 at the other points.
double weightOf(int point, int points, long double origin, int order) {
  std::vector<long double> coefficients(order + 1);
  coefficients[0] = 1;
  for (int other = 0; other < points; ++other) {
    if (other == point)
      continue;
    for (int power = order; power >= 0; --power)
      coefficients[power] = ((power > 0 ? power * coefficients[power - 1] : 0) +
                             (origin - other) * coefficients[power]) /
                            (point - other);
  }
  return static_cast<double>(coefficients[order]);
}

DType resultFor(DType dtype) {
  return is_float(dtype) || is_complex(dtype) ? dtype : DType::Float64;
}

/// A weighted sum of slices. Those whose weights are equal but for the sign share one product.
class Stencil {
public:
  explicit Stencil(const Array &x) : x_(astype(x, fuse::computeType(resultFor(x.dtype())))) {}

  /// With `cropsOthers`, the other axes keep only the points at which a result along them stands.
  void addDerivative(int axis, int order, const Options &options, bool cropsOthers) {
    const std::vector<double> all = weights(order, options.accuracy, options.scheme);
    const int64_t reach = std::ssize(all) - 1;
    const int64_t origin = options.scheme == Scheme::Forward    ? 0
                           : options.scheme == Scheme::Backward ? reach
                                                                : reach / 2;
    Shape starts(x_.ndim());
    shape_ = x_.shape();
    for (int other = 0; other < x_.ndim(); ++other) {
      if (other != axis && (!cropsOthers || options.scheme == Scheme::Staggered))
        continue;
      starts[other] = origin;
      if ((shape_[other] -= reach) < 1)
        fail("the stencil has {} points, but axis {} has only {}.", reach + 1, other,
             x_.shape(other));
    }
    for (starts[axis] = 0; starts[axis] <= reach; ++starts[axis])
      weights_[starts] += all[starts[axis]];
  }

  [[nodiscard]] Array sum() const {
    // Each sum is to be multiplied by its key, which has the sign of its first weight.
    std::map<double, Array> sums;
    for (const auto &[starts, weight] : weights_) {
      const Array part = slice(x_, starts, shape_);
      if (const auto same = sums.find(weight); same != sums.end())
        same->second = same->second + part;
      else if (const auto opposite = sums.find(-weight); opposite != sums.end())
        opposite->second = opposite->second - part;
      else if (weight != 0)
        sums[weight] = part;
    }
    std::optional<Array> total;
    for (const auto &[weight, terms] : sums)
      total = total ? *total + terms * weight : terms * weight;
    return total.value_or(Array());
  }

  static Array slice(const Array &x, const Shape &starts, const Shape &shape) {
    std::vector<Index> ranges;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      ranges.emplace_back(range(starts[axis], starts[axis] + shape[axis]));
    return x(ranges);
  }

private:
  Array x_;
  Shape shape_;
  /// By the first element of their slice.
  std::map<Shape, double> weights_;
};

/// `sum` over the spacing along `axis` to the power `order`.
Array scaled(const Array &sum, const Options &options, int axis, int order) {
  const std::vector<Operand> &spacing = options.spacing;
  if (spacing.size() != 1 && std::ssize(spacing) != sum.ndim())
    fail("takes one spacing, or one for each of the {} axes, not {}.", sum.ndim(), spacing.size());
  const Operand &step = spacing[spacing.size() == 1 ? 0 : axis];
  if (const Scalar *number = step.number()) {
    if (const auto given = number->as<double>(); given == 0 || !std::isfinite(given))
      fail("a spacing is finite and not 0, but is {}.", given);
    return sum * std::pow(number->as<double>(), -order);
  }
  if (step.array()->ndim() != 0)
    fail("a spacing is one number, not an array of shape {}.",
         fuse::shapeText(step.array()->shape()));
  return sum * astype(pow(*step.array() * 1.0, -order), real_dtype(sum.dtype()));
}

/// In the dtype of the sums.
Array along(const Array &x, int axis, int order, const Options &options, bool cropsOthers) {
  Stencil stencil(x);
  stencil.addDerivative(axis, order, options, cropsOthers);
  return scaled(stencil.sum(), options, axis, order);
}

Array gridOf(const Operand &x) {
  Array grid = api::arrayOf(x);
  if (grid.ndim() == 0)
    fail("takes an array with axes, not a single number.");
  return grid;
}

} // namespace

std::vector<double> weights(int order, int accuracy, Scheme scheme, Location here) {
  const api::Call call("weights", here);
  const int points = pointsOf(order, accuracy, scheme), last = points - 1;
  const long double origin = scheme == Scheme::Forward    ? 0
                             : scheme == Scheme::Backward ? last
                                                          : last / 2.0L;
  std::vector<double> all;
  for (int point = 0; point < points; ++point) {
    // The mean with its mirror image makes a symmetric set exactly so.
    const double own = weightOf(point, points, origin, order);
    const double mirrored = weightOf(last - point, points, last - origin, order);
    all.push_back((order % 2 == 0 ? own + mirrored : own - mirrored) / 2);
  }
  return all;
}

Array derivative(const Operand &x, int axis, int order, const Options &options) {
  const api::Call call("derivative", x);
  const Array grid = gridOf(x);
  const auto resolved = static_cast<int>(api::resolveAxes(axis, grid.ndim()).front());
  return astype(along(grid, resolved, order, options, false), resultFor(grid.dtype()));
}

Array laplacian(const Operand &x, const Options &options) {
  const api::Call call("laplacian", x);
  const Array grid = gridOf(x);
  if (options.scheme == Scheme::Staggered)
    fail("its staggered terms would stand at different points. Use the centred scheme.");
  // With one spacing, all the axes share their weights.
  if (options.spacing.size() == 1) {
    Stencil stencil(grid);
    for (int axis = 0; axis < grid.ndim(); ++axis)
      stencil.addDerivative(axis, 2, options, true);
    return astype(scaled(stencil.sum(), options, 0, 2), resultFor(grid.dtype()));
  }
  Array total = along(grid, 0, 2, options, true);
  for (int axis = 1; axis < grid.ndim(); ++axis)
    total = total + along(grid, axis, 2, options, true);
  return astype(total, resultFor(grid.dtype()));
}

std::vector<Array> gradient(const Operand &x, const Options &options) {
  const api::Call call("gradient", x);
  const Array grid = gridOf(x);
  std::vector<Array> components(grid.ndim());
  for (int axis = 0; axis < grid.ndim(); ++axis)
    components[axis] = astype(along(grid, axis, 1, options, true), resultFor(grid.dtype()));
  return components;
}

Array divergence(const std::vector<Array> &field, const Options &options, Location here) {
  const api::Call call("divergence", here);
  if (field.empty())
    fail("takes one component for each axis, but got none.");
  for (const Array &component : field)
    if (component.ndim() != std::ssize(field))
      fail("takes one component for each axis, but got {} for shape {}.", field.size(),
           fuse::shapeText(component.shape()));
  Array total = along(field.front(), 0, 1, options, true);
  DType dtype = field.front().dtype();
  for (int axis = 1; axis < std::ssize(field); ++axis) {
    const Array term = along(field[axis], axis, 1, options, true);
    if (term.shape() != total.shape())
      fail("the components' derivatives have shapes {} and {}, and so do not stand at the same "
           "points.",
           fuse::shapeText(total.shape()), fuse::shapeText(term.shape()));
    total = total + term;
    dtype = fuse::promote(dtype, field[axis].dtype());
  }
  return astype(total, resultFor(dtype));
}

Array correlate(const Operand &x, const Operand &mask) {
  const api::Call call("correlate", x);
  const Array grid = gridOf(x), factors = api::arrayOf(mask);
  Shape shape = grid.shape();
  for (int axis = 0; axis < std::min(grid.ndim(), factors.ndim()); ++axis)
    shape[axis] -= factors.shape(axis) - 1;
  if (factors.ndim() != grid.ndim())
    fail("the mask has rank {}, but the array has rank {}. Give them the same.", factors.ndim(),
         grid.ndim());
  if (factors.size() == 0 || std::ranges::min(shape) < 1)
    fail("a mask of shape {} does not fit within shape {}.", fuse::shapeText(factors.shape()),
         fuse::shapeText(grid.shape()));
  if (factors.size() > kMostMaskElements)
    fail("the mask has {} elements, but may have {} at most.", factors.size(), kMostMaskElements);

  const DType result = resultFor(fuse::promote(grid.dtype(), factors.dtype()));
  const Array values = astype(grid, fuse::computeType(result)),
              wide = astype(factors, values.dtype());
  Array total;
  for (int64_t element = 0; element < factors.size(); ++element) {
    Shape at(shape.size());
    for (int64_t axis = grid.ndim() - 1, rest = element; axis >= 0; rest /= factors.shape()[axis--])
      at[axis] = rest % factors.shape()[axis];
    const Array term =
        Stencil::slice(wide, at, Shape(shape.size(), 1)) * Stencil::slice(values, at, shape);
    total = element == 0 ? term : total + term;
  }
  return astype(total, result);
}

} // namespace fusec::fd
