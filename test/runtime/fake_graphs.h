// Graphs and stream capture for the fake driver.
#pragma once

#include "runtime/cuda/driver.h"

namespace fusec::test {

/// Every kernel of this driver acts as that of addPlan, at once.
rt::Driver withGraphs(rt::Driver driver);

} // namespace fusec::test
