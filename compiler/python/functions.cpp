// The C++ API's functions on arrays. The package gives them NumPy's signatures.
#include "compiler/python/objects.h"
#include "fusec/creation.h"
#include "fusec/elementwise.h"
#include "fusec/evaluation.h"
#include "fusec/manipulation.h"
#include "fusec/reduction.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace fusec::python {
namespace {

using OptionalAxes = std::optional<std::vector<int>>;

/// Deeper than any array, so that a list which holds itself ends.
constexpr int kDeepestList = 64;

template <class Action>
nb::object made(Action action) {
  return wrap(compute(action));
}

Axes toAxes(const OptionalAxes &axes) { return axes ? Axes(*axes) : Axes(); }

/// Nothing unless the object is Python's own numbers, in lists and tuples.
std::optional<NestedList> asNestedList(nb::handle object, int depth = 0) {
  if (const std::optional<Scalar> number = asNumber(object)) {
    NestedList leaf = 0;
    leaf.number = number;
    return leaf;
  }
  if (!PyList_Check(object.ptr()) && !PyTuple_Check(object.ptr()))
    return std::nullopt;
  if (depth == kDeepestList)
    refuse(Misuse::Cause::Value, "asarray: the lists are nested too deeply, or hold themselves.");
  NestedList list(std::initializer_list<NestedList>{});
  for (const nb::handle item : object) {
    std::optional<NestedList> inner = asNestedList(item, depth + 1);
    if (!inner)
      return std::nullopt;
    list.items.push_back(std::move(*inner));
  }
  return list;
}

Scalar toNumber(nb::handle object) {
  const std::optional<Scalar> number = asNumber(object);
  if (!number)
    refuse(Misuse::Cause::Range, std::string(nb::repr(object).c_str()) + " does not fit 64 bits.");
  return *number;
}

template <class>
using HandleFor = nb::handle;

/// None gets through, to be refused in our own words.
template <class>
constexpr auto kAnyObject = nb::arg().none();

template <class... Operands>
nb::object pointwiseFunction(Array (*function)(const Operands &...)) {
  auto apply = [function](HandleFor<Operands>... objects) {
    const Array *partner = nullptr;
    for (const nb::handle object : {objects...})
      if (const PyArray *given = asPyArray(object); given && !partner)
        partner = &given->array;
    const std::array operands = {toOperand(objects, partner)...};
    return wrapResult(compute([&] { return std::apply(function, operands); }));
  };
  return nb::cpp_function(apply, kAnyObject<Operands>...);
}

void bindPointwise(nb::module_ &module) {
  using Arity1 = Array (*)(const Operand &);
  using Arity2 = Array (*)(const Operand &, const Operand &);
  using Arity3 = Array (*)(const Operand &, const Operand &, const Operand &);
  nb::dict table;
#define FUSEC_POINTWISE(Enumerator, name, arity, rule)                                             \
  table[#name] = nb::make_tuple(arity, pointwiseFunction(static_cast<Arity##arity>(fusec::name)));
#include "fusec/pointwise.def"
  module.attr("POINTWISE") = table;

  module.def("astype", [](const PyArray &x, nb::handle dtype) {
    const DType to = toDType(dtype);
    return wrap(compute([&] { return astype(x.array, to); }), x.scalar);
  });
  module.def("promote", [](nb::handle a, nb::handle b) {
    return wrapDType(result_type(toDType(a), toDType(b)));
  });
  module.def("store", [](const PyArray &to, nb::handle result) {
    const Operand operand = toOperand(result, &to.array);
    compute([&] { store(to.array, operand); });
  });
}

void bindReductions(nb::module_ &module) {
  auto define = [&](const char *name, Array (*reduce)(const Operand &, const Axes &, KeepDims)) {
    module.def(name, [reduce](const PyArray &x, const OptionalAxes &axes, bool keep) {
      return wrapResult(compute([&] { return reduce(x.array, toAxes(axes), {keep}); }));
    });
  };
  define("sum", sum);
  define("prod", prod);
  define("min", min);
  define("max", max);
  define("any", any);
  define("all",
         [](const Operand &x, const Axes &axes, KeepDims keep) { return all(x, axes, keep); });
  define("mean", mean);
  define("argmin", argmin);
  define("argmax", argmax);
  for (const auto &[name, spread] : {std::pair("var", &var), std::pair("std", &fusec::std)})
    module.def(name, [spread](const PyArray &x, const OptionalAxes &axes, bool keep, double less) {
      return wrapResult(compute([&] { return spread(x.array, toAxes(axes), {keep}, less); }));
    });
  module.def("softmax", [](const PyArray &x, int axis) {
    return made([&] { return softmax(x.array, axis); });
  });
}

void bindCreation(nb::module_ &module) {
  const auto orNone = nb::arg().none();
  module.def(
      "from_numbers",
      [](nb::handle object, nb::handle dtype, nb::handle device) -> nb::object {
        const std::optional<NestedList> list = asNestedList(object);
        if (!list)
          return nb::none();
        return made([&, type = toOptionalDType(dtype), on = toOptionalDevice(device)] {
          return asarray(*list, type, on);
        });
      },
      orNone, orNone, orNone);
  module.def(
      "full",
      [](const Shape &shape, nb::handle value, nb::handle dtype, nb::handle device) {
        return made([&, fill = toOperand(value), type = toOptionalDType(dtype),
                     on = toOptionalDevice(device)] { return full(shape, fill, type, on); });
      },
      nb::arg(), orNone, orNone, orNone);
  for (const auto &[name, fill] :
       {std::pair("zeros", &zeros), std::pair("ones", &ones), std::pair("empty", &fusec::empty)})
    module.def(
        name,
        [fill](const Shape &shape, nb::handle dtype, nb::handle device) {
          return made([&, type = toDType(dtype), on = toOptionalDevice(device)] {
            return fill(shape, type, on, Location());
          });
        },
        nb::arg(), orNone, orNone);
  module.def(
      "arange",
      [](nb::handle start, nb::handle stop, nb::handle step, nb::handle dtype, nb::handle device) {
        const std::array numbers = {toNumber(start), toNumber(stop), toNumber(step)};
        return made([&, type = toOptionalDType(dtype), on = toOptionalDevice(device)] {
          return arange(numbers[0], numbers[1], numbers[2], type, on);
        });
      },
      nb::arg(), nb::arg(), nb::arg(), orNone, orNone);
  module.def(
      "linspace",
      [](nb::handle start, nb::handle stop, int64_t count, bool endpoint, nb::handle dtype,
         nb::handle device) {
        const std::array bounds = {toOperand(start), toOperand(stop)};
        return made([&, type = toDType(dtype), on = toOptionalDevice(device)] {
          return linspace(bounds[0], bounds[1], count, endpoint, type, on);
        });
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), orNone, orNone);
  module.def("copy", [](const PyArray &x) { return made([&] { return copy(x.array); }); });
  module.def("to_device", [](const PyArray &x, const Device &device) {
    return wrap(compute([&] { return to_device(x.array, device); }), x.scalar);
  });
}

void bindManipulation(nb::module_ &module) {
  for (const auto &[name, view] :
       {std::pair("broadcast_to", &broadcast_to), std::pair("reshape", &reshape)})
    module.def(name, [view](const PyArray &x, const Shape &shape) {
      return made([&] { return view(x.array, shape); });
    });
  for (const auto &[name, view] : {std::pair("flip", &flip), std::pair("squeeze", &squeeze),
                                   std::pair("expand_dims", &expand_dims)})
    module.def(name, [view](const PyArray &x, const OptionalAxes &axes) {
      return made([&] { return view(x.array, toAxes(axes)); });
    });
  for (const auto &[name, join] : {std::pair("concat", &concat), std::pair("stack", &stack)})
    module.def(name, [join](const nb::iterable &parts, int axis) {
      return made([&, arrays = toArrays(parts)] { return join(arrays, axis, Location()); });
    });
  module.def("permute_dims", [](const PyArray &x, const std::vector<int> &axes) {
    return made([&] { return permute_dims(x.array, axes); });
  });
  module.def("roll", [](const PyArray &x, const Shape &shifts, const std::vector<int> &axes) {
    return made([&] { return roll(x.array, shifts, axes); });
  });
  module.def("take_along_axis", [](const PyArray &x, const PyArray &indices, int axis) {
    return made([&] { return take_along_axis(x.array, indices.array, axis); });
  });
  module.def("pad", [](const PyArray &x, const std::vector<std::pair<int64_t, int64_t>> &widths,
                       nb::handle value) {
    return made([&, fill = toOperand(value, &x.array)] { return pad(x.array, widths, fill); });
  });
}

void bindEvaluation(nb::module_ &module) {
  module.def("eval", [](const nb::iterable &objects) {
    compute([arrays = toArrays(objects)] { eval(arrays); });
  });
  module.def("explain", [](const nb::iterable &objects, bool measure) {
    return wrapExplanation(compute([&, arrays = toArrays(objects)] {
      return measure ? explain(measured, arrays) : explain(arrays);
    }));
  });
  module.def("is_tracing", is_tracing);
  module.def("is_view_of",
             [](const PyArray &a, const PyArray &b) { return views_same_array(a.array, b.array); });
}

} // namespace

void bindFunctions(nb::module_ &module) {
  bindPointwise(module);
  bindReductions(module);
  bindCreation(module);
  bindManipulation(module);
  bindEvaluation(module);
}

} // namespace fusec::python
