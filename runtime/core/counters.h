// The counters behind fusec::stats().
#pragma once

#include <atomic>
#include <cstdint>

namespace fusec::rt {

struct Counters {
  std::atomic<int64_t> kernelsCompiled;
  std::atomic<int64_t> diskHits;
  std::atomic<int64_t> launches;
  std::atomic<int64_t> replays;
  std::atomic<int64_t> fallbacks;
};

Counters &counters();

} // namespace fusec::rt
