// Indexing by arrays and masks, and scatters. For subscripts, see Array.
//
// An index counts from the end if it is negative. One that is out of range touches no memory: it is
// a usage error, thrown by the next wait for the device, and the results are then unspecified.
#pragma once

#include "fusec/array.h"

#include <optional>
#include <utility>
#include <vector>

namespace fusec {

// By positions. With no `axis`, the elements count in row-major order.

/// `x` with that axis replaced by those of `indices`.
Array take(const Operand &x, const Operand &indices, std::optional<int> axis = {});
/// Writes to elements of `x`. The values are repeated if they are too few. Here and in
/// `put_along_axis`, the last of repeated indices wins.
void put(const Array &x, const Operand &indices, const Operand &values);
/// Writes to the elements that `take_along_axis` reads.
void put_along_axis(const Array &x, const Operand &indices, const Operand &values, int axis = -1);
/// Reshapes vectors of indices, or masks, so that as a subscript they pick all their combinations.
std::vector<Array> ix_(const std::vector<Array> &vectors, Location here = Location::current());

/// As `put_along_axis`, but each value is combined with its element, however many meet there. The
/// order in which floats are added is not fixed.
void scatter_add(const Array &x, const Operand &indices, const Operand &values, int axis = -1);
void scatter_min(const Array &x, const Operand &indices, const Operand &values, int axis = -1);
void scatter_max(const Array &x, const Operand &indices, const Operand &values, int axis = -1);
/// The same for any subscript: `scatter_add(x.at(rows, columns), 1)`.
void scatter_add(const Destination &to, const Operand &values);
void scatter_min(const Destination &to, const Operand &values);
void scatter_max(const Destination &to, const Operand &values);

/// Each element `counts` times: a number, or a vector with one for each, whose sum is awaited.
Array repeat(const Operand &x, const Operand &counts, std::optional<int> axis = {});

// By the elements that are not zero. Lengths that depend on them are awaited as that of `x(mask)`.

Array count_nonzero(const Operand &x, const Axes &axes = {}, KeepDims keep = {});
/// The position of the first, or -1 if there is none.
Array find_first(const Operand &x, std::optional<int> axis = {});
/// Their indices, in one vector for each axis.
std::vector<Array> nonzero(const Operand &x);
std::vector<Array> where(const Operand &condition);
/// Their positions in row-major order.
Array flatnonzero(const Operand &x);
/// Their indices, in one row for each.
Array argwhere(const Operand &x);
/// The slices where a vector is not zero. It may be shorter than the axis.
Array compress(const Operand &condition, const Operand &x, std::optional<int> axis = {});
/// `compress` of both in row-major order.
Array extract(const Operand &condition, const Operand &x);

// Counting.

struct BincountOptions {
  /// With these, a bin has the float64 sum of its weights, not an int64 count.
  std::optional<Array> weights;
  int64_t minlength = 0;
  /// The number of bins, so that the largest value is not awaited. A value that has no bin is then
  /// an index out of range.
  std::optional<int64_t> length;
};
/// How often each of 0, 1, 2, ... occurs in a vector of integers that are not negative.
Array bincount(const Operand &x, const BincountOptions &options = {});

struct HistogramOptions {
  /// Of equal bins. By default, from the least element to the greatest.
  std::optional<std::pair<double, double>> range;
  /// With the shape of `x`. The counts then have their dtype.
  std::optional<Array> weights;
  /// Scales the counts so that their integral is 1.
  bool density = false;
};
struct Histogram {
  Array counts;
  Array edges;
};
/// A bin holds its lower edge, and the last its upper one too. Elements outside them are skipped.
Histogram histogram(const Operand &x, int64_t bins = 10, const HistogramOptions &options = {});
Histogram histogram(const Operand &x, const Array &edges, const HistogramOptions &options = {});

} // namespace fusec
