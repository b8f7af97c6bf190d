// Host devices use the heap for memory, and finish each piece of work as it is enqueued. So they
// have one stream, an event is a reading of the clock, and there is nothing to wait for.
#include "runtime/host/host_backend.h"

#include "runtime/core/errors.h"
#include "runtime/host/cpu.h"
#include "runtime/host/gemm.h"
#include "runtime/host/host_abi.h"
#include "runtime/host/sim.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <unordered_map>

namespace fusec::rt {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kHugePageBytes = 2 << 20;

std::atomic<HostLinker> hostLinker;

/// Shared by the host devices, since a kernel can be linked only once.
const LoadedKernel &link(const Kernel &kernel) {
  static std::mutex mutex;
  static auto &linked = *new std::unordered_map<std::string, LoadedKernel>;
  const std::scoped_lock lock(mutex);
  if (const auto found = linked.find(kernel.key); found != linked.end())
    return found->second;
  const HostLinker linker = hostLinker;
  if (!linker)
    usageError("cannot load kernel {}: kernels for the host are linked by the compiler library. "
               "Link with fusec::fusec, or compile the program for cuda.",
               kernel.name);
  LoadedKernel loaded{kernel.name, reinterpret_cast<void *>(linker(kernel))};
  return linked.emplace(kernel.key, std::move(loaded)).first->second;
}

class HostBackend final : public Backend {
public:
  HostBackend(std::string name, std::string model, const Target &target)
      : Backend(std::move(name), target), model_(std::move(model)) {}

  [[nodiscard]] DeviceInfo info() const override {
    return {.model = model_,
            .arch = isSim() ? "sm_" + std::to_string(target().arch) : "",
            .multiprocessors = cores(),
            .memory_bytes = memoryBytes_};
  }

  int64_t freeBytes() override { return sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE); }

  std::shared_ptr<void> allocatePinned(int64_t bytes) override {
    void *data = allocate(bytes);
    if (!data)
      deviceError("out of memory on the host: cannot allocate {} bytes", bytes);
    return {data, std::free};
  }

  void *allocate(int64_t bytes) override {
    const bool large = bytes >= kHugePageBytes;
    void *data = nullptr;
    // The kernel may promise more than it has, and then kill the process that touches it.
    if (bytes > memoryBytes_ ||
        posix_memalign(&data, large ? kHugePageBytes : kArenaAlignment, bytes) != 0)
      return nullptr;
    // A fault for each small page would cost more than the kernel that fills it.
    if (large)
      madvise(data, bytes, MADV_HUGEPAGE);
    return data;
  }
  void deallocate(void *data) noexcept override { std::free(data); }
  void prepare(void *data, int64_t bytes) noexcept override {
    if (isSim())
      std::memset(data, kPoison, bytes);
  }
  void copy(CopyKind /*kind*/, void *to, const void *from, int64_t bytes,
            void * /*stream*/) override {
    std::memmove(to, from, bytes);
  }

  std::vector<const LoadedKernel *> load(std::span<const std::shared_ptr<const Kernel>> kernels,
                                         std::span<const KernelNeeds> /*needs*/) override {
    std::vector<const LoadedKernel *> loaded;
    loaded.reserve(kernels.size());
    for (const auto &kernel : kernels)
      loaded.push_back(&link(*kernel));
    return loaded;
  }
  int residentBlocks(const LoadedKernel & /*kernel*/, int threads,
                     uint32_t /*sharedBytes*/) override {
    return roomForOwnKernels(target()).threadsPerMultiprocessor / threads;
  }
  void launch(const LoadedKernel &kernel, const Launch &launch, std::span<const uint64_t> slots,
              void * /*stream*/) override {
    const auto entry = reinterpret_cast<HostEntry>(kernel.entry);
    if (isSim())
      simulate(kernel.name, entry, launch, slots);
    else if (launch.own)
      runUnchecked(kernel.name, entry, launch, slots, threadsOf(cores()));
    else
      runOnCpu(entry, launch, slots, cores());
  }

  std::shared_ptr<const LoadedProduct> loadProduct(const MatrixProduct &product) override {
    return loadHostProduct(product, isSim() ? 1 : target().multiprocessors);
  }

  std::shared_ptr<void> createStream() override { return nullptr; }
  void *borrowStream(void *stream) override {
    usageError("Stream::borrow: {} runs on the host, and cannot use the CUDA stream {}. Pass null.",
               name(), stream);
  }
  std::shared_ptr<void> recordEvent(void * /*stream*/) override {
    return std::make_shared<Clock::time_point>(Clock::now());
  }
  void orderAfter(void * /*stream*/, void * /*event*/) override {}
  double secondsBetween(void *startEvent, void *endEvent) override {
    const auto timeOf = [](void *event) { return *static_cast<Clock::time_point *>(event); };
    return std::chrono::duration<double>(timeOf(endEvent) - timeOf(startEvent)).count();
  }

  void waitForEvent(void * /*event*/) override {}
  void waitForStream(void * /*stream*/) override {}
  void waitForAll() override {}

private:
  [[nodiscard]] bool isSim() const { return target().kind == TargetKind::Sim; }
  [[nodiscard]] int cores() const {
    return target().kind == TargetKind::Reference ? 1 : target().multiprocessors;
  }

  MappedFault mapFault() override { return {&fault_, reinterpret_cast<uint64_t>(&fault_)}; }

  Fault fault_;
  std::string model_;
  int64_t memoryBytes_ = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
};

} // namespace

void setHostLinker(HostLinker linker) { hostLinker = linker; }

std::span<Backend *const> hostBackends() {
  static Backend *const backends[] = {
      new HostBackend("cpu", "this machine's processor", cpuTarget()),
      new HostBackend("sim", "a simulated GPU", {.kind = TargetKind::Sim}),
      new HostBackend("sim-tiny", "a very small simulated GPU", tinySimTarget()),
      new HostBackend("reference", "the interpreter", {.kind = TargetKind::Reference})};
  return backends;
}

} // namespace fusec::rt
