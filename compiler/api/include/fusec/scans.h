// Scans: each element of the result combines all those up to it along one axis.
#pragma once

#include "fusec/array.h"
#include "fusec/tuples.h"

#include <functional>
#include <optional>

namespace fusec {

struct CumulativeOptions {
  /// The elements are cast to it first. By default, integers and bools widen to 64 bits.
  std::optional<DType> dtype = {};
  /// Whether the result starts with the total of no elements, and so is one longer.
  bool include_initial = false;
};

Array cumulative_sum(const Operand &x, int axis = -1, const CumulativeOptions &options = {});
Array cumulative_prod(const Operand &x, int axis = -1, const CumulativeOptions &options = {});
/// In these two, a NaN wins from where it stands.
Array cumulative_min(const Operand &x, int axis = -1);
Array cumulative_max(const Operand &x, int axis = -1);

/// An associative function, which need not be commutative, of an earlier and a later tuple of
/// single elements. It runs once, on placeholders, and may use elementwise functions, casts and
/// numbers. Each member of its result has the dtype of that member of its arguments.
struct Combiner {
  std::function<std::vector<Array>(std::vector<Array>, std::vector<Array>)> apply;
};

/// Element `i` of the results combines elements 0 to `i` of `arrays`, which broadcast. With
/// `reverse`, the scan runs from the end of the axis, so that "earlier" means nearer to the end.
std::vector<Array> associative_scan(const Combiner &combine, const std::vector<Operand> &arrays,
                                    int axis = -1, bool reverse = false,
                                    Location here = Location::current());
/// The last element of that scan, without the axis, which must have an element.
std::vector<Array> associative_reduce(const Combiner &combine, const std::vector<Operand> &arrays,
                                      int axis = -1, Location here = Location::current());

// The same two on a std::array of Arrays, or on one Array, with a function of two such.
// This is h[i] = a[i] * h[i - 1] + b[i]:
//
//   auto [gain, h] = associative_scan(
//       [](auto l, auto r) { return std::array{l[0] * r[0], r[0] * l[1] + r[1]}; },
//       std::array{a, b});

namespace detail {

template <size_t N, class Function>
Combiner onTuples(Function &combine) {
  return {[&](std::vector<Array> earlier, std::vector<Array> later) {
    const std::array<Array, N> result =
        combine(toTuple<N>(std::move(earlier)), toTuple<N>(std::move(later)));
    return std::vector(result.begin(), result.end());
  }};
}

template <class Function>
Combiner onSingles(Function &combine) {
  return {[&](std::vector<Array> earlier, std::vector<Array> later) {
    return std::vector<Array>{combine(earlier.front(), later.front())};
  }};
}

} // namespace detail

template <class Function, size_t N>
std::array<Array, N> associative_scan(Function combine, const std::array<Array, N> &arrays,
                                      int axis = -1, bool reverse = false,
                                      Location here = Location::current()) {
  return detail::toTuple<N>(associative_scan(detail::onTuples<N>(combine),
                                             std::vector<Operand>(arrays.begin(), arrays.end()),
                                             axis, reverse, here));
}

template <class Function, size_t N>
std::array<Array, N> associative_reduce(Function combine, const std::array<Array, N> &arrays,
                                        int axis = -1, Location here = Location::current()) {
  return detail::toTuple<N>(associative_reduce(detail::onTuples<N>(combine),
                                               std::vector<Operand>(arrays.begin(), arrays.end()),
                                               axis, here));
}

template <class Function>
Array associative_scan(Function combine, const Array &x, int axis = -1, bool reverse = false,
                       Location here = Location::current()) {
  return associative_scan(detail::onSingles(combine), std::vector<Operand>{x}, axis, reverse, here)
      .front();
}

template <class Function>
Array associative_reduce(Function combine, const Array &x, int axis = -1,
                         Location here = Location::current()) {
  return associative_reduce(detail::onSingles(combine), std::vector<Operand>{x}, axis, here)
      .front();
}

} // namespace fusec
