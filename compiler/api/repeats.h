// Recognising the repeated body of a host loop in the pending graph.
#pragma once

#include "compiler/api/storage.h"

namespace fusec::api {

/// A flush of a loop's turns has about this many ops, unless the body is large.
inline constexpr int kFlushedOps = 2048;

struct Repeats {
  /// Whether the work that is pending around the storage repeats.
  bool found = false;
  /// All that outlives the loop's oldest turns, oldest first. It is empty until there are enough of
  /// them. Each time that these are evaluated, the program is the same.
  std::vector<ValuePtr> state;
  /// Of a collective loop, whose state is only what the storage needs: the rest.
  std::vector<ValuePtr> hopes;
  /// How many more ops it takes for there to be enough.
  int lacking = 0;
};

/// It needs graphMutex(), and looks at the storages that this thread wrote.
Repeats findRepeats(const Storage &storage);

} // namespace fusec::api
