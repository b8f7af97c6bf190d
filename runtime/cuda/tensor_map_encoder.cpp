// The driver lists axes innermost first, counts strides in bytes, and leaves out the first stride.
#include "runtime/cuda/tensor_map_encoder.h"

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

} // namespace

CUresult TensorMapEncoder::encode(const TensorMap &map, uint64_t address, void *&parameter) {
  const int size = itemsize(map.dtype);
  std::array<cuuint64_t, kMaxTileRank> extents{}, strides{};
  std::array<cuuint32_t, kMaxTileRank> box{}, steps{};
  std::ranges::reverse_copy(map.shape, extents.begin());
  std::transform(map.strides.rbegin() + 1, map.strides.rend(), strides.begin(),
                 [&](int64_t stride) { return stride * size; });
  std::ranges::reverse_copy(map.box, box.begin());
  steps.fill(1);

  CUtensorMap &encoded = encoded_[count_++];
  parameter = &encoded;
  return driver_.tensorMapEncodeTiled(
      &encoded, unsignedTypeOf(size), map.shape.size(), reinterpret_cast<void *>(address),
      extents.data(), strides.data(), box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
      CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

} // namespace fusec::rt
