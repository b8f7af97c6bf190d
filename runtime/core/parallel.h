// Sharing a few long jobs among threads.
#pragma once

#include "fusec/settings.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

namespace fusec::rt {

/// Calls `job(i)` for each number below `count`, and then throws what the first to fail threw. The
/// threads end with this call, rather than wait in a pool, so that the process may fork.
template <class Job>
void inParallel(size_t count, const Job &job) {
  if (count == 0)
    return;
  std::vector<std::exception_ptr> failures(count);
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < count; i = next++) {
      try {
        job(i);
      } catch (...) {
        failures[i] = std::current_exception();
      }
    }
  };
  {
    const size_t most =
        settings().threads > 0 ? std::min<size_t>(settings().threads, count) : count;
    const size_t threads = std::clamp<size_t>(std::thread::hardware_concurrency(), 1, most);
    std::vector<std::jthread> others(threads - 1);
    for (std::jthread &other : others)
      other = std::jthread(work);
    work();
  }
  for (const std::exception_ptr &failure : failures)
    if (failure)
      std::rethrow_exception(failure);
}

} // namespace fusec::rt
