// Python's basic subscripts: integers, slices, None and an ellipsis.
#pragma once

#include "compiler/python/objects.h"

#include <vector>

namespace fusec::python {

class Subscript {
public:
  /// Nothing if the key has anything else in it.
  static std::optional<Subscript> from(nb::handle key);

  [[nodiscard]] bool picksElementOf(const Array &array) const;
  /// The view. The GIL need not be held.
  [[nodiscard]] Array applyTo(const Array &array) const;

private:
  bool append(nb::handle entry);
  /// Nothing unless the object is an integer. It is this bound of the entry that comes next.
  std::optional<int64_t> readBound(nb::handle object, std::optional<Array> TracedIndex::*bound);
  Range readRange(nb::handle slice);
  void reveal() const;

  std::vector<Index> indices_;
  /// Both are empty unless it has ints that are run-time values of a jit function.
  std::vector<TracedIndex> traced_;
  std::vector<nb::object> tracedNumbers_;
};

} // namespace fusec::python
