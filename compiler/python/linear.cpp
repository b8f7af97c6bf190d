// Matrix products, and norms.
#include "fusec/linear.h"
#include "compiler/python/objects.h"
#include "runtime/cuda/libraries.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace fusec::python {
namespace {

using Integers = std::vector<int>;

template <class Action>
nb::object computed(Action action) {
  return wrapResult(compute(action));
}

void bindProducts(nb::module_ &module) {
  for (const auto &[name, multiply] :
       {std::pair("matmul", &matmul), std::pair("dot", &dot), std::pair("inner", &inner)})
    module.def(name, [multiply](const PyArray &a, const PyArray &b, Precision precision) {
      return computed([&] { return multiply(a.array, b.array, precision); });
    });
  for (const auto &[name, multiply] : {std::pair("matvec", &matvec), std::pair("vecmat", &vecmat),
                                       std::pair("vdot", &vdot), std::pair("kron", &kron)})
    module.def(name, [multiply](const PyArray &a, const PyArray &b) {
      return computed([&] { return multiply(a.array, b.array); });
    });
  for (const auto &[name, multiply] : {std::pair("vecdot", &vecdot), std::pair("cross", &cross)})
    module.def(name, [multiply](const PyArray &a, const PyArray &b, int axis) {
      return computed([&] { return multiply(a.array, b.array, axis); });
    });
  module.def("tensordot", [](const PyArray &a, const PyArray &b, int count, Precision precision) {
    return computed([&] { return tensordot(a.array, b.array, count, precision); });
  });
  module.def("tensordot_along", [](const PyArray &a, const PyArray &b, const Integers &axesOfA,
                                   const Integers &axesOfB, Precision precision) {
    return computed([&] { return tensordot(a.array, b.array, axesOfA, axesOfB, precision); });
  });
  module.def("einsum", [](const std::string &text, const nb::list &operands, Precision precision) {
    return computed(
        [&, arrays = toArrays(operands)] { return einsum(text, arrays, precision, Location()); });
  });
  module.def("multi_dot", [](const nb::list &matrices, Precision precision) {
    return computed(
        [&, arrays = toArrays(matrices)] { return multi_dot(arrays, precision, Location()); });
  });
  module.def("matrix_power", [](const PyArray &x, int64_t exponent, Precision precision) {
    return computed([&] { return matrix_power(x.array, exponent, precision); });
  });
}

} // namespace

void bindLinear(nb::module_ &module) {
  nb::enum_<Precision>(module, "Precision")
      .value("full", Precision::Full)
      .value("reduced", Precision::Reduced);
  bindProducts(module);
  module.def("diagonal", [](const PyArray &x, int64_t offset, int axis1, int axis2) {
    return computed([&] { return diagonal(x.array, offset, axis1, axis2); });
  });
  module.def("vector_norm",
             [](const PyArray &x, const std::optional<Integers> &axes, bool keep, double order) {
               return computed([&] {
                 return vector_norm(x.array, axes ? Axes(*axes) : Axes(), {keep}, order);
               });
             });
  module.def("matrix_norm", [](const PyArray &x, bool keep, std::optional<double> order) {
    return computed([&] { return matrix_norm(x.array, {keep}, order); });
  });
  module.def("set_package_folders", rt::setPackageFolders);
}

} // namespace fusec::python
