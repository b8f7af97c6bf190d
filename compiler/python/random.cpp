// The C++ API's random generator. The package gives it NumPy's signatures.
#include "fusec/random.h"

#include "compiler/python/objects.h"

#include <nanobind/stl/vector.h>

namespace fusec::python {
namespace {

using random::Generator;

random::Seed toSeed(nb::handle object) {
  return object.is_none() ? random::Seed() : toOperand(object);
}

/// Data from the host goes to the device of the other parameter.
std::pair<Operand, Operand> toOperands(nb::handle a, nb::handle b) {
  const PyArray *partner = asPyArray(b);
  const Operand first = toOperand(a, partner ? &partner->array : nullptr);
  return {first, toOperand(b, first.array())};
}

void bindDistributions(nb::class_<Generator> &type) {
  for (const auto &[name, draw] :
       {std::pair("uniform", &Generator::uniform), std::pair("normal", &Generator::normal)})
    type.def(name, [draw](const Generator &self, nb::handle a, nb::handle b, const Shape &shape,
                          nb::handle dtype) {
      return wrapResult(compute([&, given = toOperands(a, b), wanted = toDType(dtype)] {
        return (self.*draw)(given.first, given.second, shape, wanted);
      }));
    });
  type.def("exponential",
           [](const Generator &self, nb::handle scale, const Shape &shape, nb::handle dtype) {
             return wrapResult(compute([&, given = toOperand(scale), wanted = toDType(dtype)] {
               return self.exponential(given, shape, wanted);
             }));
           });
  type.def("integers", [](const Generator &self, nb::handle low, nb::handle high,
                          const Shape &shape, nb::handle dtype, bool endpoint) {
    return wrapResult(compute([&, given = toOperands(low, high), wanted = toDType(dtype)] {
      return self.integers(given.first, given.second, shape, wanted, endpoint);
    }));
  });
}

void bindSelections(nb::class_<Generator> &type) {
  type.def("permutation", [](const Generator &self, nb::handle x, int axis) {
    return wrap(compute([&, given = toOperand(x)] { return self.permutation(given, axis); }));
  });
  type.def("shuffle", [](const Generator &self, const PyArray &x, int axis) {
    compute([&] { self.shuffle(x.array, axis); });
  });
  type.def(
      "choice",
      [](const Generator &self, nb::handle x, const Shape &shape, bool replace,
         const PyArray *weights, int axis) {
        const std::optional chances = weights ? std::optional(weights->array) : std::nullopt;
        return wrapResult(compute([&, given = toOperand(x, chances ? &*chances : nullptr)] {
          return self.choice(given, shape, replace, chances, axis);
        }));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

} // namespace

void bindRandom(nb::module_ &module) {
  nb::class_<Generator> type(module, "Generator");
  type.def(
      "on",
      [](const Generator &self, nb::handle device) { return self.on(toOptionalDevice(device)); },
      nb::arg().none());
  bindDistributions(type);
  bindSelections(type);

  module.def("global_rng", Generator::global);
  module.def(
      "default_rng",
      [](nb::handle seed) { return compute([given = toSeed(seed)] { return Generator(given); }); },
      nb::arg().none());
  module.def(
      "seed", [](nb::handle seed) { compute([given = toSeed(seed)] { random::seed(given); }); },
      nb::arg().none());
}

} // namespace fusec::python
