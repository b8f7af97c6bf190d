// Checks on a plan. Each throws a usage error that says what is wrong.
#pragma once

#include "runtime/core/plan.h"

#include <optional>
#include <string>
#include <string_view>

namespace fusec::rt {

/// A run takes a slot for each parameter, and then one for the imaginary part of each complex
/// scalar.
size_t slotCount(const Plan &plan);

/// Every index, size and buffer is in range, and only what the plan says it writes is written.
void validatePlan(const Plan &plan);

/// The plan was compiled for this kind of device, and its launches are within the device's limits.
void checkRunsOn(const Plan &plan, std::string_view device, const Target &target);
bool runsOn(const Plan &plan, const Target &target);

/// Such as "(float32 (8, 4), a number)".
std::string formatTypes(std::span<const Parameter> parameters);

/// "sm_90" or the like, "cpu", "sim" or "reference".
std::string targetName(TargetKind kind, int arch);
/// 90 for "sm_90"; nothing for a name of any other form.
std::optional<int> parseArch(std::string_view name);

} // namespace fusec::rt
