// Rearranging elements. Negative axes count from the end.
#pragma once

#include "fusec/array.h"

#include <optional>
#include <utility>
#include <vector>

namespace fusec {

// Views: these share the elements of `x`, and compute nothing.

/// The view is read-only.
Array broadcast_to(const Operand &x, const Shape &shape);
/// Axis `i` of the result is axis `axes[i]` of `x`.
Array permute_dims(const Operand &x, const std::vector<int> &axes);
/// Reverses the order of the axes.
Array transpose(const Operand &x);
Array flip(const Operand &x, const Axes &axes = {});
/// `axes` are positions in the result.
Array expand_dims(const Operand &x, const Axes &axes = 0);
/// By default, drops every axis of length 1.
Array squeeze(const Operand &x, const Axes &axes = {});
/// One extent may be -1, for whatever is left. As in NumPy, the result is a view where strides can
/// express it, and otherwise a copy.
Array reshape(const Operand &x, const Shape &shape);

// New arrays.

/// Moves each element `shift` places up each of `axes`, wrapping round. By default it rolls the
/// elements in row-major order.
Array roll(const Operand &x, int64_t shift, const Axes &axes = {});
/// With one shift for each axis.
Array roll(const Operand &x, const std::vector<int64_t> &shifts, const std::vector<int> &axes);

/// Adds `width` copies of `value` at both ends of each axis.
Array pad(const Operand &x, int64_t width, const Operand &value = 0);
/// With the counts before and after for each axis: `pad(x, {{1, 0}, {2, 2}})`.
Array pad(const Operand &x, const std::vector<std::pair<int64_t, int64_t>> &widths,
          const Operand &value = 0);

/// Picks elements of `x` along one axis. `indices` are integers with the rank of `x`, and the other
/// axes broadcast. A negative index counts from the end. One that is out of range is a usage error,
/// thrown by the next wait for the device; the result's elements are then unspecified.
Array take_along_axis(const Operand &x, const Operand &indices, int axis = -1);

/// Joins arrays along an axis that they have.
Array concat(const std::vector<Array> &arrays, int axis = 0, Location here = Location::current());
/// Joins arrays of one shape along a new axis.
Array stack(const std::vector<Array> &arrays, int axis = 0, Location here = Location::current());

} // namespace fusec
