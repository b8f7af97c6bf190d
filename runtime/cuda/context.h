// A card's primary context, which we share with the CUDA runtime and so with every other library in
// the process, and the errors of the calls that are made in it.
#pragma once

#include "runtime/core/log.h"
#include "runtime/cuda/driver.h"
#include "runtime/device/backend.h"

#include <array>
#include <atomic>
#include <shared_mutex>

namespace fusec::rt {

/// Throws a device error in a child whose parent had started CUDA.
void refuseForkedChild();

class Context {
public:
  Context(const Driver &driver, CUdevice device, std::string name)
      : driver(driver), device_(device), name_(std::move(name)) {}

  /// Makes the context current, and afterwards puts back the caller's. A thread that had none keeps
  /// ours, as it would after a call to the CUDA runtime, so its next call only compares.
  class Scope {
  public:
    explicit Scope(Context &context);
    ~Scope();
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;

  private:
    const Driver &driver_;
    bool pushed_ = false;
  };

  /// A Scope for calls that allocate, load, or wait for what is not being captured. They do no harm
  /// to a stream capture, but by default the driver refuses them during one.
  class SetUpScope : Scope {
  public:
    explicit SetUpScope(Context &context);
    ~SetUpScope();
    SetUpScope(const SetUpScope &) = delete;
    SetUpScope &operator=(const SetUpScope &) = delete;

  private:
    const Driver &driver_;
    CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  };

  /// Retained at first use, since a context takes time and memory, and never released. Throws if
  /// the device has been reset since: the addresses and handles that we hold may be another's by
  /// now.
  CUcontext handle();
  /// Whether `handle` would throw. No handle of ours may reach the driver then.
  [[nodiscard]] bool isLost() noexcept;

  void check(CUresult result, const char *call, const LoadedKernel *kernel = nullptr) const {
    if (result != CUDA_SUCCESS)
      fail(result, call, kernel);
  }
  /// A kernel's fault surfaces at some later call, whose error then names the last few launched.
  void noteLaunch(const LoadedKernel &kernel) {
    const size_t count = launches_.load(std::memory_order_relaxed);
    launches_.store(count + 1, std::memory_order_relaxed);
    recent_[count % recent_.size()].store(&kernel, std::memory_order_release);
  }

  /// For destructors, which may run after a fault, in a forked child, or once the driver has shut
  /// down at exit.
  template <class Function, class Handle>
  void destroy(Function function, Handle handle) noexcept {
    try {
      const SetUpScope scope(*this);
      check(function(handle), "releasing a resource");
    } catch (const std::exception &error) {
      logDebug("{}", error.what());
    }
  }

  template <class Function, class Object>
  std::shared_ptr<Object> own(Function destroyer, Object *handle) {
    return {handle, [this, destroyer](Object *owned) { destroy(destroyer, owned); }};
  }

  const Driver &driver;
  /// A wait for the whole context would break a capture. Waits share this, and our captures own it.
  std::shared_mutex waitsAndCaptures;

private:
  /// It differs after a reset, though the handle is the same. A driver before CUDA 12 gives 0.
  [[nodiscard]] uint64_t identify(CUcontext context) const;
  [[noreturn]] void fail(CUresult result, const char *call, const LoadedKernel *kernel) const;

  CUdevice device_;
  std::string name_;
  /// The second is set first.
  std::atomic<CUcontext> handle_;
  std::atomic<uint64_t> identity_;
  std::array<std::atomic<const LoadedKernel *>, 4> recent_;
  std::atomic<size_t> launches_;
};

} // namespace fusec::rt
