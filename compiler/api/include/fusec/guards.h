// Guards, which make errors of things that are legal but are often slow by mistake.
#pragma once

#include <cstdint>
#include <optional>

namespace fusec {

enum class Guard : uint8_t {
  /// An operation converts an array of floats to wider ones: float32 meets float64, or int32.
  Widening,
  /// A subscript picks a single element, to read it or to write it.
  ElementAccess,
};

/// For all threads. At first every guard is off.
void set_guard(Guard guard, bool on = true);
/// As this thread's innermost GuardScope for it says; without one, as `set_guard` left it.
bool is_guarded(Guard guard);

/// Turns a guard on, or off, for this thread while it lives.
class GuardScope {
public:
  explicit GuardScope(Guard guard, bool on = true);
  ~GuardScope();
  GuardScope(const GuardScope &) = delete;
  GuardScope &operator=(const GuardScope &) = delete;

private:
  Guard guard_;
  std::optional<bool> outer_;
};

} // namespace fusec
