// fusec._core, and its classes for devices, streams and compiled programs.
#include "compiler/python/objects.h"
#include "compiler/python/scopes.h"
#include "fusec/function.h"
#include "fusec/settings.h"
#include "runtime/core/dtypes.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace fusec::python {
namespace {

template <class Scope, class Class>
void makeContextManager(nb::class_<Class> &type) {
  type.def("__enter__",
           [](const Class &self) {
             enterScope<Scope>(self);
             return nb::find(self);
           })
      .def("__exit__", [](const Class & /*self*/, const nb::args & /*error*/) { leaveScope(); });
}

Device orDefault(nb::handle object) {
  const std::optional<Device> device = toOptionalDevice(object);
  return device ? *device : compute(default_device);
}

/// What is left for `queue` after its stream is idle is mostly to report a fault.
template <class Queue>
void waitFor(const Queue &queue, const Stream &stream) {
  compute([&] {
    await_idle(stream);
    queue.synchronize();
  });
}

void bindDevices(nb::module_ &module) {
  const auto optionalDevice = nb::arg("device") = nb::none();
  nb::class_<DeviceInfo>(module, "DeviceInfo", "What a device is, and what kernels can ask of it.")
      .def_ro("model", &DeviceInfo::model)
      .def_ro("arch", &DeviceInfo::arch)
      .def_ro("driver", &DeviceInfo::driver)
      .def_ro("multiprocessors", &DeviceInfo::multiprocessors)
      .def_ro("memory_bytes", &DeviceInfo::memory_bytes)
      .def_ro("max_group_size", &DeviceInfo::max_group_size)
      .def_ro("max_group_extents", &DeviceInfo::max_group_extents)
      .def_ro("max_group_counts", &DeviceInfo::max_group_counts)
      .def_ro("sub_group_size", &DeviceInfo::sub_group_size)
      .def_ro("shared_bytes", &DeviceInfo::shared_bytes)
      .def_ro("has_float64", &DeviceInfo::has_float64)
      .def_ro("has_atomics", &DeviceInfo::has_atomics)
      .def_ro("has_clusters", &DeviceInfo::has_clusters)
      .def_ro("has_tile_copies", &DeviceInfo::has_tile_copies);
  nb::class_<Device> device(module, "Device", "Where arrays live. `with` makes it the default.");
  device
      .def(
          "__init__", [](Device *self, nb::handle name) { new (self) Device(orDefault(name)); },
          nb::arg("name").none())
      .def_prop_ro("name", &Device::name)
      .def("info", &Device::info)
      .def("free_bytes",
           [](const Device &self) { return compute([&] { return self.free_bytes(); }); })
      .def("__str__", &Device::name)
      .def("__repr__", [](const Device &self) { return "Device('" + self.name() + "')"; })
      .def("__hash__", [](const Device &self) { return nb::hash(nb::cast(self.name())); })
      .def(
          "__eq__",
          [](const Device &self, nb::handle other) {
            return nb::isinstance<Device>(other) ? self == nb::cast<Device>(other)
                                                 : nb::cast(self.name()).equal(other);
          },
          nb::arg().none())
      .def("__reduce__", [](const Device &self) {
        return nb::make_tuple(nb::type<Device>(), nb::make_tuple(self.name()));
      });
  makeContextManager<DeviceScope>(device);

  nb::class_<Stream> stream(module, "Stream", "A queue of work. `with` sends this thread's to it.");
  stream
      .def(
          "__init__", [](Stream *self, nb::handle on) { new (self) Stream(orDefault(on)); },
          optionalDevice)
      .def_static(
          "borrow",
          [](uintptr_t handle, nb::handle on) {
            return Stream::borrow(orDefault(on), reinterpret_cast<void *>(handle));
          },
          nb::arg("handle"), optionalDevice, "Wraps a cudaStream_t that the caller keeps alive.")
      .def_prop_ro("device", &Stream::device)
      .def("is_idle", &Stream::is_idle, "Whether all of its work has finished.")
      .def_prop_ro("handle",
                   [](const Stream &self) { return reinterpret_cast<uintptr_t>(self.handle()); })
      .def(
          "wait", [](const Stream &self, const Stream &other) { self.wait(Event(other)); },
          "Holds back later work until the work that is now on the other stream has finished.")
      .def("synchronize", [](const Stream &self) { waitFor(self, self); });
  makeContextManager<StreamScope>(stream);

  module.def("devices", [] { return compute(devices); }, "Every device here, GPUs first.");
  module.def("default_device", [] { return compute(default_device); });
  module.def("set_default_device", [](nb::handle on) { set_default_device(orDefault(on)); });
  module.def(
      "current_stream", [](nb::handle on) { return current_stream(orDefault(on)); },
      optionalDevice);
  module.def(
      "synchronize",
      [](nb::handle on) {
        const Device chosen = orDefault(on);
        waitFor(chosen, current_stream(chosen));
      },
      optionalDevice, "Waits for the work that has been enqueued. It evaluates nothing.");
}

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

std::string toPath(nb::handle path) {
  return nb::cast<std::string>(nb::module_::import_("os").attr("fsdecode")(path));
}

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

  nb::class_<Program::Kernel>(module, "Kernel")
      .def_ro("name", &Program::Kernel::name)
      .def_ro("ptx", &Program::Kernel::ptx);
  nb::class_<Program>(module, "Program", "Kernels, and the steps that launch them.")
      .def_prop_ro("name", &Program::name)
      .def_prop_ro("target", &Program::target)
      .def_prop_ro("kernels", &Program::kernels, nb::rv_policy::move)
      .def_prop_ro("launches", &Program::launches)
      .def_prop_ro("temporary_bytes", &Program::temporary_bytes)
      .def("explain", [](const Program &self) { return wrapExplanation(self.explain()); })
      .def("save", [](const Program &self, nb::handle path) { self.save(toPath(path)); })
      .def_static("load", [](nb::handle path) { return Program::load(toPath(path)); })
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
      .def("__call__", runProgram);

  nb::class_<Stats>(module, "Stats", "Counts since the process started.")
      .def_ro("kernels_compiled", &Stats::kernels_compiled)
      .def_ro("disk_hits", &Stats::disk_hits)
      .def_ro("launches", &Stats::launches)
      .def_ro("replays", &Stats::replays)
      .def_ro("fallbacks", &Stats::fallbacks)
      .def("__repr__", [](const Stats &self) {
        return nb::
            str("Stats(kernels_compiled={}, disk_hits={}, launches={}, replays={}, fallbacks={})")
                .format(self.kernels_compiled, self.disk_hits, self.launches, self.replays,
                        self.fallbacks);
      });
  module.def("stats", stats);
}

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
