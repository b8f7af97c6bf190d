// Memory that other Python objects own or see: host buffers, DLPack capsules and raw pointers.
#include "fusec/interop.h"

#include "compiler/api/dlpack_abi.h"
#include "compiler/python/objects.h"
#include "fusec/creation.h"
#include "fusec/dlpack.h"
#include "fusec/transfers.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

namespace fusec::python {
namespace {

namespace dlpack = api::dlpack;

/// The bytes of a contiguous Python buffer, which must be as many as an array needs.
class Buffer {
public:
  Buffer(nb::handle object, int flags, const Shape &shape, DType dtype) {
    if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0)
      throw nb::python_error();
    double needed = itemsize(dtype);
    for (int64_t extent : shape)
      needed *= static_cast<double>(extent);
    if (const Py_ssize_t bytes = view_.len; static_cast<double>(bytes) != needed) {
      PyBuffer_Release(&view_);
      refuse(Misuse::Cause::Value, std::to_string(bytes) + " bytes do not hold " +
                                       std::string(name(dtype)) + " of shape " +
                                       nb::repr(wrapShape(shape)).c_str() + ".");
    }
  }
  ~Buffer() { PyBuffer_Release(&view_); }
  Buffer(const Buffer &) = delete;
  Buffer &operator=(const Buffer &) = delete;

  [[nodiscard]] void *data() const { return view_.buf; }

private:
  Py_buffer view_{};
};

/// Runs on any thread. Once the interpreter is exiting, the memory goes with the process.
template <class Release>
void releaseInPython(Release release) {
  if (!Py_IsInitialized())
    return;
  const WithGil held;
  const nb::error_scope pendingError;
  release();
}

/// The names of a capsule, before and after a consumer takes its tensor.
template <class Managed>
struct Capsule;
template <>
struct Capsule<dlpack::Versioned> {
  using Opaque = DLManagedTensorVersioned;
  static constexpr const char *kFresh = "dltensor_versioned";
  static constexpr const char *kUsed = "used_dltensor_versioned";
};
template <>
struct Capsule<dlpack::Legacy> {
  using Opaque = DLManagedTensor;
  static constexpr const char *kFresh = "dltensor";
  static constexpr const char *kUsed = "used_dltensor";
};

template <class Managed>
nb::object toCapsule(Managed *tensor) {
  PyObject *capsule = PyCapsule_New(tensor, Capsule<Managed>::kFresh, [](PyObject *self) {
    if (PyCapsule_IsValid(self, Capsule<Managed>::kFresh))
      dlpack::release(static_cast<Managed *>(PyCapsule_GetPointer(self, Capsule<Managed>::kFresh)));
  });
  if (!capsule) {
    dlpack::release(tensor);
    throw nb::python_error();
  }
  return nb::steal(capsule);
}

template <class Managed>
nb::object fromCapsule(nb::handle capsule, std::optional<Device> device) {
  using Names = Capsule<Managed>;
  auto *theirs = static_cast<Managed *>(PyCapsule_GetPointer(capsule.ptr(), Names::kFresh));
  // A stand-in, so that the producer's deleter runs under the GIL.
  auto ours = std::make_unique<Managed>(*theirs);
  ours->owner = theirs;
  ours->deleter = [](Managed *self) {
    const std::unique_ptr<Managed> standIn(self);
    releaseInPython([&] { dlpack::release(static_cast<Managed *>(self->owner)); });
  };
  // The GIL stays held, so that no other thread takes the tensor too.
  const UserLine line;
  Array array = from_dlpack(reinterpret_cast<typename Names::Opaque *>(ours.get()), device);
  std::ignore = ours.release();
  PyCapsule_SetName(capsule.ptr(), Names::kUsed);
  return wrap(array);
}

nb::object importCapsule(nb::handle capsule, nb::handle device) {
  const std::optional<Device> on = toOptionalDevice(device);
  if (PyCapsule_IsValid(capsule.ptr(), Capsule<dlpack::Versioned>::kFresh))
    return fromCapsule<dlpack::Versioned>(capsule, on);
  if (PyCapsule_IsValid(capsule.ptr(), Capsule<dlpack::Legacy>::kFresh))
    return fromCapsule<dlpack::Legacy>(capsule, on);
  refuse(Misuse::Cause::Exchange,
         "from_dlpack: " + typeName(capsule) + " is not a DLPack capsule, or was used already.");
}

nb::object exportCapsule(const PyArray &x, const Stream &consumer, bool versioned, bool copied) {
  if (!versioned)
    return toCapsule(reinterpret_cast<dlpack::Legacy *>(
        compute([&] { return to_dlpack_legacy(x.array, consumer); })));
  auto *tensor =
      reinterpret_cast<dlpack::Versioned *>(compute([&] { return to_dlpack(x.array, consumer); }));
  tensor->flags |= copied ? dlpack::kCopied : 0;
  return toCapsule(tensor);
}

nb::object borrowPointer(uintptr_t address, const Shape &shape, nb::handle dtype, Strides strides,
                         bool readOnly, const Stream &stream, nb::object owner) {
  const UserLine line;
  BorrowOptions options = {
      .strides = std::move(strides),
      .read_only = readOnly,
      .release = [kept = nb::handle(owner)] { releaseInPython([&] { kept.dec_ref(); }); },
      .stream = stream};
  Array array =
      borrow(reinterpret_cast<void *>(address), shape, toDType(dtype), std::move(options));
  owner.release();
  return wrap(array);
}

} // namespace

void bindInterop(nb::module_ &module) {
  module.def(
      "from_buffer",
      [](nb::handle object, const Shape &shape, nb::handle dtype, nb::handle device) {
        const DType type = toDType(dtype);
        const Buffer buffer(object, PyBUF_SIMPLE, shape, type);
        return wrap(compute([&, on = toOptionalDevice(device)] {
          return from_host(buffer.data(), shape, type, on);
        }));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("to_buffer", [](const PyArray &x, nb::handle object, nb::handle dtype) {
    const DType type = toDType(dtype);
    const Buffer buffer(object, PyBUF_WRITABLE, x.array.shape(), type);
    compute([&] { x.array.to_host(buffer.data(), type); });
  });
  module.def("upload", [](const PyArray &x, nb::handle object) {
    const Array &to = x.array;
    const Buffer buffer(object, PyBUF_SIMPLE, to.shape(), to.dtype());
    compute([&] { upload(to, {buffer.data(), to.size(), to.dtype()}); });
  });
  module.def("from_capsule", importCapsule, nb::arg().none(), nb::arg().none());
  module.def("to_capsule", exportCapsule);
  module.def("dlpack_device", [](const Device &device) {
    const DLPackDevice place = dlpack_device(device);
    return std::pair(place.type, place.id);
  });
  module.def("device_of_dlpack", [](int32_t type, int32_t id) {
    return compute([&] { return from_dlpack_device({type, id}); });
  });
  module.def("borrow", borrowPointer);
  module.def("address", [](const PyArray &x) {
    return reinterpret_cast<uintptr_t>(compute([&] { return x.array.data(); }));
  });
}

} // namespace fusec::python
