// The file format of a saved Program, which docs/runtime.md lays out.
#pragma once

#include "runtime/core/plan.h"

#include <string>
#include <string_view>

namespace fusec::rt {

/// Whether `bytes` start as a saved Program does.
bool looksLikeProgram(std::string_view bytes);

/// Throws a usage error if the plan has a HostCall.
std::string encodePlan(const Plan &plan);
/// Throws a usage error that names the cause, unless `bytes` hold a valid plan.
Plan decodePlan(std::string_view bytes);

} // namespace fusec::rt
