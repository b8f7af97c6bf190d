// The C++ API's loops, on lists. The package takes other containers apart.
#include "fusec/loops.h"

#include "compiler/python/objects.h"

namespace fusec::python {

void bindLoops(nb::module_ &module) {
  module.def("for_loop", [](int64_t count, nb::handle body, const nb::list &state) {
    const std::vector<Array> first = toArrays(state);
    // A number stays a scalar, which `+=` rebinds, and an array with no axes stays an array.
    auto wrapState = [&](std::vector<Array> arrays) {
      nb::list objects;
      for (size_t i = 0; i < arrays.size(); ++i) {
        const PyArray *given = asPyArray(state[i]);
        objects.append(given ? wrap(std::move(arrays[i]), given->scalar)
                             : wrapResult(std::move(arrays[i])));
      }
      return objects;
    };
    auto turn = [&](Array number, std::vector<Array> current) {
      const WithGil held;
      return toArrays(body(wrapResult(std::move(number)), wrapState(std::move(current))));
    };
    return wrapState(compute([&] { return for_loop(count, turn, first); }));
  });
}

} // namespace fusec::python
