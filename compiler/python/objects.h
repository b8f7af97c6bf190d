// The Python objects that stand for arrays, numbers, dtypes and devices, and the module's parts.
#pragma once

#include "compiler/python/interpreter.h"
#include "fusec/array.h"
#include "fusec/program.h"

#include <optional>
#include <vector>

namespace fusec::python {

/// fusec.Array.
struct PyArray {
  PyArray(const Array &array, bool scalar) : array(array), scalar(scalar) {}
  ~PyArray();
  PyArray(const PyArray &) = delete;
  PyArray &operator=(const PyArray &) = delete;

  Array array;
  /// Whether NumPy would have a scalar here, not an array with no axes. `+=` then rebinds the name.
  bool scalar;
};

nb::object wrap(const Array &array, bool scalar = false);
/// For what an elementwise function or a reduction gives, which is a scalar if it has no axes.
nb::object wrapResult(const Array &array);
/// Null unless the object is a fusec.Array.
PyArray *asPyArray(nb::handle object);
/// Anything that fusec.asarray takes.
Array toArray(nb::handle object);
/// Each of an iterable's items.
std::vector<Array> toArrays(nb::handle objects);

/// Nothing unless the object is exactly a bool, a float, a complex, or an int that fits 64 bits.
std::optional<Scalar> asNumber(nb::handle object);
nb::object wrapNumber(Scalar number);

/// Nothing if the object is neither a number nor like an array. Data from the host goes to the
/// device of `partner`, the array that it will meet, if there is one.
std::optional<Operand> asOperand(nb::handle object, const Array *partner);
Operand toOperand(nb::handle object, const Array *partner = nullptr);

nb::object wrapDType(DType dtype);
/// Anything that fusec.dtype takes.
DType toDType(nb::handle object);
std::optional<DType> toOptionalDType(nb::handle object);

/// A Device, its name, or None.
std::optional<Device> toOptionalDevice(nb::handle object);
nb::tuple wrapShape(const Shape &shape, int64_t scale = 1);
nb::object wrapExplanation(const Explanation &explanation);
std::string typeName(nb::handle object);

void bindArray(nb::module_ &module);
void bindDifferences(nb::module_ &module);
/// A `__repr__` of these attributes.
template <class... Names>
auto showing(Names... names) {
  return [=](nb::handle self) {
    nb::list parts;
    (parts.append(nb::str("{}={!r}").format(names, self.attr(names))), ...);
    return nb::str("{}({})").format(self.type().attr("__qualname__"),
                                    nb::str(", ").attr("join")(parts));
  };
}

/// From what `path_of` in the package gives.
std::string toPath(nb::handle bytes);

void bindFiles(nb::module_ &module);
void bindFunctions(nb::module_ &module);
void bindInterop(nb::module_ &module);
void bindIndexing(nb::module_ &module);
void bindScans(nb::module_ &module);
void bindControl(nb::module_ &module);
void bindOrdering(nb::module_ &module);
void bindRandom(nb::module_ &module);
void bindLinear(nb::module_ &module);
void bindJit(nb::module_ &module);
void bindLauncher(nb::module_ &module);
void bindKernels(nb::module_ &module);
void bindDevices(nb::module_ &module);
void bindPrograms(nb::module_ &module);
void bindSettings(nb::module_ &module);
void bindSharding(nb::module_ &module);
void bindScopes(nb::module_ &module);

} // namespace fusec::python
