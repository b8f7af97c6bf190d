// A pool that serves one task at a time. The caller offers seats, starts on the task itself, and
// withdraws the offer when no work is left. So it waits only for workers that came in time, never
// for one to wake, and a task is finished even if none comes.
#include "runtime/host/thread_pool.h"

#include "runtime/core/errors.h"
#include "runtime/core/log.h"
#include "runtime/host/host_abi.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <memory>

namespace fusec::rt {
namespace {

/// Long enough to bridge the gap between two launches from an interpreted language.
constexpr std::chrono::microseconds kSpinTime{200};
/// A thread takes its share in about this many pieces. More would balance the load better, and
/// cost more traffic on the counter.
constexpr uint64_t kPiecesPerThread = 16;
constexpr size_t kCacheLineBytes = 64;

using Word = std::atomic<uint32_t>;

// Unlike std::atomic's own wait, these can wake a given number, and keep no state across a fork.
void sleepWhile(Word &word, uint32_t value) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr, nullptr, 0);
}
void wake(Word &word, int threads) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, threads, nullptr, nullptr, 0);
}

using Clock = std::chrono::steady_clock;

/// Whether `done` came true before the deadline.
bool spinUntil(Clock::time_point deadline, const auto &done) {
  do {
    for (int round = 0; round < 64; ++round) {
      if (done())
        return true;
#ifdef __x86_64__
      __builtin_ia32_pause();
#endif
    }
    // On a crowded machine, the thread that we wait for may be waiting for this core.
    sched_yield();
  } while (Clock::now() < deadline);
  return false;
}

/// Starts a thread with room for a kernel, which takes no signals but those of its own faults.
bool startThread(pthread_t &thread, void *(*body)(void *), void *argument) {
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF})
    sigdelset(&blocked, signal);
  sigset_t before;
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  // The process's thread-local variables come out of this too.
  pthread_attr_setstacksize(&attributes, 8 * kCpuStackBytes);
  const bool started = pthread_create(&thread, &attributes, body, argument) == 0;
  pthread_attr_destroy(&attributes);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started;
}

/// False also on a stack that is not the thread's own, such as a fiber's, whose size is unknown.
bool hasRoomForKernel() {
  struct Stack {
    void *lowest = nullptr;
    size_t bytes = 0;
  };
  thread_local const Stack stack = [] {
    Stack found;
    if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getstack(&attributes, &found.lowest, &found.bytes);
      pthread_attr_destroy(&attributes);
    }
    return found;
  }();
  constexpr size_t kOwnFrameBytes = size_t{64} * 1024;
  const size_t room = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) -
                      reinterpret_cast<uintptr_t>(stack.lowest);
  return room >= kCpuStackBytes + kOwnFrameBytes && room <= stack.bytes;
}

/// Its workers are detached and it is never destroyed, so the exit has nothing to wait for.
class ThreadPool {
public:
  static ThreadPool &instance() {
    ThreadPool *pool = current.load(std::memory_order_acquire);
    if (pool)
      return *pool;
    // A child has none of its parent's workers.
    pthread_atfork(nullptr, nullptr, [] { current = nullptr; });
    auto fresh = std::make_unique<ThreadPool>();
    return current.compare_exchange_strong(pool, fresh.get()) ? *fresh.release() : *pool;
  }

  void run(const Task &task, uint64_t count, int threads) {
    const uint64_t piece = std::max<uint64_t>(count / (kPiecesPerThread * threads), 1);
    // While the pool serves another caller, this one gets on with its task alone.
    uint64_t begin = 0;
    for (; count - begin > piece; begin += piece) {
      if (!busy_.exchange(true, std::memory_order_acquire)) {
        job_ = {&task, count, piece};
        next_.store(begin, std::memory_order_relaxed);
        share(static_cast<int>(std::min<uint64_t>(threads, count - begin)) - 1);
        busy_.store(false, std::memory_order_release);
        return;
      }
      task.run(begin, begin + piece);
    }
    task.run(begin, count);
  }

private:
  struct Job {
    const Task *task = nullptr;
    uint64_t count = 0;
    uint64_t piece = 1;
  };

