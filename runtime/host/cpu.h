// The host's own processor as a device.
#pragma once

#include "runtime/host/host_abi.h"

namespace fusec::rt {

/// It does not depend on the `threads` setting, so neither do schedules, and so nor does rounding.
Target cpuTarget();
/// How many of so many cores the settings let a kernel use.
int threadsOf(int cores);

/// Runs every block of `launch` before it returns, on at most `cores` threads.
void runOnCpu(HostEntry entry, const Launch &launch, std::span<const uint64_t> slots, int cores);

} // namespace fusec::rt
