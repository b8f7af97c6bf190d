// Copying the elements of a view to the host, with no kernel.
#pragma once

#include "compiler/api/storage.h"

namespace fusec::api {

/// Evaluates the storage of `x`, and writes the elements that `layout` picks from it to `to`, in
/// row-major order.
void fetch(const Array &x, const Layout &layout, void *to);

/// The stream on which `block` can now be copied to the host with no long wait.
Stream readyToFetch(Block &block, Device device);

/// Element `index` of host memory.
Scalar elementAt(const void *elements, DType dtype, int64_t index);

} // namespace fusec::api
