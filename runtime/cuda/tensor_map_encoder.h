// Tensor maps in the form that a kernel takes them.
#pragma once

#include "runtime/core/plan.h"
#include "runtime/core/tensor_maps.h"
#include "runtime/cuda/driver.h"

namespace fusec::rt {

/// Holds the maps of one launch, and takes nothing from the heap.
class TensorMapEncoder {
public:
  explicit TensorMapEncoder(const Driver &driver) : driver_(driver) {}

  /// Encodes a map that checkRunsOn has passed, for an array that starts at `address`. `parameter`
  /// then leads to its bytes, which live as long as the encoder.
  CUresult encode(const TensorMap &map, uint64_t address, void *&parameter);

private:
  std::array<CUtensorMap, kMaxTensorMaps> encoded_;
  const Driver &driver_;
  size_t count_ = 0;
};

} // namespace fusec::rt
