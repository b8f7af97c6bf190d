// The devices that run on the host: `cpu`, `sim`, `sim-tiny` and `reference`.
#pragma once

#include "runtime/device/backend.h"

#include <span>

namespace fusec::rt {

std::span<Backend *const> hostBackends();

} // namespace fusec::rt
