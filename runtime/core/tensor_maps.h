// The arrays and boxes that a GPU's copy engine (TMA) takes.
#pragma once

#include "fusec/dtype.h"
#include "fusec/shape.h"

namespace fusec::rt {

inline constexpr int kMaxTileRank = 5;
inline constexpr int kMaxBoxExtent = 256;
/// The engine moves units of this many bytes. An array starts on one, as do its rows, and a box's
/// rows start and end on one.
inline constexpr int kTileUnitBytes = 16;
/// A box lands at a multiple of this in shared memory.
inline constexpr int kTileAlignment = 128;
/// A launch has no more, since they would fill the 4 KiB of a kernel's parameters.
inline constexpr int kMaxTensorMaps = 32;

/// Whether boxes of this array can be copied, given that its first element is aligned to
/// kTileUnitBytes. Axes come outermost first, and strides count elements.
bool suitsTileCopies(DType dtype, const Shape &shape, const Strides &strides, const Shape &box);

} // namespace fusec::rt
