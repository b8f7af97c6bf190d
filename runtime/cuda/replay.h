// Replaying a plan's steps as CUDA graphs.
#pragma once

#include "runtime/cuda/context.h"

#include <functional>

namespace fusec::rt {

/// A graph for each longest run of steps that gains by one. `setter` gives the kernel of
/// loadConditionSetter, and is asked only by steps that have a condition.
Replays graphsOf(Context &context, std::span<const Step> steps, const LoadedSteps &loaded,
                 const std::function<const LoadedKernel &()> &setter);

} // namespace fusec::rt
