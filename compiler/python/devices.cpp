// Devices, their streams and their memory.
#include "compiler/python/objects.h"
#include "compiler/python/scopes.h"
#include "fusec/memory.h"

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

void bindMemory(nb::module_ &module) {
  const auto optionalDevice = nb::arg("device") = nb::none();
  nb::class_<MemoryUsage>(module, "MemoryUsage", "Of a device's pool, in bytes.")
      .def_ro("in_use", &MemoryUsage::in_use)
      .def_ro("reserved", &MemoryUsage::reserved)
      .def_ro("peak", &MemoryUsage::peak)
      .def("__repr__", showing("in_use", "reserved", "peak"));
  module.def(
      "memory_usage", [](nb::handle on) { return memory_usage(orDefault(on)); }, optionalDevice);
  module.def(
      "trim_memory",
      [](nb::handle on) { compute([chosen = orDefault(on)] { trim_memory(chosen); }); },
      optionalDevice, "Gives the pool's idle memory back to the system.");
  module.def(
      "set_memory_limit",
      [](nb::handle limit, nb::handle on) {
        std::optional<int64_t> bytes;
        if (!limit.is_none() && !nb::try_cast(nb::borrow(limit), bytes.emplace()))
          refuse(Misuse::Cause::Type, "set_memory_limit: takes a whole number of bytes, or None.");
        compute([bytes, chosen = orDefault(on)] { set_memory_limit(bytes, chosen); });
      },
      nb::arg("bytes").none(), optionalDevice, "Caps what the pool reserves. None lifts the cap.");
}

} // namespace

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
      .def_ro("has_tile_copies", &DeviceInfo::has_tile_copies)
      .def("__repr__", showing("model", "arch", "multiprocessors", "memory_bytes"));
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
            return Stream::borrow(reinterpret_cast<void *>(handle), orDefault(on));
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
  module.def("gpu_count", [] { return compute(gpu_count); });
  bindMemory(module);
}

} // namespace fusec::python
