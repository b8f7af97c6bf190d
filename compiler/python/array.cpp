// fusec.Array: its attributes, operators and subscripts. _methods.py adds the rest.
#include "compiler/python/objects.h"
#include "compiler/python/subscript.h"
#include "fusec/creation.h"
#include "fusec/elementwise.h"
#include "fusec/evaluation.h"

#include <nanobind/stl/string.h>

namespace fusec::python {
namespace {

using Binary = Array (*)(const Operand &, const Operand &);
using Update = Array (*)(const Array &, const Operand &);

nb::object notImplemented() { return nb::borrow(Py_NotImplemented); }

/// Under jit, a comparison of Python's numbers gives Python's bool, which in arithmetic is an int.
Array asPythonNumber(const Array &x) {
  return x.is_weak() && x.dtype() == DType::Bool ? add(x, 0) : x;
}

bool keepsBools(Binary function) {
  return function == static_cast<Binary>(bitwise_and) ||
         function == static_cast<Binary>(bitwise_or) ||
         function == static_cast<Binary>(bitwise_xor);
}

nb::object applyOperator(Binary function, const PyArray &self, nb::handle other, bool reflected) {
  // `[0] * n` repeats the list.
  if (function == static_cast<Binary>(multiply) && self.scalar && is_integer(self.array.dtype()) &&
      (PyList_Check(other.ptr()) || PyTuple_Check(other.ptr())))
    return notImplemented();
  if (const bool differs = function == static_cast<Binary>(not_equal);
      other.is_none() && (differs || function == static_cast<Binary>(equal)))
    return wrapResult(compute(
        [&] { return full(self.array.shape(), differs, DType::Bool, self.array.device()); }));
  const std::optional<Operand> operand = asOperand(other, &self.array);
  if (!operand)
    return notImplemented();
  const bool amongNumbers = self.array.is_weak() && !keepsBools(function) &&
                            (!operand->array() || operand->array()->is_weak());
  return wrapResult(compute([&] {
    const Operand own(amongNumbers ? asPythonNumber(self.array) : self.array, Location());
    return reflected ? function(*operand, own) : function(own, *operand);
  }));
}

void defineOperator(nb::class_<PyArray> &type, const std::string &name, Binary function,
                    bool reflected = false) {
  type.def(((reflected ? "__r" : "__") + name + "__").c_str(),
           [function, reflected](const PyArray &self, nb::handle other) {
             return applyOperator(function, self, other, reflected);
           },
           nb::arg().none());
}

void defineArithmetic(nb::class_<PyArray> &type, const std::string &name, Binary function,
                      Update update) {
  defineOperator(type, name, function);
  defineOperator(type, name, function, /*reflected=*/true);
  type.def(("__i" + name + "__").c_str(), [update](const PyArray &self, nb::handle other) {
    // Python then tries the plain operator, and rebinds the name.
    if (self.scalar)
      return notImplemented();
    const Operand operand = toOperand(other, &self.array);
    compute([&] { update(self.array, operand); });
    return nb::find(self);
  });
}

template <Binary kFunction>
Array updateWith(const Array &to, const Operand &other) {
  store(to, kFunction(to, other));
  return to;
}

void defineUnary(nb::class_<PyArray> &type, const char *name, Array (*function)(const Operand &)) {
  type.def(name, [function](const PyArray &self) {
    return wrapResult(compute([&] { return function(asPythonNumber(self.array)); }));
  });
}

void defineOperators(nb::class_<PyArray> &type) {
  defineArithmetic(type, "add", add, operator+=);
  defineArithmetic(type, "sub", subtract, operator-=);
  defineArithmetic(type, "mul", multiply, operator*=);
  defineArithmetic(type, "truediv", divide, operator/=);
  defineArithmetic(type, "mod", remainder, operator%=);
  defineArithmetic(type, "and", bitwise_and, operator&=);
  defineArithmetic(type, "or", bitwise_or, operator|=);
  defineArithmetic(type, "xor", bitwise_xor, operator^=);
  defineArithmetic(type, "lshift", bitwise_left_shift, operator<<=);
  defineArithmetic(type, "rshift", bitwise_right_shift, operator>>=);
  defineArithmetic(type, "floordiv", floor_divide, updateWith<floor_divide>);
  defineArithmetic(type, "pow", pow, updateWith<pow>);
  defineOperator(type, "eq", equal);
  defineOperator(type, "ne", not_equal);
  defineOperator(type, "lt", less);
  defineOperator(type, "le", less_equal);
  defineOperator(type, "gt", greater);
  defineOperator(type, "ge", greater_equal);
  defineUnary(type, "__neg__", negative);
  defineUnary(type, "__pos__", positive);
  defineUnary(type, "__abs__", abs);
  type.def("__invert__", [](const PyArray &self) {
    return wrapResult(compute([&] { return bitwise_invert(self.array); }));
  });
}

nb::object getItem(const PyArray &self, nb::handle key) {
  const Subscript subscript(key, self.array);
  // As in NumPy, an element is a value: later writes to its array leave it alone.
  if (subscript.picksElementOf(self.array))
    return wrapResult(compute([&] { return copy(subscript.applyTo(self.array)); }));
  if (subscript.hasArrays() || !self.array.has_shape())
    return wrap(compute([&] { return subscript.applyTo(self.array); }));
  const UserLine line;
  return wrap(subscript.applyTo(self.array));
}

void setItem(const PyArray &self, nb::handle key, nb::handle value) {
  const Subscript subscript(key, self.array);
  const Operand operand = toOperand(value, &self.array);
  compute([&] { subscript.destinationIn(self.array) = operand; });
}

using Part = Array (Array::*)(Location) const;

template <Part kPart>
nb::object getPart(const PyArray &self) {
  return wrap(compute([&] { return (self.array.*kPart)(Location()); }), self.scalar);
}

template <Part kPart>
void setPart(const PyArray &self, nb::handle value) {
  const Operand operand = toOperand(value, &self.array);
  compute([&] {
    // The parts of a selection are views only once it has a shape.
    std::ignore = self.array.shape();
    assign((self.array.*kPart)(Location()), operand);
  });
}

void setShape(PyArray &self, nb::handle shape) {
  const nb::object reshaped =
      fromPackage("fusec._views", "reshape")(nb::find(self), shape, nb::arg("copy") = false);
  self.array = toArray(reshaped);
}

} // namespace

void bindArray(nb::module_ &module) {
  nb::class_<PyArray> type(module, "Array", nb::is_final(), nb::is_weak_referenceable(),
                           "An array on a device. Operations on it are deferred, and fused.");
  defineOperators(type);
  type.def(
          "__init__",
          [](PyArray *self, nb::handle shape, nb::handle dtype) {
            const nb::object made = fromPackage("fusec._creation", "empty")(shape, dtype);
            new (self) PyArray(toArray(made), false);
          },
          nb::arg("shape"), nb::arg("dtype") = nb::none())
      .def("__getitem__", getItem, nb::arg().none())
      .def("__setitem__", setItem, nb::arg().none(), nb::arg().none())
      .def_prop_rw(
          "shape",
          [](const PyArray &self) {
            awaitShape(self.array);
            return wrapShape(self.array.shape());
          },
          setShape)
      .def_prop_ro("strides",
                   [](const PyArray &self) {
                     awaitShape(self.array);
                     return wrapShape(self.array.strides(), itemsize(self.array.dtype()));
                   })
      .def_prop_rw("real", getPart<&Array::real>, setPart<&Array::real>)
      .def_prop_rw("imag", getPart<&Array::imag>, setPart<&Array::imag>)
      .def_prop_ro("dtype", [](const PyArray &self) { return wrapDType(self.array.dtype()); })
      .def_prop_ro("ndim", [](const PyArray &self) { return self.array.ndim(); })
      .def_prop_ro("size",
                   [](const PyArray &self) {
                     awaitShape(self.array);
                     return self.array.size();
                   })
      .def_prop_ro("device", [](const PyArray &self) { return self.array.device(); })
      .def_prop_ro("_writable", [](const PyArray &self) { return self.array.is_writable(); })
      .def_prop_ro("_weak", [](const PyArray &self) { return self.array.is_weak(); })
      .def_ro("_scalar", &PyArray::scalar)
      .def("_item",
           [](const PyArray &self) {
             return wrapNumber(compute([&] { return self.array.item(); }));
           })
      .def("_str",
           [](const PyArray &self) { return compute([&] { return to_string(self.array); }); })
      .def("_repr", [](const PyArray &self) { return compute([&] { return repr(self.array); }); });
}

} // namespace fusec::python
