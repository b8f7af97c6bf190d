// Entering the primary context, and reporting what fails in it.
#include "runtime/cuda/context.h"

#include "fusec/debug.h"
#include "runtime/core/errors.h"

namespace fusec::rt {

void refuseForkedChild() {
  if (isForkedChild())
    deviceError(
        "CUDA cannot be used in a process that was forked after it had started. Fork before "
        "the first use of the GPU, or start the child with exec (\"spawn\" in Python).");
}

Context::Scope::Scope(Context &context) : driver_(context.driver) {
  refuseForkedChild();
  CUcontext ours = context.handle();
  CUcontext current = nullptr;
  context.check(driver_.ctxGetCurrent(&current), "cuCtxGetCurrent");
  pushed_ = current && current != ours;
  if (pushed_)
    context.check(driver_.ctxPushCurrent(ours), "cuCtxPushCurrent");
  else if (!current)
    context.check(driver_.ctxSetCurrent(ours), "cuCtxSetCurrent");
}

Context::Scope::~Scope() {
  CUcontext popped = nullptr;
  if (pushed_)
    driver_.ctxPopCurrent(&popped);
}

Context::SetUpScope::SetUpScope(Context &context) : Scope(context), driver_(context.driver) {
  driver_.threadExchangeStreamCaptureMode(&mode_);
}

Context::SetUpScope::~SetUpScope() { driver_.threadExchangeStreamCaptureMode(&mode_); }

CUcontext Context::handle() {
  // Threads that race here get the same one.
  CUcontext context = handle_.load(std::memory_order_acquire);
  if (!context) {
    check(driver.devicePrimaryCtxRetain(&context, device_), "cuDevicePrimaryCtxRetain");
    identity_ = identify(context);
    handle_.store(context, std::memory_order_release);
  } else if (identify(context) != identity_.load(std::memory_order_relaxed)) {
    deviceError("{} has been reset, and its arrays and kernels are gone. They can still be "
                "destroyed, but fusec cannot use that GPU again in this process.",
                name_);
  }
  return context;
}

bool Context::isLost() noexcept {
  try {
    handle();
    return false;
  } catch (const std::exception &) {
    return true;
  }
}

uint64_t Context::identify(CUcontext context) const {
  if (!driver.ctxGetId)
    return 0;
  unsigned long long number = 0;
  const CUresult result = driver.ctxGetId(context, &number);
  if (result == CUDA_ERROR_CONTEXT_IS_DESTROYED)
    return UINT64_MAX;
  check(result, "cuCtxGetId");
  return number;
}

void Context::fail(CUresult result, const char *call, const LoadedKernel *kernel) const {
  std::string suspects;
  const size_t next = launches_;
  for (size_t age = 1; age <= recent_.size(); ++age)
    if (const LoadedKernel *launched = recent_[(next - age) % recent_.size()])
      suspects += (suspects.empty() ? "" : ", ") + launched->name;
  if (!suspects.empty())
    suspects = fmt::format(
        ". The cause may be an earlier kernel; the last launched, newest first, are {}.{}",
        suspects,
        is_debugging() ? "" : " FUSEC_DEBUG=1 waits after each launch, and so finds which.");
  deviceError("{}: {} failed{}: {}{}", name_, call, kernel ? " on kernel " + kernel->name : "",
              driver.describe(result), suspects);
}

} // namespace fusec::rt
