// Products of matrices and of vectors. All that sums is a matmul of views.
#include "compiler/api/products.h"

#include "compiler/api/storage.h"
#include "dialects/fuse/linear_shapes.h"
#include "fusec/creation.h"
#include "fusec/elementwise.h"
#include "fusec/manipulation.h"
#include "fusec/reduction.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace fusec {
namespace {

using api::arrayOf;
using api::CompositeCall;
using api::fail;
using api::withAxesLast;
using fuse::shapeText;

Array withRank(const Operand &operand, int least) {
  Array x = arrayOf(operand);
  if (x.ndim() < least)
    fail("an operand has shape {}, but needs {} or more.", shapeText(x.shape()),
         least == 1 ? "an axis" : "two axes");
  return x;
}

/// Fails, with the shapes that the caller was given, unless these axes can be summed together.
void checkPaired(const Array &a, int axisOfA, const Array &b, int axisOfB) {
  const int64_t first = a.shape()[api::resolveAxes(axisOfA, a.ndim()).front()];
  const int64_t second = b.shape()[api::resolveAxes(axisOfB, b.ndim()).front()];
  if (first != second)
    fail("shapes {} and {} do not match: axis {} of the first has length {}, and axis {} of the "
         "second has length {}.",
         shapeText(a.shape()), shapeText(b.shape()), axisOfA, first, axisOfB, second);
}

bool eitherHasNoAxes(const Operand &a, const Operand &b) {
  return arrayOf(a).ndim() == 0 || arrayOf(b).ndim() == 0;
}

/// The cheapest order of a chain's products, from the cheapest of each of its stretches.
class Chain {
public:
  Chain(const std::vector<Array> &links, Precision precision)
      : links_(links), precision_(precision),
        best_(links.size(), std::vector<Split>(links.size())) {
    auto rows = [&](size_t at) { return links[at].ndim() == 1 ? 1.0 : 1.0 * links[at].shape(0); };
    auto columns = [&](size_t at) {
      return links[at].ndim() == 1 ? 1.0 : 1.0 * links[at].shape(1);
    };
    for (size_t last = 1; last < links.size(); ++last) {
      for (size_t first = last; first-- > 0;) {
        Split &best = best_[first][last] = {std::numeric_limits<double>::infinity()};
        for (size_t cut = first; cut < last; ++cut) {
          const double cost = best_[first][cut].cost + best_[cut + 1][last].cost +
                              rows(first) * links[cut].shape(-1) * columns(last);
          if (cost < best.cost)
            best = {cost, cut};
        }
      }
    }
  }

  [[nodiscard]] Array product(size_t first, size_t last) const {
    if (first == last)
      return links_[first];
    const size_t cut = best_[first][last].after;
    return matmul(product(first, cut), product(cut + 1, last), precision_);
  }

private:
  struct Split {
    double cost = 0;
    size_t after = 0;
  };

  const std::vector<Array> &links_;
  Precision precision_;
  std::vector<std::vector<Split>> best_;
};

} // namespace

Array api::withAxesLast(const Array &x, const std::vector<int> &axes) {
  const std::vector<int64_t> last = resolveAxes(axes, x.ndim());
  std::vector<int> order;
  for (int axis = 0; axis < x.ndim(); ++axis)
    if (std::ranges::count(last, axis) == 0)
      order.push_back(axis);
  order.insert(order.end(), axes.begin(), axes.end());
  return permute_dims(x, order);
}

Array matmul(const Operand &a, const Operand &b, Precision precision) {
  const api::Call call("matmul", a);
  const Array left = arrayOf(a), right = arrayOf(b);
  compiler::Node op = {.opcode = api::Opcode::Matmul,
                       .dtype = result_type(left.dtype(), right.dtype()),
                       .shape = api::checked(fuse::matmulShape(left.shape(), right.shape())),
                       .numbers = {precision == Precision::Reduced}};
  std::optional<Device> device;
  std::vector<api::ValuePtr> factors;
  for (const Array &factor : {left, right}) {
    api::joinDevice(device, factor);
    api::checkWidening(factor.dtype(), op.dtype);
    factors.push_back(api::readAs(factor, op.dtype));
  }
  return api::makeArray(api::makeValue(std::move(op), std::move(factors)), left.device());
}

