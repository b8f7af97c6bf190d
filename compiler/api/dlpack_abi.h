// The memory layout of DLPack's tensors, in version 1 and before it. It is declared here because
// the header that distributions ship predates version 1.
#pragma once

#include "fusec/dlpack.h"

namespace fusec::api::dlpack {

inline constexpr uint32_t kMajorVersion = 1;

inline constexpr int32_t kHost = 1;
inline constexpr int32_t kCuda = 2;
inline constexpr int32_t kPinnedHost = 3;
inline constexpr int32_t kCudaManaged = 13;

inline constexpr uint64_t kReadOnly = 1;
inline constexpr uint64_t kCopied = 2;

enum class TypeCode : uint8_t {
  Signed = 0,
  Unsigned = 1,
  Float = 2,
  BFloat = 4,
  Complex = 5,
  Bool = 6
};

struct ElementType {
  TypeCode code;
  uint8_t bits;
  uint16_t lanes;

  bool operator==(const ElementType &) const = default;
};

struct Tensor {
  void *data;
  DLPackDevice device;
  int32_t rank;
  ElementType type;
  int64_t *shape;
  /// In elements. Null stands for row-major.
  int64_t *strides;
  /// From `data` to the first element.
  uint64_t byteOffset;
};

/// DLManagedTensor.
struct Legacy {
  Tensor tensor;
  void *owner;
  void (*deleter)(Legacy *);
};

/// DLManagedTensorVersioned. Another major version keeps the members up to `deleter` in place.
struct Versioned {
  uint32_t major;
  uint32_t minor;
  void *owner;
  void (*deleter)(Versioned *);
  uint64_t flags;
  Tensor tensor;
};

template <class Managed>
void release(Managed *managed) {
  if (managed->deleter)
    managed->deleter(managed);
}

} // namespace fusec::api::dlpack
