// Python's subscripts: integers, slices, None, an ellipsis, and arrays of integers or bools.
#pragma once

#include "compiler/python/objects.h"

#include <vector>

namespace fusec::python {

/// Comes before a use of the shape under the GIL, and waits for that of a selection without it.
void awaitShape(const Array &array);

/// The GIL is needed only to make one.
class Subscript {
public:
  /// Indices from the host go to the device of `array`.
  Subscript(nb::handle key, const Array &array);

  [[nodiscard]] bool hasArrays() const;
  [[nodiscard]] bool picksElementOf(const Array &array) const;
  /// A view, unless it has arrays.
  [[nodiscard]] Array applyTo(const Array &array) const;
  [[nodiscard]] Destination destinationIn(const Array &array) const;

private:
  void append(nb::handle entry, const Array &array);
  /// Nothing unless the object is an integer. It is this bound of the entry that comes next.
  std::optional<int64_t> readBound(nb::handle object, std::optional<Array> TracedIndex::*bound);
  Range readRange(nb::handle slice);
  void reveal() const;
  /// The view that `indices` give, where `traced` is beside them as `traced_` is beside `indices_`.
  [[nodiscard]] Array follow(const Array &array, std::span<const Index> indices,
                             std::span<const TracedIndex> traced) const;
  /// A view that follows the traced ints, and the subscript of it that is left.
  [[nodiscard]] std::pair<Array, std::vector<Index>> narrow(const Array &array) const;

  std::vector<Index> indices_;
  /// Both are empty unless it has ints that are run-time values of a jit function.
  std::vector<TracedIndex> traced_;
  std::vector<nb::object> tracedNumbers_;
};

} // namespace fusec::python
