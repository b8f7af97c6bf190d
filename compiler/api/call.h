// The user's call that this thread is serving: its errors name it, and its nodes carry its line.
#pragma once

#include "dialects/fuse/checked.h"
#include "fusec/binding.h"
#include "fusec/evaluation.h"
#include "fusec/shape.h"

#include <fmt/core.h>

#include <functional>
#include <string_view>

namespace fusec::api {

using Cause = Misuse::Cause;

[[noreturn]] void throwUsage(Cause cause, fmt::string_view format, fmt::format_args arguments);

/// Every public function opens with one. The outermost counts, so that public functions can be
/// composed of each other.
class Call {
public:
  Call(std::string_view name, Location location);
  Call(std::string_view name, const Operand &operand) : Call(name, operand.location()) {}
  ~Call();
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;

  static SourceLine line();
  /// That as "file:line", if it is known.
  static std::string place(std::string_view otherwise = "");

  /// While it lives, the user's own code is running, and its calls count again.
  class Suspension {
  public:
    Suspension();
    ~Suspension();
    Suspension(const Suspension &) = delete;
    Suspension &operator=(const Suspension &) = delete;

  private:
    const Call *suspended_;
  };

private:
  friend void throwUsage(Cause cause, fmt::string_view format, fmt::format_args arguments);

  std::string_view name_;
  SourceLine line_;
};

/// Throws a usage error that begins "file:line: call: ".
template <class... Ts>
[[noreturn]] void fail(fmt::format_string<Ts...> format, Ts &&...arguments) {
  throwUsage(Cause::Value, format, fmt::make_format_args(arguments...));
}
template <class... Ts>
[[noreturn]] void fail(Cause cause, fmt::format_string<Ts...> format, Ts &&...arguments) {
  throwUsage(cause, format, fmt::make_format_args(arguments...));
}

template <class T>
T checked(const fuse::Checked<T> &outcome, Cause cause = Cause::Value) {
  if (!outcome)
    fail(cause, "{}", outcome.error());
  return *outcome;
}

/// Runs `action`, and gives a usage error from a lower layer the place and the name of the call.
void withPlace(const std::function<void()> &action);

/// Fails unless an array may have this shape.
void checkShape(const Shape &shape);
/// Fails if Guard::Widening forbids converting an array from one dtype to the other unasked.
void checkWidening(DType from, DType to);
/// Fails if Guard::ElementAccess forbids a subscript that gives `picked`.
void checkElementAccess(const Shape &source, const Shape &picked);
/// The axes that `axes` names, counted from the front, in the order given.
std::vector<int64_t> resolveAxes(const Axes &axes, size_t rank);

} // namespace fusec::api
