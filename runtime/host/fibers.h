// Runs the threads of one cluster of blocks as fibers on the calling thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace fusec::rt {

/// A thread runs until it suspends itself or ends. One that ends leaves its stack to the next that
/// has not started, so a kernel in which no thread waits runs on one stack with no switch at all.
///
/// Stacks are never unwound, because kernels have no unwind tables. So nothing may throw out of the
/// body, and no frame that is live at `abandon` may own anything.
class Fibers {
public:
  explicit Fibers(std::function<void()> body);
  ~Fibers();
  Fibers(const Fibers &) = delete;
  Fibers &operator=(const Fibers &) = delete;

  /// Starts the body for each thread in `order`, a permutation, and returns once none can run.
  /// The result is the number of threads that reached their end.
  size_t run(std::span<const int> order);
  /// Goes on with a `run` in which threads have since been woken.
  size_t resume();
  /// The last to be woken runs first.
  void wake(int thread) { ready_.push_back(thread); }

  // The rest are for the running thread.

  [[nodiscard]] int running() const { return running_; }
  /// Returns after this thread has been woken.
  void suspend() { switchAway(contexts_[running_]); }
  /// Ends `run` at once. The Fibers are then fit only to be destroyed.
  [[noreturn]] void abandon();

private:
  using Context = void *;

  [[noreturn]] void work();
  void switchAway(Context &self);

  std::function<void()> body_;
  std::vector<std::byte *> stacks_;
  size_t stacksTaken_ = 0;
  std::span<const int> unstarted_;
  std::vector<int> ready_;
  std::vector<Context> contexts_;
  Context caller_ = nullptr;
  int running_ = 0;
  size_t ended_ = 0;
};

} // namespace fusec::rt
