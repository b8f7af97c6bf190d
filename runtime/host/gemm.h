// The BLAS of the devices that run on the host.
#pragma once

#include "runtime/device/backend.h"

namespace fusec::rt {

/// A product that runs on at most `cores` threads. Its bits do not depend on their number.
std::shared_ptr<const LoadedProduct> loadHostProduct(const MatrixProduct &product, int cores);

} // namespace fusec::rt
