// From the geometry that the user gave to the grid that is launched.
#pragma once

#include "fusec/launch.h"

#include <algorithm>

namespace fusec::api {

struct Grid {
  /// The threads that were asked for, along each axis of the geometry.
  Shape range;
  std::array<uint32_t, 3> groups{}, group{};

  [[nodiscard]] bool isEmpty() const { return std::ranges::count(range, 0) > 0; }
};

/// What a kernel asks of its groups.
struct GroupRules {
  /// Its launch bound, or 0.
  int maxThreads = 0;
  /// Whether a group may have no thread beyond the range.
  bool wholeGroups = false;
};

/// Fails the current call if no device could launch it.
Grid gridOf(const Geometry &geometry, GroupRules rules = {});

/// A group of at most `threads` for the range.
Extents groupFor(const Extents &range, int threads, bool mustDivide);

} // namespace fusec::api
