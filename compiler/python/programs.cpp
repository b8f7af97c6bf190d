// Programs that are compiled ahead of time, and what stands for their arguments.
#include "compiler/python/objects.h"
#include "fusec/function.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace fusec::python {
namespace {

nb::object runProgram(const Program &program, const nb::args &given) {
  std::vector<Argument> arguments;
  for (const nb::handle object : given) {
    const Operand operand = toOperand(object);
    arguments.push_back(operand.array() ? Argument(*operand.array()) : *operand.number());
  }
  nb::list results;
  for (Array &result : compute([&] { return Module(program)(arguments); }))
    results.append(wrapResult(result));
  return nb::tuple(results);
}

/// The classes that describe a Program, within its own.
void bindParts(nb::handle program) {
  nb::class_<Program::Kernel>(program, "Kernel")
      .def_ro("name", &Program::Kernel::name)
      .def_ro("ptx", &Program::Kernel::ptx)
      .def("__repr__", showing("name"));
  using Parameter = Program::Parameter;
  nb::class_<Parameter>(program, "Parameter")
      .def_prop_ro("dtype", [](const Parameter &self) { return wrapDType(self.dtype); })
      .def_prop_ro("shape", [](const Parameter &self) { return wrapShape(self.shape); })
      .def_ro("scalar", &Parameter::scalar)
      .def("__repr__", showing("dtype", "shape", "scalar"));
  using Result = Program::Result;
  nb::class_<Result>(program, "Result")
      .def_prop_ro("dtype", [](const Result &self) { return wrapDType(self.dtype); })
      .def_prop_ro("shape", [](const Result &self) { return wrapShape(self.shape); })
      .def_ro("into", &Result::into)
      .def("__repr__", showing("dtype", "shape", "into"));
}

} // namespace

void bindPrograms(nb::module_ &module) {
  nb::class_<Spec>(module, "Spec", "Stands for a row-major array in `compile` and `explain`.")
      .def(
          "__init__",
          [](Spec *self, nb::handle shape, nb::handle dtype) {
            const nb::object extents = fromPackage("fusec._arguments", "integers")(shape);
            new (self) Spec{nb::cast<Shape>(extents), toDType(dtype)};
          },
          nb::arg("shape"), nb::arg("dtype") = nb::none())
      .def_prop_ro("shape", [](const Spec &self) { return wrapShape(self.shape); })
      .def_prop_ro("dtype", [](const Spec &self) { return wrapDType(self.dtype); })
      .def("__repr__", [](const Spec &self) {
        return nb::str("Spec({}, {})").format(wrapShape(self.shape), wrapDType(self.dtype));
      });

  nb::class_<Program> program(module, "Program", "Kernels, and the steps that launch them.");
  bindParts(program);
  program.def_prop_ro("parameters", &Program::parameters, nb::rv_policy::move)
      .def_prop_ro("results", &Program::results, nb::rv_policy::move)
      .def_prop_ro("name", &Program::name)
      .def_prop_ro("target", &Program::target)
      .def_prop_ro("kernels", &Program::kernels, nb::rv_policy::move)
      .def_prop_ro("launches", &Program::launches)
      .def_prop_ro("temporary_bytes", &Program::temporary_bytes)
      .def("explain", [](const Program &self) { return wrapExplanation(self.explain()); })
      .def("save",
           [](const Program &self, nb::handle path) {
             self.save(toPath(fromPackage("fusec._files", "path_of")(path)));
           })
      .def_static("load",
                  [](nb::handle path) {
                    return Program::load(toPath(fromPackage("fusec._files", "path_to_read")(path)));
                  })
      .def("to_bytes",
           [](const Program &self) {
             const std::string bytes = self.to_bytes();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def_static(
          "from_bytes",
          [](nb::handle buffer) {
            const nb::bytes bytes(
                nb::module_::import_("builtins").attr("memoryview")(buffer).attr("tobytes")());
            return Program::from_bytes({bytes.c_str(), bytes.size()});
          })
      .def_prop_ro("variants", &Program::variants, nb::rv_policy::move)
      .def_static("merge", Program::merge, nb::arg("programs"),
                  "One Program with the variants of a list of them.")
      .def("__repr__", showing("name", "target", "launches"))
      .def("__call__", runProgram);
}

} // namespace fusec::python
