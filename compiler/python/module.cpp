// The module fusec._core.
#include "compiler/python/objects.h"
#include "runtime/core/dtypes.h"

#include <nanobind/stl/string.h>

namespace fusec::python {
namespace {

nb::list dtypeRows() {
  nb::list rows;
  for (const detail::DTypeRow &row : detail::kDTypes)
    rows.append(nb::make_tuple(std::string(row.name), row.bytes,
                               std::string(1, rt::kindLetter(row.dtype))));
  return rows;
}

void bindModule(nb::module_ &module) {
  // Arrays in a daemon thread's frames, or in another library's cache, outlive the interpreter.
  nb::set_leak_warnings(false);
  joinInterpreter();
  module.attr("VERSION") = FUSEC_VERSION;
  module.attr("DTYPES") = dtypeRows();
  module.def("user_place", userPlace);
  bindDevices(module);
  bindScopes(module);
  bindPrograms(module);
  bindArray(module);
  bindFunctions(module);
  bindFiles(module);
  bindSettings(module);
  bindIndexing(module);
  bindScans(module);
  bindControl(module);
  bindOrdering(module);
  bindRandom(module);
  bindLinear(module);
  bindDifferences(module);
  bindInterop(module);
  bindJit(module);
  bindKernels(module);
  bindLauncher(module);
  bindSharding(module);
}

} // namespace
} // namespace fusec::python

NB_MODULE(_core, module) { fusec::python::bindModule(module); }