Array matvec(const Operand &matrices, const Operand &vectors) {
  const CompositeCall call("matvec", matrices);
  const Array left = withRank(matrices, 2), right = withRank(vectors, 1);
  checkPaired(left, -1, right, -1);
  return squeeze(matmul(left, expand_dims(right, -1)), -1);
}

Array vecmat(const Operand &vectors, const Operand &matrices) {
  const CompositeCall call("vecmat", vectors);
  const Array left = withRank(vectors, 1), right = withRank(matrices, 2);
  checkPaired(left, -1, right, -2);
  return squeeze(matmul(expand_dims(conj(left), -2), right), -2);
}

Array vecdot(const Operand &a, const Operand &b, int axis) {
  const CompositeCall call("vecdot", a);
  const Array left = withRank(a, 1), right = withRank(b, 1);
  checkPaired(left, axis, right, axis);
  const Array rows = withAxesLast(left, {axis}), columns = withAxesLast(right, {axis});
  api::checked(fuse::broadcastShapes(rows.shape(), columns.shape()));
  return squeeze(vecmat(rows, expand_dims(columns, -1)), -1);
}

Array vdot(const Operand &a, const Operand &b) {
  const CompositeCall call("vdot", a);
  const Array left = arrayOf(a), right = arrayOf(b);
  if (left.size() != right.size())
    fail("shapes {} and {} have different numbers of elements.", shapeText(left.shape()),
         shapeText(right.shape()));
  return vecdot(reshape(left, {left.size()}), reshape(right, {right.size()}));
}

Array tensordot(const Operand &a, const Operand &b, const std::vector<int> &axes_of_a,
                const std::vector<int> &axes_of_b, Precision precision) {
  const CompositeCall call("tensordot", a);
  if (axes_of_a.size() != axes_of_b.size())
    fail("{} axes of the first operand cannot be paired with {} of the second.", axes_of_a.size(),
         axes_of_b.size());
  const Array left = arrayOf(a), right = arrayOf(b);
  int64_t depth = 1;
  for (size_t pair = 0; pair < axes_of_a.size(); ++pair)
    checkPaired(left, axes_of_a[pair], right, axes_of_b[pair]);
  for (const int64_t axis : api::resolveAxes(axes_of_a, left.ndim()))
    depth *= left.shape()[axis];

  Shape shape;
  auto asRows = [&](const Array &x, const std::vector<int> &paired) {
    const Array moved = withAxesLast(x, paired);
    const auto kept = fuse::ShapeRef(moved.shape()).first(x.ndim() - paired.size());
    shape.insert(shape.end(), kept.begin(), kept.end());
    return reshape(moved, {fuse::elementCount(kept), depth});
  };
  const Array rows = asRows(left, axes_of_a);
  const Array columns = transpose(asRows(right, axes_of_b));
  return reshape(matmul(rows, columns, precision), shape);
}

Array tensordot(const Operand &a, const Operand &b, int count, Precision precision) {
  const api::Call call("tensordot", a);
  const Array left = arrayOf(a), right = arrayOf(b);
  if (count < 0 || count > std::min(left.ndim(), right.ndim()))
    fail("shapes {} and {} do not have {} axes to pair.", shapeText(left.shape()),
         shapeText(right.shape()), count);
  std::vector<int> last(count), first(count);
  std::iota(last.begin(), last.end(), -count);
  std::iota(first.begin(), first.end(), 0);
  return tensordot(left, right, last, first, precision);
}

Array dot(const Operand &a, const Operand &b, Precision precision) {
  const api::Call call("dot", a);
  if (eitherHasNoAxes(a, b))
    return a * b;
  if (arrayOf(b).ndim() <= 2)
    return matmul(a, b, precision);
  return tensordot(a, b, std::vector{-1}, std::vector{-2}, precision);
}

Array inner(const Operand &a, const Operand &b, Precision precision) {
  const api::Call call("inner", a);
  return eitherHasNoAxes(a, b) ? a * b
                               : tensordot(a, b, std::vector{-1}, std::vector{-1}, precision);
}

