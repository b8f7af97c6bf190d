// Which guards are on, for the process and for each thread.
#include "fusec/guards.h"

#include <array>
#include <atomic>
#include <utility>

namespace fusec {
namespace {

constexpr size_t kGuards = static_cast<size_t>(Guard::ElementAccess) + 1;

std::array<std::atomic<bool>, kGuards> global;
thread_local std::array<std::optional<bool>, kGuards> scoped;

size_t indexOf(Guard guard) { return static_cast<size_t>(guard); }

} // namespace

void set_guard(Guard guard, bool on) { global[indexOf(guard)] = on; }

bool is_guarded(Guard guard) { return scoped[indexOf(guard)].value_or(global[indexOf(guard)]); }

GuardScope::GuardScope(Guard guard, bool on)
    : guard_(guard), outer_(std::exchange(scoped[indexOf(guard)], on)) {}

GuardScope::~GuardScope() { scoped[indexOf(guard_)] = outer_; }

} // namespace fusec
