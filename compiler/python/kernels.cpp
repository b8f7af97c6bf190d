// CudaKernel and what goes with it. The package wraps each, and owns the twins.
#include "compiler/api/cuda/signature.h"
#include "compiler/python/objects.h"
#include "fusec/testing.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <deque>

namespace fusec::python {
namespace {

using Arguments = std::vector<KernelArgument>;
using Strings = std::vector<std::string>;

/// Converts the arguments of one call, and keeps alive the objects that they refer to.
class Converter {
public:
  Arguments operator()(nb::handle objects) {
    Arguments arguments;
    for (const nb::handle object : objects)
      arguments.push_back(convert(object));
    return arguments;
  }

private:
  struct Expanding {
    [[nodiscard]] Arguments kernel_arguments(Device device) const {
      const WithGil held;
      return (*converter)(function(device));
    }

    Converter *converter;
    nb::handle function;
  };

  KernelArgument convert(nb::handle given) {
    if (const PyArray *array = asPyArray(given))
      return array->array;
    if (const std::optional<Scalar> number = asNumber(given))
      return *number;
    const nb::object &object =
        kept_.emplace_back(fromPackage("fusec._kernels", "interpret_argument")(given));
    if (nb::bytes bytes; nb::try_cast(object, bytes, false))
      return KernelArgument::Bytes{{bytes.c_str(), bytes.size()}};
    if (nb::tuple pair; nb::try_cast(object, pair, false))
      return nb::cast<CudaStruct>(pair[0]).make((*this)(pair[1]));
    if (PyCallable_Check(object.ptr()) != 0)
      return Expanding{this, object};
    const Operand operand = toOperand(object);
    return operand.array() ? KernelArgument(*operand.array()) : *operand.number();
  }