  /// `seats_` counts the free seats in units of this, and the taken ones below it.
  static constexpr uint32_t kFreeSeat = 1 << 16;

  void share(int helpers) {
    hire(helpers);
    helpers = std::min(helpers, workers_);
    seats_ = helpers * kFreeSeat;
    ++offers_;
    if (const int awake = workers_ - sleepers_; awake < helpers)
      wake(offers_, helpers - awake);

    drain();

    seats_ &= kFreeSeat - 1;
    if (spinUntil(Clock::now() + kSpinTime, [&] { return seats_ == 0; }))
      return;
    callerSleeps_ = true;
    for (uint32_t taken = seats_; taken != 0; taken = seats_)
      sleepWhile(seats_, taken);
    callerSleeps_ = false;
  }

  void hire(int wanted) {
    while (workers_ < std::min(wanted, mostWorkers_)) {
      pthread_t thread;
      if (!startThread(
              thread, [](void *self) -> void * { static_cast<ThreadPool *>(self)->work(); },
              this)) {
        logWarning("cpu: the system refuses another thread, so kernels run on {}", workers_ + 1);
        mostWorkers_ = workers_;
        return;
      }
      pthread_detach(thread);
      ++workers_;
    }
  }

  void drain() {
    const auto [task, count, piece] = job_;
    for (uint64_t begin = 0; (begin = next_.fetch_add(piece, std::memory_order_relaxed)) < count;)
      task->run(begin, std::min(begin + piece, count));
  }

  bool takeSeat() {
    for (uint32_t seats = seats_; seats >= kFreeSeat;)
      if (seats_.compare_exchange_weak(seats, seats - kFreeSeat + 1))
        return true;
    return false;
  }

  [[noreturn]] void work() {
    pthread_setname_np(pthread_self(), "fusec-cpu");
    // The thread that started this one may be pinned to a single core.
    if (cpu_set_t cores; sched_getaffinity(getpid(), sizeof cores, &cores) == 0)
      sched_setaffinity(0, sizeof cores, &cores);
    // Only a seat renews the deadline, so workers for which there is no use fall asleep.
    for (auto deadline = Clock::now() + kSpinTime;;) {
      const uint32_t seen = offers_;
      if (takeSeat()) {
        drain();
        if (--seats_ == 0 && callerSleeps_)
          wake(seats_, 1);
      } else if (Clock::now() < deadline) {
        spinUntil(deadline, [&] { return offers_ != seen; });
        continue;
      } else {
        ++sleepers_;
        sleepWhile(offers_, seen);
        --sleepers_;
      }
      deadline = Clock::now() + kSpinTime;
    }
  }

  static inline std::atomic<ThreadPool *> current;

  /// Held by the caller that is being served, which alone changes the next two and the job.
  alignas(kCacheLineBytes) std::atomic<bool> busy_;
  int workers_ = 0;
  int mostWorkers_ = kFreeSeat - 1;

  alignas(kCacheLineBytes) Word offers_;
  Word seats_;
  std::atomic<int> sleepers_;
  std::atomic<bool> callerSleeps_;
  /// A worker reads it only from a seat.
  Job job_;

  alignas(kCacheLineBytes) std::atomic<uint64_t> next_;
};

} // namespace

void runInParallel(const Task &task, uint64_t count, int threads) {
  auto body = [&] {
    if (count <= 1 || threads <= 1)
      task.run(0, count);
    else
      ThreadPool::instance().run(task, count, threads);
  };
  if (hasRoomForKernel())
    return body();
  const auto start = [](void *closure) -> void * {
    (*static_cast<decltype(body) *>(closure))();
    return nullptr;
  };
  pthread_t deputy;
  if (!startThread(deputy, start, &body))
    deviceError(
        "cpu: this thread's stack is too small for a kernel, and the system refuses another "
        "thread. Give it a stack of {} MiB or more.",
        2 * kCpuStackBytes >> 20);
  pthread_join(deputy, nullptr);
}

} // namespace fusec::rt
