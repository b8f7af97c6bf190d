// The counts that mpi::traffic gives.
#pragma once

#include "fusec/sharding.h"

#include <functional>
#include <mutex>

namespace fusec::api {

/// Calls `use` with the counts, which no other thread has meanwhile.
inline void countTraffic(const std::function<void(mpi::Traffic &)> &use) {
  // Never destroyed, so that arrays can be evaluated at any point of the exit.
  static auto &mutex = *new std::mutex;
  static constinit mpi::Traffic counts;
  const std::lock_guard lock(mutex);
  use(counts);
}

} // namespace fusec::api
