// From PTX to a loaded function, by way of the cache of cubins.
#pragma once

#include "runtime/core/plan.h"
#include "runtime/cuda/driver.h"

namespace fusec::rt {

/// Loads `kernel` for good into the current context, whose card is of compute capability `arch`.
/// A failure is a device error with the kernel's name and the assembler's log.
CUfunction loadFunction(const Driver &driver, const Kernel &kernel, int arch);

} // namespace fusec::rt
