// Sorts, and searches of what is sorted.
#include "fusec/ordering.h"

#include "compiler/api/call.h"
#include "compiler/api/positions.h"
#include "compiler/api/storage.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/creation.h"
#include "fusec/elementwise.h"
#include "fusec/manipulation.h"
#include "fusec/reduction.h"

#include <numeric>

namespace fusec {
namespace {

using api::fail;
using api::Opcode;

/// A row of this length is sorted without leaving a multiprocessor.
constexpr int64_t kChunk = 1024;
/// Up to this length a whole sort is one kernel, which chunks would not beat.
constexpr int64_t kShortRow = 8 * kChunk;
/// Comparing with so many candidates is cheaper than sorting them.
constexpr int64_t kMostCompared = 32;

Array sortAlong(const Operand &operand, int axis, Order order, bool positions) {
  const Array x = api::arrayOf(operand);
  const int along = api::resolveAxis(axis, x.ndim());
  compiler::Node op = {.opcode = Opcode::Sort,
                       .dtype = positions ? DType::Int64 : x.dtype(),
                       .shape = x.shape(),
                       .numbers = {along, order == Order::Descending, positions}};
  return api::makeArray(api::makeValue(std::move(op), {api::read(x)}), x.device());
}

/// The positions of the first `k` of each row's sort. Those of a long row are among the first `k`
/// of its chunks, and these candidates stay in an order that keeps the first of any ties first.
Array firstOfRows(const Array &x, int64_t k, Order order) {
  const int64_t rows = x.shape(0);
  const int64_t length = x.shape(1);
  const int64_t chunks = length / kChunk;
  if (length <= kShortRow || 4 * k > kChunk)
    return argsort(x, -1, order)(all, range(0, k));

  auto count = [&](int64_t start, int64_t stop, int64_t step) {
    return arange(start, stop, step, DType::Int64, x.device());
  };
  const int64_t covered = chunks * kChunk;
  const Array chunked = reshape(x(all, range(0, covered)), {rows, chunks, kChunk});
  const Array winners =
      argsort(chunked, -1, order)(all, all, range(0, k)) + count(0, covered, kChunk)(all, newaxis);
  const Array rest = broadcast_to(count(covered, length, 1), {rows, length - covered});
  const Array candidates = concat({reshape(winners, {rows, chunks * k}), rest}, 1);
  return take_along_axis(candidates, firstOfRows(take_along_axis(x, candidates), k, order));
}

/// The dtype in which `x` is compared with `other`. A number takes that of `x` if it can.
DType comparedAs(const Array &x, const Operand &other) {
  const Array own = api::arrayOf(other);
  const Scalar *number = other.number();
  const bool adopts = is_float(x.dtype())
                          ? number || own.is_weak()
                          : number && is_integer(x.dtype()) && !is_float(own.dtype()) &&
                                api::inRange(*number, x.dtype());
  return adopts ? x.dtype() : result_type(x.dtype(), own.dtype());
}

Array requireVector(const Operand &operand, std::string_view what) {
  Array x = api::arrayOf(operand);
  if (x.ndim() != 1)
    fail("{} must have one axis, not shape {}.", what, fuse::shapeText(x.shape()));
  return x;
}

} // namespace

Array sort(const Operand &x, int axis, Order order) {
  const api::Call call("sort", x);
  return sortAlong(x, axis, order, /*positions=*/false);
}

Array argsort(const Operand &x, int axis, Order order) {
  const api::Call call("argsort", x);
  return sortAlong(x, axis, order, /*positions=*/true);
}

Array lexsort(const std::vector<Array> &keys, int axis, Location here) {
  const api::Call call("lexsort", here);
  if (keys.empty())
    fail("there are no keys to sort by.");
  Array order = argsort(keys.front(), axis);
  for (const Array &key : std::span(keys).subspan(1)) {
    if (key.shape() != order.shape())
      fail("the keys have shapes {} and {}, which differ.", fuse::shapeText(order.shape()),
           fuse::shapeText(key.shape()));
    order = take_along_axis(order, argsort(take_along_axis(key, order, axis), axis), axis);
  }
  return order;
}

TopK top_k(const Operand &x, int64_t k, int axis, Order order) {
  const api::Call call("top_k", x);
  const Array source = api::arrayOf(x);
  const int along = api::resolveAxis(axis, source.ndim());
  const int64_t length = source.shape()[along];
  if (k < 0 || k > length)
    fail("k is {}, but must be from 0 to {}, the length of axis {}.", k, length, axis);

  std::vector<int> swapped(source.ndim());
  std::iota(swapped.begin(), swapped.end(), 0);
  std::swap(swapped[along], swapped.back());
  const Array moved = permute_dims(source, swapped);
  Shape shape = moved.shape();
  shape.back() = 1;
  const Array first = firstOfRows(reshape(moved, {fuse::elementCount(shape), length}), k, order);
  shape.back() = k;
  const Array indices = copy(permute_dims(reshape(first, shape), swapped));
  return {take_along_axis(source, indices, axis), indices};
}

Array searchsorted(const Operand &sorted, const Operand &values, Side side,
                   const std::optional<Array> &sorter) {
  const api::Call call("searchsorted", sorted);
  Array table = requireVector(sorted, "the sorted array");
  if (sorter) {
    if (sorter->shape() != table.shape())
      fail("the sorter has shape {}, but the array has {}.", fuse::shapeText(sorter->shape()),
           fuse::shapeText(table.shape()));
    table = take_along_axis(table, *sorter);
  }
  std::optional<Device> device = table.device();
  if (values.array())
    api::joinDevice(device, *values.array());
  const DType dtype = comparedAs(table, values);
  const api::ValuePtr sought = api::readAs(values, dtype);
  compiler::Node op = {.opcode = Opcode::Search,
                       .dtype = DType::Int64,
                       .shape = sought->shape(),
                       .numbers = {side == Side::Right}};
  return api::makeArray(api::makeValue(std::move(op), {api::readAs(table, dtype), sought}),
                        table.device());
}

Array digitize(const Operand &x, const Operand &edges, Side closed) {
  const api::Call call("digitize", x);
  const Array given = requireVector(edges, "the edges");
  const Side side = closed == Side::Left ? Side::Right : Side::Left;
  if (given.size() < 2)
    return searchsorted(given, x, side);
  // The device finds the direction, so that nothing waits.
  const Array descends = squeeze(given(range(0, 1)) > given(range(-1, {})));
  const Array below = searchsorted(where(descends, flip(given), given), x, side);
  return where(descends, given.size() - below, below);
}

Array isin(const Operand &x, const Operand &candidates) {
  const api::Call call("isin", x);
  if (!candidates.array() || candidates.array()->ndim() == 0)
    return x == candidates;
  const Array listed = reshape(candidates, {-1});
  if (!x.array() || x.array()->ndim() == 0)
    return any(x == listed);
  const Array &elements = *x.array();
  if (listed.size() <= kMostCompared)
    return any(elements(ellipsis, newaxis) == listed, -1);

  const Array table = sort(listed);
  const Array flat = reshape(elements, {-1});
  // No dtype holds both int64 and uint64. An integer that wraps finds only one that differs from
  // it.
  const bool whole = is_integer(flat.dtype()) && is_integer(table.dtype());
  const Array place = searchsorted(table, whole ? astype(flat, table.dtype()) : flat);
  return reshape(take_along_axis(table, minimum(place, table.size() - 1)) == flat,
                 elements.shape());
}

} // namespace fusec
