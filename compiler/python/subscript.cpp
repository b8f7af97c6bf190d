// From Python's subscripts to the C++ API's. Under jit, they follow the function's int arguments.
#include "compiler/python/subscript.h"

#include "fusec/evaluation.h"
#include "fusec/interop.h"

#include <algorithm>

namespace fusec::python {
namespace {

/// Beyond any extent, and safe to negate and to add to one.
constexpr int64_t kFarthestIndex = int64_t{1} << 62;

/// Nothing unless the object is an integer: Python's, NumPy's, or an array with no axes.
std::optional<int64_t> asPosition(nb::handle object) {
  PyObject *raw = object.ptr();
  if (!PyIndex_Check(raw))
    return std::nullopt;
  const PyArray *ours = asPyArray(object);
  if (ours && (ours->array.ndim() != 0 || !is_integer(ours->array.dtype())))
    return std::nullopt;
  const int64_t position = PyNumber_AsSsize_t(raw, nullptr);
  if (!PyErr_Occurred())
    return std::clamp(position, -kFarthestIndex, kFarthestIndex);
  if (ours || !PyErr_ExceptionMatches(PyExc_TypeError))
    throw nb::python_error();
  PyErr_Clear();
  return std::nullopt;
}

} // namespace

void awaitShape(const Array &array) {
  if (!array.has_shape())
    compute([&] { return array.size(); });
}

Subscript::Subscript(nb::handle key, const Array &array) {
  if (!PyTuple_Check(key.ptr()))
    append(key, array);
  else
    for (const nb::handle entry : nb::borrow<nb::tuple>(key))
      append(entry, array);
}

void Subscript::append(nb::handle entry, const Array &array) {
  const PyArray *ours = asPyArray(entry);
  if (PySlice_Check(entry.ptr()))
    indices_.emplace_back(readRange(entry));
  else if (entry.is_none())
    indices_.emplace_back(newaxis);
  else if (entry.ptr() == Py_Ellipsis)
    indices_.emplace_back(ellipsis);
  else if (ours && (ours->array.ndim() > 0 || is_tracing()))
    indices_.emplace_back(ours->array);
  else if (const auto position =
               PyBool_Check(entry.ptr()) ? std::nullopt : readBound(entry, &TracedIndex::start))
    indices_.emplace_back(*position);
  else
    indices_.emplace_back(
        toArray(fromPackage("fusec._indexing", "subscript_entry")(entry, array.device())));
}

std::optional<int64_t> Subscript::readBound(nb::handle object,
                                            std::optional<Array> TracedIndex::*bound) {
  if (PyLong_CheckExact(object.ptr()) || object.is_none() || !is_tracing() ||
      !object.type().is(fromPackage("fusec._traced", "TracedNumber")))
    return asPosition(object);
  const nb::object number = object.attr("as_offset")();
  if (number.is_none())
    return asPosition(object);
  traced_.resize(indices_.size() + 1);
  traced_.back().*bound = toArray(object.attr("array"));
  tracedNumbers_.push_back(nb::borrow(object));
  return asPosition(number);
}

Range Subscript::readRange(nb::handle slice) {
  static PyObject *const kStart = PyUnicode_InternFromString("start");
  static PyObject *const kStop = PyUnicode_InternFromString("stop");
  static PyObject *const kStep = PyUnicode_InternFromString("step");
  auto part = [&](nb::handle name, std::optional<Array> TracedIndex::*bound) {
    const nb::object given = nb::getattr(slice, name);
    const std::optional<int64_t> position = bound ? readBound(given, bound) : asPosition(given);
    if (!position && !given.is_none())
      refuse(Misuse::Cause::Type,
             "index: the parts of a slice are integers or None, not " + typeName(given) + ".");
    return position;
  };
  return {part(kStart, &TracedIndex::start), part(kStop, &TracedIndex::stop),
          part(kStep, nullptr).value_or(1)};
}

bool Subscript::hasArrays() const {
  return std::ranges::any_of(indices_, [](const Index &index) { return index.array() != nullptr; });
}

bool Subscript::picksElementOf(const Array &array) const {
  return std::ssize(indices_) == array.ndim() &&
         std::ranges::all_of(indices_, [](const Index &index) {
           const Array *position = index.array();
           return position ? position->ndim() == 0 && is_integer(position->dtype())
                           : std::holds_alternative<int64_t>(index.entry);
         });
}

Array Subscript::applyTo(const Array &array) const {
  if (!hasArrays())
    return follow(array, indices_, traced_);
  const auto [view, rest] = narrow(array);
  return view_traced(view, rest);
}

Destination Subscript::destinationIn(const Array &array) const {
  if (!hasArrays())
    return Destination(follow(array, indices_, traced_));
  const auto [view, rest] = narrow(array);
  return view.at(rest);
}

Array Subscript::follow(const Array &array, std::span<const Index> indices,
                        std::span<const TracedIndex> traced) const {
  if (traced_.empty())
    return array(indices);
  try {
    if (std::optional<Array> view = index_traced(array, indices, traced))
      return std::move(*view);
  } catch (const Error &) {
    // The function may catch this, and so branch on the numbers.
    reveal();
    throw;
  }
  reveal();
  return array(indices);
}

std::pair<Array, std::vector<Index>> Subscript::narrow(const Array &array) const {
  if (traced_.empty())
    return {array, indices_};
  std::vector<Index> basic;
  std::vector<TracedIndex> traced;
  std::vector<Index> rest;
  for (size_t i = 0; i < indices_.size(); ++i) {
    const Index &index = indices_[i];
    if (index.array()) {
      basic.insert(basic.end(), index.axes_named(), all);
      rest.push_back(index);
      continue;
    }
    traced.resize(basic.size());
    traced.push_back(i < traced_.size() ? traced_[i] : TracedIndex());
    basic.push_back(index);
    if (std::holds_alternative<int64_t>(index.entry)) {
      // It stays an integer, since its place among the arrays decides the order of the axes.
      basic.emplace_back(newaxis);
      rest.emplace_back(0);
    } else {
      rest.push_back(std::holds_alternative<Ellipsis>(index.entry) ? index : Index(all));
    }
  }
  return {follow(array, basic, traced), std::move(rest)};
}

void Subscript::reveal() const {
  const WithGil held;
  for (const nb::object &number : tracedNumbers_)
    number.attr("reveal")();
}

} // namespace fusec::python
