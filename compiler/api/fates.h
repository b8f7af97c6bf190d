// Which values of a flush are stored, beside those that were asked for.
#pragma once

#include "compiler/api/storage.h"

namespace fusec::api {

/// Each points to a reference that outlives the flush's layout.
using Roots = Few<const ValuePtr *>;

/// What becomes of a value of the walk.
struct Fate {
  /// Whether a storage, or a pending value outside this flush, refers to it.
  bool held = false;
  bool stored = false;
  /// Whether anything can still reach it after the flush.
  bool survives = false;
};

inline bool isSharedWrite(const Value &value) {
  return !value.block && value.owner && value.owner->home();
}

/// One for each position of the walk. It needs graphMutex().
Few<Fate> decideFates(const Walk &walk, const Roots &roots, bool onRanks);

} // namespace fusec::api
