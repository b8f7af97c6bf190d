// The C++ API's finite differences. The package gives them keywords and defaults.
#include "fusec/differences.h"

#include "compiler/python/objects.h"

#include <nanobind/stl/vector.h>

namespace fusec::python {
namespace {

fd::Options toOptions(int accuracy, fd::Scheme scheme, const nb::list &spacing,
                      const Array &partner) {
  fd::Options options{accuracy, scheme, {}};
  for (const nb::handle step : spacing)
    options.spacing.push_back(toOperand(step, &partner));
  return options;
}

} // namespace

void bindDifferences(nb::module_ &module) {
  nb::enum_<fd::Scheme>(module, "Scheme")
      .value("centred", fd::Scheme::Centred)
      .value("forward", fd::Scheme::Forward)
      .value("backward", fd::Scheme::Backward)
      .value("staggered", fd::Scheme::Staggered);
  module.def("fd_weights", [](int order, int accuracy, fd::Scheme scheme) {
    return compute([&] { return fd::weights(order, accuracy, scheme); });
  });
  module.def("fd_derivative", [](const PyArray &x, int axis, int order, int accuracy,
                                 fd::Scheme scheme, const nb::list &spacing) {
    const fd::Options options = toOptions(accuracy, scheme, spacing, x.array);
    return wrap(compute([&] { return fd::derivative(x.array, axis, order, options); }));
  });
  module.def("fd_laplacian",
             [](const PyArray &x, int accuracy, fd::Scheme scheme, const nb::list &spacing) {
               const fd::Options options = toOptions(accuracy, scheme, spacing, x.array);
               return wrap(compute([&] { return fd::laplacian(x.array, options); }));
             });
  module.def("fd_gradient",
             [](const PyArray &x, int accuracy, fd::Scheme scheme, const nb::list &spacing) {
               const fd::Options options = toOptions(accuracy, scheme, spacing, x.array);
               nb::list components;
               for (Array &component : compute([&] { return fd::gradient(x.array, options); }))
                 components.append(wrap(component));
               return components;
             });
  module.def("fd_divergence", [](const PyArray &first, const nb::list &others, int accuracy,
                                 fd::Scheme scheme, const nb::list &spacing) {
    const fd::Options options = toOptions(accuracy, scheme, spacing, first.array);
    std::vector field{first.array};
    for (const nb::handle component : others)
      field.push_back(toArray(component));
    return wrap(compute([&] { return fd::divergence(field, options); }));
  });
  module.def("fd_correlate", [](const PyArray &x, nb::handle mask) {
    const Operand factors = toOperand(mask, &x.array);
    return wrap(compute([&] { return fd::correlate(x.array, factors); }));
  });
}

} // namespace fusec::python