  std::deque<nb::object> kept_;
};

nb::object wrapArgument(const KernelArgument &argument) {
  if (const Array *array = argument.array())
    return wrap(*array);
  if (const Scalar *number = argument.number())
    return wrapNumber(*number);
  if (const auto *bytes = argument.bytes())
    return nb::bytes(bytes->contents.data(), bytes->contents.size());
  const auto &[layout, values] = *argument.fields();
  nb::object fields = nb::module_::import_("types").attr("SimpleNamespace")();
  for (size_t i = 0; i < std::min(values.size(), layout->fields.size()); ++i)
    fields.attr(layout->fields[i].name.c_str()) = wrapArgument(values[i]);
  return fields;
}

nb::object callWith(nb::handle function, const Arguments &arguments) {
  nb::list objects;
  for (const KernelArgument &argument : arguments)
    objects.append(wrapArgument(argument));
  return function(*objects);
}

Extents toExtents(const Shape &along) {
  if (along.empty() || along.size() > 3)
    refuse(Misuse::Cause::Value,
           "a launch has 1 to 3 axes, not " + std::to_string(along.size()) + ".");
  Extents extents(1);
  extents.rank =
      static_cast<int>(std::ranges::copy(along, extents.along.begin()).out - extents.along.begin());
  return extents;
}

void launch(CudaKernel kernel, const Geometry &geometry, const nb::tuple &given, nb::handle twin,
            bool copies) {
  if (copies)
    kernel = kernel.with_copies();
  if (!twin.is_none())
    kernel = kernel.with_twin([twin](const Geometry &, const Arguments &arguments) {
      const WithGil held;
      if (const nb::object result = callWith(twin, arguments); asPyArray(result))
        refuse(Misuse::Cause::Value,
               "the twin returned an array, which would be lost. Write to its "
               "arguments, as the kernel does: `y[...] = result`.");
    });
  Converter converter;
  compute([&, arguments = converter(given)] { kernel.launch(geometry, arguments); });
}

void assertDevicesAgree(nb::handle function, const nb::list &given, Device first, Device second,
                        uint64_t seed, std::optional<double> rtol, std::optional<double> atol) {
  std::vector<testing::Input> inputs;
  for (const nb::handle object : given) {
    if (nb::isinstance<Spec>(object))
      inputs.emplace_back(nb::cast<Spec>(object));
    else if (const Operand operand = toOperand(object); operand.array())
      inputs.emplace_back(*operand.array());
    else
      inputs.emplace_back(*operand.number());
  }
  auto run = [&](const Arguments &arguments) {
    const WithGil held;
    return toArrays(callWith(function, arguments));
  };
  try {
    compute([&] { testing::assert_devices_agree(run, inputs, first, second, {seed, rtol, atol}); });
  } catch (const testing::Disagreement &disagreement) {
    PyErr_SetString(PyExc_AssertionError, disagreement.what());
    throw nb::python_error();
  }
}

void bindDescriptions(nb::module_ &module) {
  const nb::class_<Geometry> geometry(module, "Geometry", "What `by_range` and `by_groups` give.");
  module.def(
      "geometry",
      [](const Shape &count, bool countsGroups, const std::optional<Shape> &group,
         int64_t sharedBytes) {
        return Geometry{toExtents(count), countsGroups,
                        group ? std::optional(toExtents(*group)) : std::nullopt, sharedBytes};
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  nb::class_<CudaStruct>(module, "CudaStruct")
      .def("__init__",
           [](CudaStruct *self, const std::string &name, const std::string &fields) {
             new (self) CudaStruct(compute([&] { return CudaStruct(name, fields); }));
           })
      .def_prop_ro("declaration", &CudaStruct::declaration)
      .def_prop_ro("field_names", &CudaStruct::field_names);
  nb::class_<CudaOptions>(module, "CudaOptions")
      .def(nb::init<Strings, Defines, Strings, std::vector<CudaStruct>, std::optional<Strings>,
                    std::string>(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("cuda_type", [](nb::handle dtype) {
    return compute([type = toDType(dtype)] { return cuda_type(type); });
  });
}

} // namespace

void bindKernels(nb::module_ &module) {
  bindDescriptions(module);
  nb::class_<CudaKernel>(module, "CudaKernel")
      .def("__init__",
           [](CudaKernel *self, const nb::bytes &source, const std::string &name,
              const CudaOptions &options) {
             const std::string text(source.c_str(), source.size());
             new (self) CudaKernel(compute([&] { return CudaKernel(text, name, options); }));
           })
      .def_prop_ro("name", &CudaKernel::name)
      .def("parameters",
           [](const CudaKernel &self) { return compute([&] { return self.parameters(); }); })
      .def("compile",
           [](const CudaKernel &self, std::string_view arch) {
             return compute([&] { return self.compile(arch); });
           })
      .def("variant",
           [](const CudaKernel &self, const Strings &arguments, const Defines &defines) {
             return compute([&] { return self.variant(arguments, defines); });
           })
      .def("launch", launch, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  nb::class_<Catalog>(module, "Catalog")
      .def("__init__",
           [](Catalog *self, const std::string &path, const CudaOptions &options) {
             new (self) Catalog(compute([&] { return Catalog(path, options); }));
           })
      .def("names", &Catalog::names)
      .def("at", [](const Catalog &self,
                    const std::string &name) { return compute([&] { return self.at(name); }); })
      .def("compile", [](const Catalog &self, std::string_view arch) {
        return compute([&] { return self.compile(arch); });
      });

  module.def("assert_devices_agree", assertDevicesAgree, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg().none(), nb::arg().none());
  module.def("elementwise", [](const std::string &source, const std::string &function,
                               nb::handle dtype, const CudaOptions &options) {
    return nb::cpp_function([each = testing::elementwise(source, function, toDType(dtype),
                                                         options)](const nb::args &given) {
      return wrap(compute([&, arrays = toArrays(given)] { return each(arrays); }));
    });
  });
}

} // namespace fusec::python
