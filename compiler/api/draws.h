// What changes in a random generator, which the traces that draw from it share with it.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

namespace fusec::api {

class Draws {
public:
  struct Position {
    uint64_t seed = 0;
    uint64_t draw = 0;
  };

  void restart(uint64_t seed) {
    const std::lock_guard lock(mutex_);
    next_ = {seed};
  }

  /// The first of `count` draws that nobody else gets.
  Position take(uint64_t count) {
    const std::lock_guard lock(mutex_);
    return {next_.seed, std::exchange(next_.draw, next_.draw + count)};
  }

  /// Whether the generator is gone, so that a function that used it would now find another.
  std::atomic<bool> abandoned = false;
  /// The Tracer under which the generator was made with a seed, or 0. Each run of that trace
  /// repeats its draws.
  uint64_t seededIn = 0;

private:
  std::mutex mutex_;
  Position next_;
};

} // namespace fusec::api
