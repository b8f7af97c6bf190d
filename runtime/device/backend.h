// What stands behind a fusec::Device. A new kind of device implements this and nothing else.
#pragma once

#include "fusec/device.h"
#include "runtime/core/plan.h"
#include "runtime/core/target.h"

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>

namespace fusec::rt {

class Pool;
struct Frame;

/// A launch with up to this many arguments takes nothing from the heap.
inline constexpr size_t kInlineSlots = 512;

/// The last two have pinned memory on the host's side.
enum class CopyKind : uint8_t { ToDevice, ToHost, OnDevice, ToDeviceLater, ToHostLater };

/// A kernel that is ready to launch. It lives as long as its backend.
struct LoadedKernel {
  std::string name;
  /// A CUfunction or a HostEntry.
  void *entry = nullptr;
};

/// What is known of a kernel once it is assembled. On the host, it takes no registers.
struct KernelFacts {
  int registers = 0;
  int maxThreads = Target().maxBlockThreads;
  /// Beside what a launch asks for.
  int staticSharedBytes = 0;
};

/// The most that any launch of a kernel will ask for.
struct KernelNeeds {
  uint32_t sharedBytes = 0;
  uint32_t cluster = 1;
  /// It may have static shared memory too.
  bool own = false;
};

/// Where the Pointers of a MatrixProduct lead in one run.
struct ProductAddresses {
  const void *left = nullptr;
  const void *right = nullptr;
  const void *bias = nullptr;
  void *result = nullptr;
  void *workspace = nullptr;

  bool operator==(const ProductAddresses &) const = default;
};

/// A MatrixProduct that is ready to run. Several threads may run it at once.
class LoadedProduct {
public:
  virtual ~LoadedProduct() = default;
  virtual void run(const ProductAddresses &addresses, void *stream) const = 0;
};

/// What the steps of a plan call.
struct LoadedSteps {
  /// One for each of the plan's.
  std::vector<const LoadedKernel *> kernels;
  std::unordered_map<const MatrixProduct *, std::shared_ptr<const LoadedProduct>> products;
};

/// Consecutive steps that a device can start with one call. Several threads may run it at once.
class Replay {
public:
  virtual ~Replay() = default;
  /// Returns how many steps it enqueued: all, or none if the caller is to take them one by one.
  virtual size_t run(Frame &frame, void *stream) = 0;
};

/// By their first steps.
using Replays = std::unordered_map<const Step *, std::unique_ptr<Replay>>;

/// Stands for a graph that the application captured from a stream, and expires when no launch of
/// that graph is left or can be made.
using Capture = std::weak_ptr<const void>;

/// A device's Fault, as the host and as its kernels address it.
struct MappedFault {
  Fault *onHost = nullptr;
  uint64_t onDevice = 0;
};

/// Every function is thread-safe. Streams and events are opaque handles, and the null stream is
/// the default one. The backends behind Devices are never destroyed, so that an array in a static
/// variable can be freed at any point of the exit.
class Backend {
public:
  Backend(std::string name, const Target &target);
  virtual ~Backend();

  [[nodiscard]] const std::string &name() const { return name_; }
  [[nodiscard]] const Target &target() const { return target_; }
  [[nodiscard]] Pool &pool() const { return *pool_; }
  /// Whether the host can read and write the device's memory directly.
  [[nodiscard]] bool isHost() const { return target_.kind != TargetKind::Cuda; }
  /// Without what follows from the target.
  [[nodiscard]] virtual DeviceInfo info() const = 0;
  virtual int64_t freeBytes() = 0;

  /// Memory aligned to kArenaAlignment, or null if there is none. Only the pool calls this.
  virtual void *allocate(int64_t bytes) = 0;
  /// No work may be using the memory.
  virtual void deallocate(void *data) noexcept = 0;
  /// Sees each block as the pool hands it out, new or reused.
  virtual void prepare(void * /*data*/, int64_t /*bytes*/) noexcept {}
  /// Host memory that a copy can use while the host goes on.
  virtual std::shared_ptr<void> allocatePinned(int64_t bytes) = 0;
  /// ToDevice and ToHost are complete on return.
  virtual void copy(CopyKind kind, void *to, const void *from, int64_t bytes, void *stream) = 0;

  /// Says that kernels are being compiled for it, so that it may get ready to load them meanwhile.
  virtual void expectKernels() {}
  /// Kernels are kept, by key. There are `needs` for each.
  virtual std::vector<const LoadedKernel *>
  load(std::span<const std::shared_ptr<const Kernel>> kernels,
       std::span<const KernelNeeds> needs) = 0;
  virtual KernelFacts inspect(const LoadedKernel & /*kernel*/) { return {}; }
  /// How many blocks of this size one multiprocessor holds at once.
  virtual int residentBlocks(const LoadedKernel &kernel, int threads, uint32_t sharedBytes) = 0;
  /// `slots` holds the value of each of the launch's arguments.
  virtual void launch(const LoadedKernel &kernel, const Launch &launch,
                      std::span<const uint64_t> slots, void *stream) = 0;
  virtual std::shared_ptr<const LoadedProduct> loadProduct(const MatrixProduct &product) = 0;
  /// The arguments outlive the result.
  virtual Replays replaysOf(std::span<const Step> /*steps*/, const LoadedSteps & /*loaded*/) {
    return {};
  }

  /// For calls of another library that take the device's memory.
  virtual void inContext(const std::function<void()> &calls) { calls(); }

  virtual std::shared_ptr<void> createStream() = 0;
  /// The one handle by which we know an application's stream. Throws if it cannot be used.
  virtual void *borrowStream(void *stream) = 0;
  virtual std::shared_ptr<void> recordEvent(void *stream) = 0;
  virtual void orderAfter(void *stream, void *event) = 0;
  /// Both events have happened.
  virtual double secondsBetween(void *startEvent, void *endEvent) = 0;

  /// Whether the application is capturing the stream's work into a graph. Nothing may wait then.
  virtual bool isCapturing(void * /*stream*/) { return false; }
  /// The same of this thread's current stream.
  bool isCapturingHere();
  /// That of a stream which is capturing.
  virtual Capture captureOf(void * /*stream*/) { return {}; }

  virtual bool isIdle(void * /*stream*/) { return true; }
  virtual void waitForEvent(void *event) = 0;
  virtual void waitForStream(void *stream) = 0;
  virtual void waitForAll() = 0;

  /// Made at first need.
  MappedFault fault();
  /// If a step has raised the Fault, clears it and throws a usage error. This follows each wait
  /// that the application asks for. The runtime's own waits leave the Fault be, since they come in
  /// the middle of a program or in a destructor.
  void reportFault();
  /// Clears the Fault, and gives what it held if it was raised.
  std::optional<Fault> takeFault();

private:
  /// Memory that is never freed.
  virtual MappedFault mapFault() = 0;

  std::string name_;
  Target target_;
  std::unique_ptr<Pool> pool_;
  /// The second is set first.
  std::atomic<Fault *> faultOnHost_;
  uint64_t faultOnDevice_ = 0;
};

inline const Target &targetOf(Device device) { return device.backend().target(); }

} // namespace fusec::rt
