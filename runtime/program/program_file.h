// The file format of a saved Program, which docs/runtime.md lays out.
#pragma once

#include "runtime/core/plan.h"

#include <string>
#include <string_view>

namespace fusec::rt {

/// Whether `bytes` start as a saved Program does.
bool looksLikeProgram(std::string_view bytes);

using Plans = std::vector<std::shared_ptr<const Plan>>;

/// Throws a usage error if a plan has a HostCall.
std::string encodePlans(const Plans &plans);
/// Throws a usage error that names the cause, unless `bytes` hold one or more valid plans.
Plans decodePlans(std::string_view bytes);

} // namespace fusec::rt
