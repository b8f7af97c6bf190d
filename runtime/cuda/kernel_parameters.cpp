// Points at each slot, or at the tensor map that stands for it.
#include "runtime/cuda/kernel_parameters.h"

#include <algorithm>

namespace fusec::rt {
namespace {

/// A copy only moves bits, and a zero of any type has none set.
CUtensorMapDataType unsignedTypeOf(int bytes) {
  switch (bytes) {
  case 1:
    return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  case 2:
    return CU_TENSOR_MAP_DATA_TYPE_UINT16;
  case 4:
    return CU_TENSOR_MAP_DATA_TYPE_UINT32;
  default:
    return CU_TENSOR_MAP_DATA_TYPE_UINT64;
  }
}

/// The driver lists axes innermost first, counts strides in bytes, and leaves out the first stride.
CUresult encode(const Driver &driver, const TensorMap &map, uint64_t address,
                CUtensorMap &encoded) {
  const int size = itemsize(map.dtype);
  std::array<cuuint64_t, kMaxTileRank> extents{}, strides{};
  std::array<cuuint32_t, kMaxTileRank> box{}, steps{};
  std::ranges::reverse_copy(map.shape, extents.begin());
  std::transform(map.strides.rbegin() + 1, map.strides.rend(), strides.begin(),
                 [&](int64_t stride) { return stride * size; });
  std::ranges::reverse_copy(map.box, box.begin());
  steps.fill(1);

  return driver.tensorMapEncodeTiled(
      &encoded, unsignedTypeOf(size), map.shape.size(), reinterpret_cast<void *>(address),
      extents.data(), strides.data(), box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
      CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

} // namespace

KernelParameters::KernelParameters(Context &context, const LoadedKernel &kernel,
                                   const Launch &launch, std::span<const uint64_t> slots)
    : pointers_(slots.size(), boost::container::default_init) {
  CUtensorMap *encoded = maps_.data();
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    pointers_[slot] = const_cast<uint64_t *>(&slots[slot]);
    if (const auto *map = std::get_if<TensorMap>(&launch.arguments[slot])) {
      context.check(encode(context.driver, *map, slots[slot], *encoded), "cuTensorMapEncodeTiled",
                    &kernel);
      pointers_[slot] = encoded++;
    }
  }
  // A wider parameter is read from its first slot on.
  for (size_t parameter = 0, slot = 0; parameter < launch.widths.size(); ++parameter) {
    pointers_[parameter] = pointers_[slot];
    slot += launch.widths[parameter];
  }
}

} // namespace fusec::rt
