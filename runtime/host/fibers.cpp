// Fibers on Boost.Context's bare switch. Its fiber class is no use here, as it unwinds a stack that
// is dropped.
#include "runtime/host/fibers.h"

#include "runtime/core/errors.h"
#include "runtime/host/host_abi.h"

#include <boost/context/detail/fcontext.hpp>
#include <sys/mman.h>
#include <unistd.h>

#include <mutex>

// A sanitizer keeps track of a frame until it returns. So it must not see the functions that never
// do, and stacks with other frames left on them are not used again.
#if __has_attribute(disable_sanitizer_instrumentation)
#define FUSEC_UNCHECKED __attribute__((disable_sanitizer_instrumentation))
#else
#define FUSEC_UNCHECKED __attribute__((no_sanitize_address))
#endif

namespace fusec::rt {
namespace {

namespace context = boost::context::detail;

constexpr size_t kMostStagger = size_t{32} * 1024;
/// With room for what a kernel calls, and a guard page. Only the pages that are touched take
/// memory.
constexpr size_t kStackBytes = kFiberFrameBytes + kMostStagger + size_t{64} * 1024;
/// A guard page splits a mapping, and a process may have only so many. All threads run the same
/// code, so an overflow shows on these.
constexpr size_t kGuardedStacks = 256;

/// Sets of stacks that no cluster is using. They are kept for good.
struct SpareStacks {
  std::mutex mutex;
  std::vector<std::vector<std::byte *>> sets;
};

SpareStacks &spareStacks() {
  static auto *const spare = new SpareStacks;
  return *spare;
}

std::byte *mapStack(bool guarded) {
  void *stack = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED)
    deviceError("out of memory on sim: cannot map a stack for a thread");
  madvise(stack, kStackBytes, MADV_NOHUGEPAGE);
  if (guarded)
    mprotect(stack, sysconf(_SC_PAGESIZE), PROT_NONE);
  return static_cast<std::byte *>(stack);
}

/// Tops that were all equally aligned would fight over a few sets of the processor's caches.
size_t usableBytes(size_t stackIndex) {
  constexpr size_t kStagger = size_t{7} * 64;
  return kStackBytes - stackIndex * kStagger % kMostStagger;
}

/// Each switch carries the place where the context that it leaves is to be kept.
struct Handover {
  context::fcontext_t *keep;
  Fibers *fibers;
};

Fibers *arrive(context::transfer_t from) {
  const auto *handover = static_cast<Handover *>(from.data);
  *handover->keep = from.fctx;
  return handover->fibers;
}

} // namespace

Fibers::Fibers(std::function<void()> body) : body_(std::move(body)) {
  SpareStacks &spare = spareStacks();
  const std::scoped_lock lock(spare.mutex);
  if (!spare.sets.empty()) {
    stacks_ = std::move(spare.sets.back());
    spare.sets.pop_back();
  }
}

Fibers::~Fibers() {
  if (ended_ != contexts_.size()) {
    for (std::byte *stack : stacks_)
      munmap(stack, kStackBytes);
    return;
  }
  SpareStacks &spare = spareStacks();
  const std::scoped_lock lock(spare.mutex);
  spare.sets.push_back(std::move(stacks_));
}

size_t Fibers::run(std::span<const int> order) {
  // All that can fail is done here, on the caller's stack.
  while (stacks_.size() < order.size())
    stacks_.push_back(mapStack(stacks_.size() < kGuardedStacks));
  contexts_.resize(order.size());
  ready_.reserve(order.size());
  stacksTaken_ = 0;
  ended_ = 0;
  unstarted_ = order;
  return resume();
}

size_t Fibers::resume() {
  switchAway(caller_);
  return ended_;
}

FUSEC_UNCHECKED void Fibers::work() {
  do {
    running_ = unstarted_.front();
    unstarted_ = unstarted_.subspan(1);
    body_();
    ++ended_;
  } while (ready_.empty() && !unstarted_.empty());
  Context dropped = nullptr;
  switchAway(dropped);
  __builtin_unreachable();
}

FUSEC_UNCHECKED void Fibers::switchAway(Context &self) {
  Context next = caller_;
  if (!ready_.empty()) {
    running_ = ready_.back();
    ready_.pop_back();
    next = contexts_[running_];
  } else if (!unstarted_.empty()) {
    const size_t bytes = usableBytes(stacksTaken_);
    next = context::make_fcontext(stacks_[stacksTaken_++] + bytes, bytes,
                                  [](context::transfer_t from)
                                      FUSEC_UNCHECKED { arrive(from)->work(); });
  }
  Handover handover{&self, this};
  arrive(context::jump_fcontext(next, &handover));
}

void Fibers::abandon() {
  ready_.clear();
  unstarted_ = {};
  suspend();
  __builtin_unreachable();
}

} // namespace fusec::rt
