// The outcome of a rule: a value, or a message. Rules run inside MLIR, where nothing may throw.
#pragma once

#include <optional>
#include <string>
#include <utility>

namespace fusec::fuse {

/// What is wrong, with the values. The caller puts the place and the op's name before it.
struct Fault {
  std::string message;
};

template <class T>
class [[nodiscard]] Checked {
public:
  Checked(T value) : held(std::move(value)) {}
  Checked(Fault fault) : reason(std::move(fault)) {}

  explicit operator bool() const { return !reason; }
  const T &operator*() const { return held; }
  const T *operator->() const { return &held; }

  /// Only where there is no value.
  Fault fault() const { return reason.value_or(Fault{}); }
  std::string error() const { return fault().message; }

private:
  T held{};
  std::optional<Fault> reason;
};

} // namespace fusec::fuse
