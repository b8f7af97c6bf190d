// Sharing arrays with other libraries through DLPack, with no copy. To look inside a tensor,
// include DLPack's own header too. An array that goes either way is shared, as interop.h describes.
#pragma once

#include "fusec/array.h"

#include <optional>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace fusec {

/// The contents are ready for work on `consumer`, by default the current stream. The caller must
/// call the tensor's deleter once, on any thread.
DLManagedTensorVersioned *to_dlpack(const Array &x, const std::optional<Stream> &consumer = {},
                                    Location here = Location::current());
/// For a consumer older than DLPack 1.0, which cannot be told that an array is read-only. So such
/// an array is an error.
DLManagedTensor *to_dlpack_legacy(const Array &x, const std::optional<Stream> &consumer = {},
                                  Location here = Location::current());

/// Takes over the tensor, unless it throws. The contents must be ready on the current stream of
/// the tensor's device. For memory of the host, `device` chooses among the devices that run there.
Array from_dlpack(DLManagedTensorVersioned *tensor, std::optional<Device> device = {},
                  Location here = Location::current());
Array from_dlpack(DLManagedTensor *tensor, std::optional<Device> device = {},
                  Location here = Location::current());

/// DLPack's name for a device.
struct DLPackDevice {
  int32_t type = 0;
  int32_t id = 0;

  bool operator==(const DLPackDevice &) const = default;
};

DLPackDevice dlpack_device(Device device);
/// Memory of the host belongs to the default device if that runs there, and otherwise to `cpu`.
Device from_dlpack_device(DLPackDevice device, Location here = Location::current());

} // namespace fusec
