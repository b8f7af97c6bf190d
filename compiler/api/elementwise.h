// The rules of assignment, for every way of writing to an array.
#pragma once

#include "compiler/api/storage.h"

namespace fusec::api {

void requireSameDevice(const Array &to, const Operand &value);
/// Fails if NumPy's "same_kind" rule forbids storing `result` in `to`.
void requireStorable(const Array &to, const Operand &result);
/// `value` with this shape, as an assignment broadcasts it.
ValuePtr fitTo(ValuePtr value, const Shape &shape);
/// `to = map(to, other)`, in its elements.
void update(fuse::MapKind map, const Array &to, const Operand &other);

} // namespace fusec::api
