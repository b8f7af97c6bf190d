// Saying which file, or which array in it, a fault is in.
#pragma once

#include "runtime/core/errors.h"

namespace fusec::rt {

/// Runs `action`. An error of its becomes a usage error that begins with `place`.
template <class Action>
auto naming(std::string_view place, Action action) {
  try {
    return action();
  } catch (const Error &error) {
    usageError("{}: {}", place, error.what());
  }
}

template <class Action>
auto namingArray(std::string_view name, Action action) {
  return naming(fmt::format("array '{}'", name), action);
}

} // namespace fusec::rt
