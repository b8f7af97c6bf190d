// A launch's arguments in the form that the driver takes them.
#pragma once

#include "runtime/core/tensor_maps.h"
#include "runtime/cuda/context.h"

#include <boost/container/small_vector.hpp>

namespace fusec::rt {

/// It takes nothing from the heap. The context must be current, and `slots` must outlive it.
class KernelParameters {
public:
  KernelParameters(Context &context, const LoadedKernel &kernel, const Launch &launch,
                   std::span<const uint64_t> slots);
  KernelParameters(const KernelParameters &) = delete;
  KernelParameters &operator=(const KernelParameters &) = delete;

  void **pointers() { return pointers_.data(); }

private:
  std::array<CUtensorMap, kMaxTensorMaps> maps_;
  boost::container::small_vector<void *, kInlineSlots> pointers_;
};

} // namespace fusec::rt
