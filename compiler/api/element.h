// Arrays of one element, which host code makes and reads too often to compile a kernel for each.
#pragma once

#include "compiler/api/storage.h"

namespace fusec::api {

/// The one element of `x`. Nothing if `x` itself must be evaluated to know it.
std::optional<Scalar> peek(const Array &x);
/// A copy, enqueued now, of a shared array of one element.
Array copySharedElement(const Array &x);

} // namespace fusec::api
