// Conversions between Python's objects and the C++ API's. The common ones are here, and the
// package's Python code does the rest.
#include "compiler/python/objects.h"

namespace fusec::python {
namespace {

PyTypeObject *arrayType() {
  static auto *const kType = reinterpret_cast<PyTypeObject *>(nb::type<PyArray>().ptr());
  return kType;
}

/// The dtype objects, in the order of DType.
nb::handle dtypeObjects() {
  static nb::handle objects;
  if (!objects.is_valid())
    objects = fromPackage("fusec._dtypes", "ALL").release();
  return objects;
}

} // namespace

PyArray::~PyArray() {
  if (!array.is_shared())
    return;
  // Giving back borrowed memory waits for the device.
  const WithoutGil released;
  const Array last = std::move(array);
}

nb::object wrap(const Array &array, bool scalar) {
  nb::object object = nb::inst_alloc(reinterpret_cast<PyObject *>(arrayType()));
  new (nb::inst_ptr<PyArray>(object)) PyArray(array, scalar);
  nb::inst_mark_ready(object);
  return object;
}

nb::object wrapResult(const Array &array) { return wrap(array, array.ndim() == 0); }

PyArray *asPyArray(nb::handle object) {
  const bool usable = Py_TYPE(object.ptr()) == arrayType() && nb::inst_ready(object);
  return usable ? nb::inst_ptr<PyArray>(object) : nullptr;
}

Array toArray(nb::handle object) {
  if (const PyArray *given = asPyArray(object))
    return given->array;
  const nb::object converted = fromPackage("fusec._convert", "asarray")(object);
  return nb::cast<const PyArray &>(converted).array;
}

std::vector<Array> toArrays(nb::handle objects) {
  std::vector<Array> arrays;
  for (const nb::handle object : objects)
    arrays.push_back(toArray(object));
  return arrays;
}

std::optional<Scalar> asNumber(nb::handle object) {
  PyObject *raw = object.ptr();
  if (PyFloat_CheckExact(raw))
    return PyFloat_AsDouble(raw);
  if (PyComplex_CheckExact(raw))
    return std::complex<double>(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw));
  if (PyBool_Check(raw))
    return raw == Py_True;
  if (!PyLong_CheckExact(raw))
    return std::nullopt;
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(raw, &overflow);
  if (overflow == 0)
    return value;
  const uint64_t large = PyLong_AsUnsignedLongLong(raw);
  if (!PyErr_Occurred())
    return large;
  PyErr_Clear();
  return std::nullopt;
}

nb::object wrapNumber(Scalar number) {
  switch (kind(number.dtype())) {
  case DTypeKind::Bool:
    return nb::bool_(number.as<bool>());
  case DTypeKind::Signed:
    return nb::int_(number.as<int64_t>());
  case DTypeKind::Unsigned:
    return nb::int_(number.bits());
  case DTypeKind::Complex:
    return nb::steal(PyComplex_FromDoubles(number.real().as<double>(), number.imag().as<double>()));
  case DTypeKind::Float:
    break;
  }
  return nb::float_(number.as<double>());
}

std::optional<Operand> asOperand(nb::handle object, const Array *partner) {
  auto direct = [](nb::handle candidate) -> std::optional<Operand> {
    if (const PyArray *given = asPyArray(candidate))
      return Operand(given->array, Location());
    if (const std::optional<Scalar> number = asNumber(candidate))
      return Operand(*number, Location());
    return std::nullopt;
  };
  if (std::optional<Operand> operand = direct(object))
    return operand;
  return direct(
      fromPackage("fusec._convert", "operand")(object, partner ? wrap(*partner) : nb::none()));
}

Operand toOperand(nb::handle object, const Array *partner) {
  std::optional<Operand> operand = asOperand(object, partner);
  // asarray says what is wrong with the object.
  return operand ? std::move(*operand) : Operand(toArray(object), Location());
}

nb::object wrapDType(DType dtype) {
  return nb::borrow(PyTuple_GetItem(dtypeObjects().ptr(), static_cast<int>(dtype)));
}

DType toDType(nb::handle object) {
  for (const detail::DTypeRow &row : detail::kDTypes)
    if (wrapDType(row.dtype).is(object))
      return row.dtype;
  return toDType(fromPackage("fusec._dtypes", "dtype")(object));
}

std::optional<DType> toOptionalDType(nb::handle object) {
  return object.is_none() ? std::nullopt : std::optional(toDType(object));
}

std::optional<Device> toOptionalDevice(nb::handle object) {
  if (object.is_none())
    return std::nullopt;
  if (nb::isinstance<Device>(object))
    return nb::cast<Device>(object);
  if (!nb::isinstance<nb::str>(object))
    refuse(Misuse::Cause::Type,
           "a device is a fusec.Device or a name such as 'cuda', not " + typeName(object) + ".");
  const std::string name = nb::borrow<nb::str>(object).c_str();
  return compute([&] { return Device(name); });
}

nb::tuple wrapShape(const Shape &shape, int64_t scale) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(shape)));
  for (int axis = 0; axis < std::ssize(shape); ++axis)
    PyTuple_SetItem(tuple.ptr(), axis, PyLong_FromLongLong(shape[axis] * scale));
  return tuple;
}

nb::object wrapExplanation(const Explanation &explanation) {
  // A path need not be UTF-8.
  auto text = [](const std::string &bytes) {
    return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
  };
  return fromPackage("fusec._explanation", "Explanation")(
      text(explanation.text), text(explanation.dot), text(explanation.html));
}

std::string typeName(nb::handle object) { return nb::inst_name(object).c_str(); }

} // namespace fusec::python
