// The streams that we make, and the ids of all that we have seen.
#include "runtime/cuda/streams.h"

#include <utility>

namespace fusec::rt {

std::shared_ptr<void> Streams::take() {
  const Context::Scope scope(context_);
  std::unique_lock lock(mutex_);
  if (spare_.empty()) {
    // With this much room, giving one back cannot throw.
    spare_.reserve(all_.size() + 1);
    CUstream made = nullptr;
    context_.check(context_.driver.streamCreate(&made, CU_STREAM_DEFAULT), "cuStreamCreate");
    all_.push_back(context_.own(context_.driver.streamDestroy, made));
    spare_.push_back(made);
  }
  void *taken = spare_.back();
  spare_.pop_back();
  lock.unlock();
  return {taken, [this](void *stream) {
            const std::scoped_lock guard(mutex_);
            spare_.push_back(stream);
          }};
}

bool Streams::hasChanged(void *stream) {
  if (!context_.driver.streamGetId)
    return false;
  const Context::SetUpScope scope(context_);
  unsigned long long id = 0;
  context_.check(context_.driver.streamGetId(static_cast<CUstream>(stream), &id), "cuStreamGetId");
  const std::scoped_lock lock(mutex_);
  return std::exchange(ids_.try_emplace(stream, id).first->second, id) != id;
}

} // namespace fusec::rt
