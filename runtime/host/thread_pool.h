// The threads on which `cpu` runs its blocks.
#pragma once

#include <cstdint>

namespace fusec::rt {

/// Work that is numbered from 0. Any thread may run any part of it.
class Task {
public:
  virtual void run(uint64_t begin, uint64_t end) const noexcept = 0;

protected:
  ~Task() = default;
};

/// Runs each number below `count` once, on at most `threads` threads of which the caller is one,
/// and returns when all are done. Each thread has kCpuStackBytes of stack or more.
void runInParallel(const Task &task, uint64_t count, int threads);

} // namespace fusec::rt
