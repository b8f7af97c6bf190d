// The C++ API's sorts and searches. The package gives them NumPy's signatures.
#include "fusec/ordering.h"

#include "compiler/python/objects.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

namespace fusec::python {
namespace {

using OptionalAxes = std::optional<std::vector<int>>;

Order toOrder(bool descending) { return descending ? Order::Descending : Order::Ascending; }
Side toSide(bool right) { return right ? Side::Right : Side::Left; }

void bindSorts(nb::module_ &module) {
  for (const auto &[name, sorted] : {std::pair("sort", &sort), std::pair("argsort", &argsort)})
    module.def(name, [sorted](const PyArray &x, int axis, bool descending) {
      return wrap(compute([&] { return sorted(x.array, axis, toOrder(descending)); }));
    });
  module.def("lexsort", [](const nb::list &objects, int axis) {
    const std::vector<Array> keys = toArrays(objects);
    return wrap(compute([&] { return lexsort(keys, axis); }));
  });
  module.def("top_k", [](const PyArray &x, int64_t k, int axis, bool largest) {
    const TopK top = compute([&] { return top_k(x.array, k, axis, toOrder(largest)); });
    return nb::make_tuple(wrap(top.values), wrap(top.indices));
  });
}

void bindSearches(nb::module_ &module) {
  const auto orNone = nb::arg().none();
  module.def(
      "searchsorted",
      [](const PyArray &sorted, nb::handle values, bool right, const PyArray *sorter) {
        const std::optional order = sorter ? std::optional(sorter->array) : std::nullopt;
        return wrapResult(compute([&, sought = toOperand(values, &sorted.array)] {
          return searchsorted(sorted.array, sought, toSide(right), order);
        }));
      },
      nb::arg(), orNone, nb::arg(), orNone);
  module.def("digitize", [](const PyArray &x, const PyArray &edges, bool right) {
    return wrapResult(compute([&] { return digitize(x.array, edges.array, toSide(right)); }));
  });
  module.def(
      "isin",
      [](nb::handle x, nb::handle candidates) {
        const PyArray *partner = asPyArray(candidates);
        const Operand elements = toOperand(x, partner ? &partner->array : nullptr);
        const Operand listed = toOperand(candidates, elements.array());
        return wrap(compute([&] { return isin(elements, listed); }));
      },
      orNone, orNone);
}

void bindQuantiles(nb::module_ &module) {
  for (const auto &[name, find] :
       {std::pair("quantile", &quantile), std::pair("percentile", &percentile)})
    module.def(
        name,
        [find](const PyArray &x, nb::handle q, const OptionalAxes &axes, bool keep) {
          return wrapResult(compute([&, shares = toOperand(q, &x.array)] {
            return find(x.array, shares, axes ? Axes(*axes) : Axes(), {keep});
          }));
        },
        nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());
  module.def("median", [](const PyArray &x, const OptionalAxes &axes, bool keep) {
    return wrapResult(
        compute([&] { return median(x.array, axes ? Axes(*axes) : Axes(), {keep}); }));
  });
}

/// Gives the values, and then the other members that were asked for, in NumPy's order.
nb::list findUnique(const PyArray &x, bool index, bool inverse, bool counts,
                    std::optional<int> axis, bool equalNan) {
  const Unique found =
      compute([&] { return unique(x.array, {index, inverse, counts, axis, equalNan}); });
  nb::list members;
  for (const auto &[wanted, member] : {std::pair(true, &found.values),
                                       {index, &found.indices},
                                       {inverse, &found.inverse_indices},
                                       {counts, &found.counts}})
    if (wanted)
      members.append(wrap(*member));
  return members;
}

} // namespace

void bindOrdering(nb::module_ &module) {
  bindSorts(module);
  bindSearches(module);
  bindQuantiles(module);
  module.def("unique", findUnique);
}

} // namespace fusec::python
