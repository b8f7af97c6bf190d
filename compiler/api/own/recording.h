// Tracing a portable kernel.
#pragma once

#include "compiler/pipeline/portable/traced_kernel.h"

namespace fusec::api {

/// Runs `body`, which declares the parameters and then calls the user's function.
compiler::TracedKernel recordKernel(std::string name, const std::function<void()> &body);

} // namespace fusec::api
