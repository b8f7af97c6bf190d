// The C++ API's scans. The package gives them NumPy's signatures.
#include "fusec/scans.h"

#include "compiler/python/objects.h"

namespace fusec::python {
namespace {

nb::list wrapAll(std::vector<Array> arrays) {
  nb::list objects;
  for (Array &array : arrays)
    objects.append(wrapResult(array));
  return objects;
}

/// `combine` takes two lists of scalars, and returns one.
Combiner toCombiner(nb::handle combine) {
  return {[combine](std::vector<Array> earlier, std::vector<Array> later) {
    const WithGil held;
    return toArrays(combine(wrapAll(std::move(earlier)), wrapAll(std::move(later))));
  }};
}

std::vector<Operand> toOperands(const nb::list &objects) {
  const Array *partner = nullptr;
  for (const nb::handle object : objects)
    if (const PyArray *given = asPyArray(object); given && !partner)
      partner = &given->array;
  std::vector<Operand> operands;
  for (const nb::handle object : objects)
    operands.push_back(toOperand(object, partner));
  return operands;
}

} // namespace

void bindScans(nb::module_ &module) {
  for (const auto &[name, total] : {std::pair("cumulative_sum", &cumulative_sum),
                                    std::pair("cumulative_prod", &cumulative_prod)})
    module.def(
        name,
        [total](const PyArray &x, int axis, nb::handle dtype, bool initial) {
          const CumulativeOptions options = {toOptionalDType(dtype), initial};
          return wrap(compute([&] { return total(x.array, axis, options); }));
        },
        nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  for (const auto &[name, extreme] :
       {std::pair("cumulative_min", &cumulative_min), std::pair("cumulative_max", &cumulative_max)})
    module.def(name, [extreme](const PyArray &x, int axis) {
      return wrap(compute([&] { return extreme(x.array, axis); }));
    });

  module.def("associative_scan",
             [](nb::handle combine, const nb::list &arrays, int axis, bool reverse) {
               auto scan = [&, operands = toOperands(arrays)] {
                 return associative_scan(toCombiner(combine), operands, axis, reverse);
               };
               return wrapAll(compute(scan));
             });
  module.def("associative_reduce", [](nb::handle combine, const nb::list &arrays, int axis) {
    auto reduce = [&, operands = toOperands(arrays)] {
      return associative_reduce(toCombiner(combine), operands, axis);
    };
    return wrapAll(compute(reduce));
  });
}

} // namespace fusec::python
