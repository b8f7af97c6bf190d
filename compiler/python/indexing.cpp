// Indexing by arrays and masks, and scatters. The package gives them NumPy's signatures.
#include "fusec/indexing.h"

#include "compiler/python/objects.h"
#include "compiler/python/subscript.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

namespace fusec::python {
namespace {

using OptionalAxis = std::optional<int>;

nb::tuple wrapAll(const std::vector<Array> &arrays) {
  nb::list list;
  for (const Array &array : arrays)
    list.append(wrap(array));
  return nb::tuple(list);
}

std::optional<Array> optionalArray(const PyArray *given) {
  return given ? std::optional(given->array) : std::nullopt;
}

void bindPositions(nb::module_ &module) {
  module.def("take", [](const PyArray &x, const PyArray &indices, OptionalAxis axis) {
    return wrapResult(compute([&] { return take(x.array, indices.array, axis); }));
  });
  module.def("put", [](const PyArray &x, const PyArray &indices, nb::handle values) {
    const Operand operand = toOperand(values, &x.array);
    compute([&] { put(x.array, indices.array, operand); });
  });
  module.def("repeat", [](const PyArray &x, const PyArray &counts, OptionalAxis axis) {
    return wrap(compute([&] { return repeat(x.array, counts.array, axis); }));
  });
  module.def("ix_", [](const nb::iterable &objects) {
    const std::vector<Array> vectors = toArrays(objects);
    return wrapAll(compute([&] { return ix_(vectors); }));
  });
}

void bindScatters(nb::module_ &module) {
  using Along = void (*)(const Array &, const Operand &, const Operand &, int);
  using At = void (*)(const Destination &, const Operand &);
  auto defineAlong = [&](const char *name, Along scatter) {
    module.def(name,
               [scatter](const PyArray &x, const PyArray &indices, nb::handle values, int axis) {
                 const Operand operand = toOperand(values, &x.array);
                 compute([&] { scatter(x.array, indices.array, operand, axis); });
               });
  };
  auto defineAt = [&](const char *name, At scatter) {
    module.def(
        name,
        [scatter](const PyArray &x, nb::handle key, nb::handle values) {
          const Subscript subscript(key, x.array);
          const Operand operand = toOperand(values, &x.array);
          compute([&] { scatter(subscript.destinationIn(x.array), operand); });
        },
        nb::arg(), nb::arg().none(), nb::arg().none());
  };
  defineAlong("put_along_axis", put_along_axis);
  defineAlong("scatter_add", scatter_add);
  defineAlong("scatter_min", scatter_min);
  defineAlong("scatter_max", scatter_max);
  defineAt("add_at", scatter_add);
  defineAt("minimum_at", scatter_min);
  defineAt("maximum_at", scatter_max);
}

void bindNonzero(nb::module_ &module) {
  module.def("count_nonzero",
             [](const PyArray &x, const std::optional<std::vector<int>> &axes, bool keep) {
               return wrapResult(compute(
                   [&] { return count_nonzero(x.array, axes ? Axes(*axes) : Axes(), {keep}); }));
             });
  module.def("find_first", [](const PyArray &x, OptionalAxis axis) {
    return wrapResult(compute([&] { return find_first(x.array, axis); }));
  });
  module.def("nonzero",
             [](const PyArray &x) { return wrapAll(compute([&] { return nonzero(x.array); })); });
  for (const auto &[name, find] :
       {std::pair("flatnonzero", &flatnonzero), std::pair("argwhere", &argwhere)})
    module.def(name,
               [find](const PyArray &x) { return wrap(compute([&] { return find(x.array); })); });
  module.def("compress", [](const PyArray &condition, const PyArray &x, OptionalAxis axis) {
    return wrap(compute([&] { return compress(condition.array, x.array, axis); }));
  });
  module.def("extract", [](const PyArray &condition, const PyArray &x) {
    return wrap(compute([&] { return extract(condition.array, x.array); }));
  });
}

void bindCounting(nb::module_ &module) {
  const auto orNone = nb::arg().none();
  module.def(
      "bincount",
      [](const PyArray &x, const PyArray *weights, int64_t minlength,
         std::optional<int64_t> length) {
        return wrap(compute(
            [&] { return bincount(x.array, {optionalArray(weights), minlength, length}); }));
      },
      nb::arg(), orNone, nb::arg(), orNone);
  module.def(
      "histogram",
      [](const PyArray &x, nb::handle bins, std::optional<std::pair<double, double>> range,
         const PyArray *weights, bool density) {
        const PyArray *edges = asPyArray(bins);
        const int64_t count = edges ? 0 : nb::cast<int64_t>(bins);
        const Histogram result = compute([&] {
          const HistogramOptions options = {range, optionalArray(weights), density};
          return edges ? histogram(x.array, edges->array, options)
                       : histogram(x.array, count, options);
        });
        return wrapAll({result.counts, result.edges});
      },
      nb::arg(), nb::arg(), orNone, orNone, nb::arg());
}

} // namespace

void bindIndexing(nb::module_ &module) {
  bindPositions(module);
  bindScatters(module);
  bindNonzero(module);
  bindCounting(module);
}

} // namespace fusec::python