Array multi_dot(const std::vector<Array> &matrices, Precision precision, Location here) {
  const CompositeCall call("multi_dot", here);
  if (matrices.size() < 2)
    fail("takes two arrays or more, not {}.", matrices.size());
  for (size_t at = 0; at < matrices.size(); ++at) {
    const bool atEnd = at == 0 || at + 1 == matrices.size();
    if (const int rank = matrices[at].ndim(); rank != 2 && !(rank == 1 && atEnd))
      fail("array {} has shape {}. Each is a matrix, but the first and the last may be vectors.",
           at, shapeText(matrices[at].shape()));
    if (at > 0)
      checkPaired(matrices[at - 1], -1, matrices[at], 0);
  }
  return Chain(matrices, precision).product(0, matrices.size() - 1);
}

Array matrix_power(const Operand &x, int64_t exponent, Precision precision) {
  const CompositeCall call("matrix_power", x);
  const Array base = withRank(x, 2);
  if (base.shape(-1) != base.shape(-2))
    fail("the matrices of shape {} are not square.", shapeText(base.shape()));
  if (exponent < 0)
    fail("the power {} needs an inverse, and {}", exponent, api::kSolverRoute);
  if (exponent == 0) {
    const Array positions = arange(base.shape(-1), DType::Int64, base.device());
    return astype(broadcast_to(positions(all, newaxis) == positions, base.shape()), base.dtype());
  }
  if (exponent == 1)
    return copy(base);
  const Array root = exponent < 4 ? base : matrix_power(base, exponent / 2, precision);
  const Array square = matmul(root, root, precision);
  return exponent % 2 == 0 ? square : matmul(square, base, precision);
}

Array kron(const Operand &a, const Operand &b) {
  const CompositeCall call("kron", a);
  if (eitherHasNoAxes(a, b))
    return a * b;
  const Array blocks = arrayOf(a), block = arrayOf(b);
  Shape outer, within, whole;
  for (int axis = -std::max(blocks.ndim(), block.ndim()); axis < 0; ++axis) {
    auto extent = [&](const Array &x) { return -axis > x.ndim() ? 1 : x.shape(axis); };
    outer.insert(outer.end(), {extent(blocks), 1});
    within.insert(within.end(), {1, extent(block)});
    api::checkShape({extent(blocks), extent(block)});
    whole.push_back(extent(blocks) * extent(block));
  }
  return reshape(reshape(blocks, outer) * reshape(block, within), whole);
}

Array cross(const Operand &a, const Operand &b, int axis) {
  constexpr int kLength = 3;
  const CompositeCall call("cross", a);
  const Array u = withAxesLast(arrayOf(a), {axis}), v = withAxesLast(arrayOf(b), {axis});
  if (u.shape(-1) != kLength || v.shape(-1) != kLength)
    fail("the vectors have lengths {} and {}, not {}.", u.shape(-1), v.shape(-1), kLength);
  auto term = [&](int i, int j) { return u(ellipsis, i % kLength) * v(ellipsis, j % kLength); };
  std::vector<Array> parts;
  for (int i = 0; i < kLength; ++i)
    parts.push_back(term(i + 1, i + 2) - term(i + 2, i + 1));
  return stack(parts, axis);
}

Array diagonal(const Operand &x, int64_t offset, int axis1, int axis2) {
  const CompositeCall call("diagonal", x);
  const Array matrices = withAxesLast(withRank(x, 2), {axis1, axis2});
  const int64_t rows = matrices.shape(-2), columns = matrices.shape(-1);
  offset = std::clamp(offset, -rows, columns);
  const int64_t row = std::max<int64_t>(-offset, 0), column = std::max<int64_t>(offset, 0);
  Shape flat = matrices.shape();
  flat.pop_back();
  flat.back() = rows * columns;
  const Array onward =
      reshape(matrices, flat)(ellipsis, range(row * columns + column, {}, columns + 1));
  return copy(onward(ellipsis, range(0, std::min(rows - row, columns - column))));
}

Array trace(const Operand &x, int64_t offset, int axis1, int axis2) {
  const CompositeCall call("trace", x);
  return sum(diagonal(x, offset, axis1, axis2), -1);
}

} // namespace fusec
