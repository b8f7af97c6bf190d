// DLPack tensors to and from shared arrays.
#include "fusec/dlpack.h"

#include "compiler/api/call.h"
#include "compiler/api/dlpack_abi.h"
#include "compiler/api/flush.h"
#include "fusec/interop.h"
#include "runtime/core/shapes.h"
#include "runtime/device/backend.h"

namespace fusec {
namespace {

namespace dlpack = api::dlpack;
using api::Cause;
using api::fail;

dlpack::ElementType elementTypeOf(DType dtype) {
  using Code = dlpack::TypeCode;
  // In the order of DTypeKind.
  constexpr Code kCodes[] = {Code::Bool, Code::Signed, Code::Unsigned, Code::Float, Code::Complex};
  return {dtype == DType::BFloat16 ? Code::BFloat : kCodes[static_cast<int>(kind(dtype))],
          static_cast<uint8_t>(8 * itemsize(dtype)), 1};
}

DType dtypeOf(dlpack::ElementType type) {
  for (const detail::DTypeRow &row : detail::kDTypes)
    if (elementTypeOf(row.dtype) == type)
      return row.dtype;
  fail(Cause::Exchange,
       "there is no dtype for DLPack's code {} with {} bits and {} lanes. Cast the tensor first.",
       static_cast<int>(type.code), type.bits, type.lanes);
}

template <class Managed>
Managed *exportAs(const Array &x, const std::optional<Stream> &consumer) {
  struct Export {
    Array array;
    Shape shape;
    Strides strides;
    Managed managed{};
  };
  if (consumer && consumer->device() != x.device())
    fail(Cause::Exchange, "the array is on {}, but the stream is of {}.", x.device().name(),
         consumer->device().name());
  void *first = x.data();
  // The block does not remember the consumer's stream, which may be gone before its next use.
  if (const Stream ours = current_stream(x.device()); consumer && *consumer != ours) {
    consumer->wait(Event(ours));
    api::blockOf(*x.handle().storage)->noteForeignUse(*consumer);
  }

  auto *exported = new Export{x, x.shape(), x.strides()};
  Managed &managed = exported->managed;
  managed.tensor = {.data = x.size() == 0 ? nullptr : first,
                    .device = dlpack_device(x.device()),
                    .rank = x.ndim(),
                    .type = elementTypeOf(x.dtype()),
                    .shape = exported->shape.data(),
                    .strides = exported->strides.data()};
  managed.owner = exported;
  managed.deleter = [](Managed *self) { delete static_cast<Export *>(self->owner); };
  return &managed;
}

Array importTensor(const dlpack::Tensor &tensor, std::optional<Device> device, bool readOnly,
                   std::function<void()> release) {
  const Device home = from_dlpack_device(tensor.device);
  if (device && dlpack_device(*device) != dlpack_device(home))
    fail(Cause::Exchange, "the tensor is on {}, not on {}. Import it, and then use to_device().",
         home.name(), device->name());
  if (tensor.rank < 0 || tensor.rank > rt::kMaxRank || (tensor.rank > 0 && !tensor.shape))
    fail(Cause::Exchange, "the tensor has rank {}, and no shape to match.", tensor.rank);
  const Shape shape(tensor.shape, tensor.shape + tensor.rank);
  const Strides strides(tensor.strides, tensor.strides + (tensor.strides ? tensor.rank : 0));
  // Some producers spell a negative offset as one that wraps round.
  const uintptr_t first = reinterpret_cast<uintptr_t>(tensor.data) + tensor.byteOffset;
  return borrow(reinterpret_cast<void *>(first), shape, dtypeOf(tensor.type),
                {.strides = strides,
                 .read_only = readOnly,
                 .release = std::move(release),
                 .stream = current_stream(device.value_or(home))});
}

template <class Managed, class Opaque>
Managed *opened(Opaque *tensor) {
  if (!tensor)
    fail(Cause::Exchange, "the tensor is null.");
  return reinterpret_cast<Managed *>(tensor);
}

} // namespace

DLManagedTensorVersioned *to_dlpack(const Array &x, const std::optional<Stream> &consumer,
                                    Location here) {
  const api::Call call("to_dlpack", here);
  auto *managed = exportAs<dlpack::Versioned>(x, consumer);
  managed->major = dlpack::kMajorVersion;
  managed->flags = x.is_writable() ? 0 : dlpack::kReadOnly;
  return reinterpret_cast<DLManagedTensorVersioned *>(managed);
}

DLManagedTensor *to_dlpack_legacy(const Array &x, const std::optional<Stream> &consumer,
                                  Location here) {
  const api::Call call("to_dlpack", here);
  if (!x.is_writable())
    fail(Cause::Exchange, "the array is read-only, which DLPack cannot say before version 1. "
                          "Export a copy().");
  return reinterpret_cast<DLManagedTensor *>(exportAs<dlpack::Legacy>(x, consumer));
}

Array from_dlpack(DLManagedTensorVersioned *tensor, std::optional<Device> device, Location here) {
  const api::Call call("from_dlpack", here);
  auto *managed = opened<dlpack::Versioned>(tensor);
  if (managed->major != dlpack::kMajorVersion)
    fail(Cause::Exchange, "the tensor is of DLPack {}.{}, and fusec reads version {}.",
         managed->major, managed->minor, dlpack::kMajorVersion);
  return importTensor(managed->tensor, device, (managed->flags & dlpack::kReadOnly) != 0,
                      [managed] { dlpack::release(managed); });
}

Array from_dlpack(DLManagedTensor *tensor, std::optional<Device> device, Location here) {
  const api::Call call("from_dlpack", here);
  auto *managed = opened<dlpack::Legacy>(tensor);
  return importTensor(managed->tensor, device, false, [managed] { dlpack::release(managed); });
}

DLPackDevice dlpack_device(Device device) {
  if (device.backend().isHost())
    return {dlpack::kHost, 0};
  const std::string &name = device.name();
  return {dlpack::kCuda, std::stoi(name.substr(name.find(':') + 1))};
}

Device from_dlpack_device(DLPackDevice device, Location here) {
  const api::Call call("from_dlpack", here);
  if (device.type == dlpack::kCuda || device.type == dlpack::kCudaManaged)
    return Device("cuda:" + std::to_string(device.id));
  if (device.type != dlpack::kHost && device.type != dlpack::kPinnedHost)
    fail(Cause::Exchange, "DLPack's device type {} is neither CUDA nor the host.", device.type);
  const Device preferred = default_device();
  return preferred.backend().isHost() ? preferred : Device("cpu");
}

} // namespace fusec
