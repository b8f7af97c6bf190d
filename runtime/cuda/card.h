// What the driver says of a card.
#pragma once

#include "fusec/device.h"
#include "runtime/core/target.h"
#include "runtime/cuda/driver.h"

namespace fusec::rt {

struct Card {
  CUdevice device = 0;
  Target target;
  DeviceInfo info;
};

/// It makes no context.
Card describeCard(const Driver &driver, int ordinal);

} // namespace fusec::rt
