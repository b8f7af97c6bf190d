// Runs a GPU's launch on the host, and checks all that it does.
#pragma once

#include "runtime/host/host_abi.h"

#include <string_view>

namespace fusec::rt {

/// Fills memory that nothing has written. It reads as NaN in every float type, and as -1.
inline constexpr int kPoison = 0xff;

/// Runs every thread of `launch` before it returns. A stray access, a race or a deadlock ends the
/// launch with a device error that names the kernel, the block and the thread.
void simulate(std::string_view kernel, HostEntry entry, const Launch &launch,
              std::span<const uint64_t> slots);

/// Runs a user's kernel for `cpu` on so many of the host's threads. Its own are fibers as on `sim`,
/// but it announces no access, so only a deadlock is found.
void runUnchecked(std::string_view kernel, HostEntry entry, const Launch &launch,
                  std::span<const uint64_t> slots, int threads);

} // namespace fusec::rt
