// What stands behind a fusec::Device. A new kind of device implements this and nothing else.
#pragma once

#include "fusec/device.h"
#include "runtime/core/plan.h"
#include "runtime/core/target.h"

#include <atomic>
#include <memory>
#include <span>
#include <string>

namespace fusec::rt {

class Pool;

/// A launch with up to this many arguments takes nothing from the heap.
inline constexpr size_t kInlineSlots = 512;

enum class CopyKind : uint8_t { ToDevice, ToHost, OnDevice };

/// A kernel that is ready to launch. It lives as long as its backend.
struct LoadedKernel {
  std::string name;
  /// A CUfunction or a HostEntry.
  void *entry = nullptr;
};

/// The most that any launch of a kernel will ask for.
struct KernelNeeds {
  uint32_t sharedBytes = 0;
  uint32_t cluster = 1;
};

/// Where the Pointers of a MatrixProduct lead in one run.
struct ProductAddresses {
  const void *left = nullptr;
  const void *right = nullptr;
  const void *bias = nullptr;
  void *result = nullptr;
  void *workspace = nullptr;
};

/// A MatrixProduct that is ready to run. Several threads may run it at once.
class LoadedProduct {
public:
  virtual ~LoadedProduct() = default;
  virtual void run(const ProductAddresses &addresses, void *stream) const = 0;
};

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
  [[nodiscard]] virtual DeviceInfo info() const = 0;

  /// Memory aligned to kArenaAlignment, or null if there is none. Only the pool calls this.
  virtual void *allocate(int64_t bytes) = 0;
  /// No work may be using the memory.
  virtual void deallocate(void *data) noexcept = 0;
  /// Sees each block as the pool hands it out, new or reused.
  virtual void prepare(void * /*data*/, int64_t /*bytes*/) noexcept {}
  /// Unless it stays on the device, the copy is complete on return.
  virtual void copy(CopyKind kind, void *to, const void *from, int64_t bytes, void *stream) = 0;

  /// Kernels are kept, by key.
  virtual const LoadedKernel &load(const Kernel &kernel, KernelNeeds needs) = 0;
  /// `slots` holds the value of each of the launch's arguments.
  virtual void launch(const LoadedKernel &kernel, const Launch &launch,
                      std::span<const uint64_t> slots, void *stream) = 0;
  virtual std::shared_ptr<const LoadedProduct> loadProduct(const MatrixProduct &product) = 0;

  virtual std::shared_ptr<void> createStream() = 0;
  /// The one handle by which we know an application's stream. Throws if it cannot be used.
  virtual void *borrowStream(void *stream) = 0;
  virtual std::shared_ptr<void> recordEvent(void *stream) = 0;
  virtual void orderAfter(void *stream, void *event) = 0;
  /// Both events have happened.
  virtual double secondsBetween(void *startEvent, void *endEvent) = 0;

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
