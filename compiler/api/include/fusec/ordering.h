// Sorting, and what follows from it. Every sort is stable, takes the two zeros as equal, and puts
// NaN last in either direction. Positions are int64.
#pragma once

#include "fusec/array.h"

#include <optional>

namespace fusec {

enum class Order : uint8_t { Ascending, Descending };

Array sort(const Operand &x, int axis = -1, Order order = Order::Ascending);
/// The position that each element of that sort comes from.
Array argsort(const Operand &x, int axis = -1, Order order = Order::Ascending);
/// The positions that sort by the last of `keys`, then by the one before it, and so on.
Array lexsort(const std::vector<Array> &keys, int axis = -1, Location here = Location::current());

struct TopK {
  Array values;
  Array indices;
};
/// The first `k` of a sort, by default the largest. With a small `k` it costs far less than a sort.
TopK top_k(const Operand &x, int64_t k, int axis = -1, Order order = Order::Descending);

enum class Side : uint8_t { Left, Right };

/// For each of `values`, how many elements of the ascending vector `sorted` come before it. On the
/// right side, those that equal it count too. `sorter` lists the elements of a vector in that
/// order.
Array searchsorted(const Operand &sorted, const Operand &values, Side side = Side::Left,
                   const std::optional<Array> &sorter = {});
/// The bin of each element, between `edges` that ascend or descend. A bin includes its lower edge,
/// or on the right side its upper one.
Array digitize(const Operand &x, const Operand &edges, Side closed = Side::Left);
/// Whether each element equals any of `candidates`.
Array isin(const Operand &x, const Operand &candidates);

/// These three interpolate linearly, and give NaN where there is one, or no element. The axes of
/// `q` come first in the result.
Array quantile(const Operand &x, const Operand &q, const Axes &axes = {}, KeepDims keep = {});
Array percentile(const Operand &x, const Operand &q, const Axes &axes = {}, KeepDims keep = {});
Array median(const Operand &x, const Axes &axes = {}, KeepDims keep = {});

// The distinct elements of an array, ascending. Their number is awaited as the length of `x(mask)`
// is. The two zeros are one value. Each NaN is distinct, except in `unique`.

struct Unique {
  Array values;
  /// Where each value first occurs, in row-major order.
  Array indices;
  /// For each element of the array, its position in `values`.
  Array inverse_indices;
  Array counts;
};

/// The members of Unique to fill, beside `values`.
struct UniqueOptions {
  bool return_index = false;
  bool return_inverse = false;
  bool return_counts = false;
  /// Compares whole slices of this axis, not elements.
  std::optional<int> axis = {};
  /// Whether all NaNs are one value, as in NumPy's `unique`.
  bool equal_nan = true;
};

Unique unique(const Operand &x, const UniqueOptions &options = {});
Array unique_values(const Operand &x);
/// The values and their counts.
std::pair<Array, Array> unique_counts(const Operand &x);
/// The values and the inverse indices.
std::pair<Array, Array> unique_inverse(const Operand &x);
Unique unique_all(const Operand &x);

} // namespace fusec
