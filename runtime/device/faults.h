// Puts what a kernel reported into words.
#pragma once

#include "runtime/core/plan.h"

namespace fusec::rt {

/// "index 12 is out of range for an axis of 10 elements", or the like for a whole shape.
std::string describe(const Fault &fault);

/// "kernel scale, with grid 4x2 and block 256".
std::string describe(std::string_view kernel, const Launch &launch);
/// "4x2", without the trailing ones.
std::string formatExtents(const std::array<uint32_t, 3> &extents);

/// "file:line: ", or nothing if the launch has no such site. A `line` other than 0 replaces its
/// own.
std::string placeOf(const Launch &launch, int64_t site, int64_t line = 0);

} // namespace fusec::rt
