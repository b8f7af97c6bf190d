// Shapes and strides.
#pragma once

#include <cstdint>
#include <vector>

namespace fusec {

using Shape = std::vector<int64_t>;
/// The distance between neighbours along each axis, in elements. It may be zero or negative.
using Strides = std::vector<int64_t>;

} // namespace fusec
