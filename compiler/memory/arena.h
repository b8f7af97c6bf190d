// Hands out offsets in the one buffer that holds a program's temporaries.
#pragma once

#include "runtime/core/plan.h"

#include "llvm/Support/MathExtras.h"

#include <map>

namespace fusec::compiler {

class Arena {
public:
  /// Takes the smallest gap that fits, and otherwise grows.
  int64_t allocate(int64_t bytes) {
    bytes = padded(bytes);
    auto best = gaps.end();
    for (auto gap = gaps.begin(); gap != gaps.end(); ++gap)
      if (gap->second >= bytes && (best == gaps.end() || gap->second < best->second))
        best = gap;
    if (best == gaps.end()) {
      int64_t growth = bytes - gapAtEnd();
      release(total, growth);
      total += growth;
      best = std::prev(gaps.end());
    }
    auto [offset, size] = *best;
    gaps.erase(best);
    if (size > bytes)
      gaps[offset + bytes] = size - bytes;
    return offset;
  }

  void release(int64_t offset, int64_t bytes) {
    auto gap = gaps.emplace(offset, padded(bytes)).first;
    joinWithNext(gap);
    if (gap != gaps.begin())
      joinWithNext(std::prev(gap));
  }

  int64_t size() const { return total; }

private:
  using Gaps = std::map<int64_t, int64_t>;

  static int64_t padded(int64_t bytes) {
    return static_cast<int64_t>(llvm::alignTo(bytes, rt::kArenaAlignment));
  }

  int64_t gapAtEnd() const {
    bool reachesEnd = !gaps.empty() && gaps.rbegin()->first + gaps.rbegin()->second == total;
    return reachesEnd ? gaps.rbegin()->second : 0;
  }

  void joinWithNext(Gaps::iterator gap) {
    auto next = std::next(gap);
    if (next != gaps.end() && gap->first + gap->second == next->first) {
      gap->second += next->second;
      gaps.erase(next);
    }
  }

  /// The size of each free range, by its offset.
  Gaps gaps;
  int64_t total = 0;
};

} // namespace fusec::compiler
