// The `cuda` devices. Each function here starts CUDA.
#pragma once

#include "runtime/device/backend.h"

#include <memory>
#include <string>

namespace fusec::rt {

struct BlasLibrary;
struct Driver;

int cudaDeviceCount();
/// Why the count is zero.
const std::string &whyNoGpu();

/// Throws a device error if there is no such card.
Backend &cudaBackend(int ordinal);

/// A backend on any tables of functions, through which tests inject faults. Without `blas`, it
/// opens the machine's at first need.
std::unique_ptr<Backend> makeCudaBackend(const Driver &driver, int ordinal,
                                         const BlasLibrary *blas = nullptr);

} // namespace fusec::rt
