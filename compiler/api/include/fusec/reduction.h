// Reductions, over all axes unless some are named. `all` is in index.h, since it is an index too.
#pragma once

#include "fusec/array.h"

namespace fusec {

/// Integers and bools are summed and multiplied in 64 bits.
Array sum(const Operand &x, const Axes &axes = {}, KeepDims keep = {});
Array prod(const Operand &x, const Axes &axes = {}, KeepDims keep = {});
Array any(const Operand &x, const Axes &axes = {}, KeepDims keep = {});
Array mean(const Operand &x, const Axes &axes = {}, KeepDims keep = {});
/// The divisor is the count less `correction`.
Array var(const Operand &x, const Axes &axes = {}, KeepDims keep = {}, double correction = 0);
Array std(const Operand &x, const Axes &axes = {}, KeepDims keep = {}, double correction = 0);

/// NaN wins in these four, and it is an error to reduce an axis of length 0.
Array min(const Operand &x, const Axes &axes = {}, KeepDims keep = {});
Array max(const Operand &x, const Axes &axes = {}, KeepDims keep = {});
/// The first position of the winner, counted in row-major order over `axes`.
Array argmin(const Operand &x, const Axes &axes = {}, KeepDims keep = {});
Array argmax(const Operand &x, const Axes &axes = {}, KeepDims keep = {});

/// `exp(x) / sum(exp(x), axis, keepdims)`, safe from overflow.
Array softmax(const Operand &x, int axis = -1);

} // namespace fusec
