// Values that compute positions, and values that move elements by them.
#pragma once

#include "compiler/api/storage.h"

namespace fusec::api {

/// A Map of operands that are already cast, with the shape that they broadcast to.
ValuePtr mapOf(fuse::MapKind kind, std::vector<ValuePtr> operands);
/// A constant with the dtype of `model`.
ValuePtr constantLike(const ValuePtr &model, Scalar number);

using fuse::counterFor;
/// 0, 1, 2, ...
ValuePtr countingTo(int64_t count, DType dtype = DType::Int64);
/// The sums of a vector up to and including each element.
ValuePtr runningTotal(ValuePtr vector);
/// The elements in row-major order along `axis` of an array whose other axes have length 1.
ValuePtr laidAlong(ValuePtr value, int axis, size_t rank);

/// Counts a negative axis from the end.
int resolveAxis(int axis, int rank);
/// `x` and that axis of it; or with no axis, a vector of its elements and 0.
std::pair<Array, int> axisOrFlattened(const Operand &x, std::optional<int> axis);

/// The elements of `x`. Fails unless they are integers.
ValuePtr readIndices(const Array &x);
/// These two fail on shapes that do not fit. `axis` is not negative, and `mask` may be null.
ValuePtr gatherAlong(ValuePtr source, ValuePtr indices, int axis);
ValuePtr scatterAlong(fuse::ScatterKind kind, ValuePtr destination, ValuePtr indices,
                      ValuePtr values, int axis, ValuePtr mask = nullptr);

/// `value`, through a gather whose index is out of range unless the bool `holds` is true.
ValuePtr faultUnless(ValuePtr holds, ValuePtr value);
/// `result`, which is valid only where the bool `holds` is true. This waits to see, and fails with
/// `complaint`. A trace cannot wait, and uses `faultUnless`.
Array provided(const Array &holds, const Array &result, std::string_view complaint);

} // namespace fusec::api
