// The C++ API's loops and branches, on lists. The package takes other containers apart.
#include "fusec/control.h"

#include "compiler/python/objects.h"

namespace fusec::python {
namespace {

using Arrays = std::vector<Array>;

nb::list wrapAll(const Arrays &arrays) {
  nb::list objects;
  for (const Array &array : arrays)
    objects.append(wrapResult(array));
  return objects;
}

/// A number stays a scalar, which `+=` rebinds, and an array with no axes stays an array.
nb::list wrapLike(const nb::list &state, const Arrays &arrays) {
  nb::list objects;
  for (size_t i = 0; i < arrays.size(); ++i) {
    const PyArray *given = asPyArray(state[i]);
    objects.append(given ? wrap(arrays[i], given->scalar) : wrapResult(arrays[i]));
  }
  return objects;
}

} // namespace

void bindControl(nb::module_ &module) {
  module.def("for_loop", [](int64_t count, nb::handle body, const nb::list &state) {
    const Arrays first = toArrays(state);
    auto turn = [&](const Array &number, const Arrays &current) {
      const WithGil held;
      return toArrays(body(wrapResult(number), wrapLike(state, current)));
    };
    return wrapLike(state, compute([&] { return for_loop(count, turn, first); }));
  });

  module.def("while_loop", [](nb::handle condition, nb::handle body, const nb::list &state) {
    const Arrays first = toArrays(state);
    auto calling = [&](nb::handle function, const Arrays &current) {
      const WithGil held;
      return toArrays(function(wrapLike(state, current)));
    };
    auto test = [&](const Arrays &current) { return calling(condition, current).front(); };
    auto turn = [&](const Arrays &current) { return calling(body, current); };
    return wrapLike(state, compute([&] { return while_loop(test, turn, first); }));
  });

  module.def("cond", [](const nb::list &predicate, nb::handle ifTrue, nb::handle ifFalse) {
    const Array choice = toArrays(predicate).front();
    auto side = [](nb::handle function) {
      return [function] {
        const WithGil held;
        return toArrays(function());
      };
    };
    return wrapAll(compute([&] { return cond(choice, side(ifTrue), side(ifFalse)); }));
  });

  module.def("scan", [](nb::handle body, const nb::list &state, const nb::list &inputs, int axis,
                        bool reverse) {
    const Arrays first = toArrays(state), sequences = toArrays(inputs);
    auto step = [&](const Arrays &current, const Arrays &slices) {
      const WithGil held;
      const nb::object both = body(wrapLike(state, current), wrapAll(slices));
      return std::pair(toArrays(both[0]), toArrays(both[1]));
    };
    auto [last, outputs] = compute([&] { return scan(step, first, sequences, {axis, reverse}); });
    return nb::make_tuple(wrapLike(state, last), wrapAll(outputs));
  });
}

} // namespace fusec::python
