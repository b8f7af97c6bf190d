// One card, used through its primary context, which it shares with the CUDA runtime and so with
// every other library in the process.
#include "runtime/cuda/cuda_backend.h"

#include "runtime/core/errors.h"
#include "runtime/core/log.h"
#include "runtime/cuda/assembler.h"
#include "runtime/cuda/blas_product.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/tensor_map_encoder.h"

#include <boost/container/small_vector.hpp>

#include <atomic>
#include <map>
#include <mutex>
#include <unordered_map>

namespace fusec::rt {
namespace {

/// A kernel has to ask for more shared memory than this.
constexpr uint32_t kDefaultSharedBytes = 48 * 1024;
/// The share of the memory's nominal bandwidth that a copy reaches.
constexpr double kAttainableBandwidth = 0.9;

CUdeviceptr onDevice(const void *address) { return reinterpret_cast<CUdeviceptr>(address); }
CUstream asStream(void *stream) { return static_cast<CUstream>(stream); }
CUevent asEvent(void *event) { return static_cast<CUevent>(event); }

void refuseForkedChild() {
  if (isForkedChild())
    deviceError(
        "CUDA cannot be used in a process that was forked after it had started. Fork before "
        "the first use of the GPU, or start the child with exec (\"spawn\" in Python).");
}

struct Card {
  CUdevice device = 0;
  Target target;
  DeviceInfo info;
};

Card describeCard(const Driver &driver, int ordinal) {
  const auto check = [&](CUresult result, const char *call) {
    if (result != CUDA_SUCCESS)
      deviceError("cuda:{}: {} failed: {}", ordinal, call, driver.describe(result));
  };
  Card card;
  check(driver.deviceGet(&card.device, ordinal), "cuDeviceGet");
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    check(driver.deviceGetAttribute(&value, which, card.device), "cuDeviceGetAttribute");
    return value;
  };
  const auto attributeOrZero = [&](CUdevice_attribute which) {
    int value = 0;
    driver.deviceGetAttribute(&value, which, card.device);
    return value;
  };
  // Some cards do not tell their clocks, and keep the rates of their architecture.
  const auto hertz = [&](CUdevice_attribute which) { return 1e3 * attributeOrZero(which); };

  Target &target = card.target;
  target = targetForArch(10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                         attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  target.multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  target.threadsPerMultiprocessor = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  target.maxBlockThreads = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  target.sharedBytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  target.sharedBytesPerMultiprocessor =
      attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  if (!driver.launchKernelEx || !attributeOrZero(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH))
    target.maxClusterBlocks = 1;
  if (!driver.tensorMapEncodeTiled)
    target.copiesTiles = false;
  target.cacheBytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  // Memory transfers on both edges of its clock.
  const double busBytes = attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8.0;
  if (const double nominal = 2 * hertz(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) * busBytes;
      nominal > 0)
    target.bytesPerSecond = kAttainableBandwidth * nominal;
  const int floatLanes = target.arch >= 86 ? 128 : 64;
  if (const double clock = hertz(CU_DEVICE_ATTRIBUTE_CLOCK_RATE); clock > 0)
    target.instructionsPerSecond = clock * floatLanes * target.multiprocessors;
  target.hasBlas = [] { return systemBlas().failure.empty(); };

  char model[256] = "";
  check(driver.deviceGetName(model, sizeof model - 1, card.device), "cuDeviceGetName");
  size_t memory = 0;
  check(driver.deviceTotalMem(&memory, card.device), "cuDeviceTotalMem");
  card.info = {.model = model,
               .arch = "sm_" + std::to_string(target.arch),
               .multiprocessors = target.multiprocessors,
               .memory_bytes = static_cast<int64_t>(memory),
               .driver = driver.version()};
  return card;
}

class CudaBackend final : public Backend {
public:
  CudaBackend(const Driver &driver, int ordinal, const Card &card, const BlasLibrary *blas)
      : Backend("cuda:" + std::to_string(ordinal), card.target), driver_(driver), blas_(blas),
        device_(card.device), info_(card.info) {}

  [[nodiscard]] DeviceInfo info() const override { return info_; }

  void *allocate(int64_t bytes) override {
    const ContextScope scope(*this);
    CUdeviceptr data = 0;
    const CUresult result = driver_.memAlloc(&data, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
      return nullptr;
    check(result, "cuMemAlloc");
    return reinterpret_cast<void *>(data);
  }

  void deallocate(void *data) noexcept override { destroy(driver_.memFree, onDevice(data)); }

  void copy(CopyKind kind, void *to, const void *from, int64_t bytes, void *stream) override {
    const ContextScope scope(*this);
    if (kind == CopyKind::OnDevice)
      return check(driver_.memcpyDtoDAsync(onDevice(to), onDevice(from), bytes, asStream(stream)),
                   "cuMemcpyDtoDAsync");
    if (kind == CopyKind::ToDevice)
      check(driver_.memcpyHtoDAsync(onDevice(to), from, bytes, asStream(stream)),
            "cuMemcpyHtoDAsync");
    else
      check(driver_.memcpyDtoHAsync(to, onDevice(from), bytes, asStream(stream)),
            "cuMemcpyDtoHAsync");
    // If the host's memory is pinned, the copy is still under way.
    waitForStream(stream);
  }

  const LoadedKernel &load(const Kernel &kernel, KernelNeeds needs) override {
    const ContextScope scope(*this);
    std::unique_lock lock(mutex_);
    auto found = kernels_.find(kernel.key);
    if (found == kernels_.end()) {
      // Other threads go on meanwhile. If one loads the same kernel, the first to finish is kept.
      lock.unlock();
      LoadedKernel loaded{kernel.name, loadFunction(driver_, kernel, target().arch)};
      lock.lock();
      found = kernels_.emplace(kernel.key, std::move(loaded)).first;
    }
    const LoadedKernel &loaded = found->second;
    const auto set = [&](CUfunction_attribute which, int value) {
      check(driver_.funcSetAttribute(static_cast<CUfunction>(loaded.entry), which, value),
            "cuFuncSetAttribute", &loaded);
    };
    // Asking for the card's limit serves every plan that shares the kernel.
    if (needs.sharedBytes > kDefaultSharedBytes)
      set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, target().sharedBytes);
    if (needs.cluster > kPortableClusterBlocks)
      set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    return loaded;
  }

  void launch(const LoadedKernel &kernel, const Launch &launch, std::span<const uint64_t> slots,
              void *stream) override {
    boost::container::small_vector<void *, kInlineSlots> parameters;
    for (const uint64_t &slot : slots)
      parameters.push_back(const_cast<uint64_t *>(&slot));
    const ContextScope scope(*this);
    TensorMapEncoder encoder(driver_);
    for (size_t slot = 0; slot < launch.arguments.size(); ++slot)
      if (const auto *map = std::get_if<TensorMap>(&launch.arguments[slot]))
        check(encoder.encode(*map, slots[slot], parameters[slot]), "cuTensorMapEncodeTiled",
              &kernel);
    if (launch.cluster > 1)
      launchClusters(kernel, launch, parameters.data(), stream);
    else
      check(driver_.launchKernel(static_cast<CUfunction>(kernel.entry), launch.grid[0],
                                 launch.grid[1], launch.grid[2], launch.block[0], launch.block[1],
                                 launch.block[2], launch.sharedBytes, asStream(stream),
                                 parameters.data(), nullptr),
            "cuLaunchKernel", &kernel);
    recent_[launches_++ % recent_.size()].store(&kernel, std::memory_order_release);
  }

  std::shared_ptr<const LoadedProduct> loadProduct(const MatrixProduct &product) override {
    const ContextScope scope(*this);
    const BlasLibrary &blas = blas_ ? *blas_ : systemBlas();
    const std::scoped_lock lock(mutex_);
    return std::make_shared<Product>(*this, blas, product);
  }

  std::shared_ptr<void> createStream() override {
    const ContextScope scope(*this);
    CUstream stream = nullptr;
    check(driver_.streamCreate(&stream, CU_STREAM_DEFAULT), "cuStreamCreate");
    return {stream, [this](CUstream owned) { destroy(driver_.streamDestroy, owned); }};
  }

  void *borrowStream(void *stream) override {
    // The pool tells streams apart by their handles.
    if (stream == CU_STREAM_PER_THREAD)
      usageError("Stream::borrow: the per-thread default stream is a different stream on each "
                 "thread. Create a stream, and pass that.");
    return stream == CU_STREAM_LEGACY ? nullptr : stream;
  }

  std::shared_ptr<void> recordEvent(void *stream) override {
    const ContextScope scope(*this);
    CUevent event = nullptr;
    check(driver_.eventCreate(&event, CU_EVENT_DEFAULT), "cuEventCreate");
    std::shared_ptr<void> owner(event,
                                [this](CUevent owned) { destroy(driver_.eventDestroy, owned); });
    check(driver_.eventRecord(event, asStream(stream)), "cuEventRecord");
    return owner;
  }

  void orderAfter(void *stream, void *event) override {
    const ContextScope scope(*this);
    check(driver_.streamWaitEvent(asStream(stream), asEvent(event), 0), "cuStreamWaitEvent");
  }

  double secondsBetween(void *startEvent, void *endEvent) override {
    const ContextScope scope(*this);
    float milliseconds = 0;
    check(driver_.eventElapsedTime(&milliseconds, asEvent(startEvent), asEvent(endEvent)),
          "cuEventElapsedTime");
    return milliseconds / 1e3;
  }

  void waitForEvent(void *event) override {
    const ContextScope scope(*this);
    check(driver_.eventSynchronize(asEvent(event)), "cuEventSynchronize");
  }

  bool isIdle(void *stream) override {
    const ContextScope scope(*this);
    return driver_.streamQuery(asStream(stream)) != CUDA_ERROR_NOT_READY;
  }

  void waitForStream(void *stream) override {
    const ContextScope scope(*this);
    check(driver_.streamSynchronize(asStream(stream)), "cuStreamSynchronize");
  }

  void waitForAll() override {
    const ContextScope scope(*this);
    check(driver_.ctxSynchronize(), "cuCtxSynchronize");
  }

private:
  /// Makes our context current, and afterwards puts back the caller's. A thread that had none keeps
  /// ours, as it would after a call to the CUDA runtime, so its next call only compares.
  class ContextScope {
  public:
    explicit ContextScope(CudaBackend &backend) : driver_(backend.driver_) {
      refuseForkedChild();
      CUcontext ours = backend.context();
      CUcontext current = nullptr;
      backend.check(driver_.ctxGetCurrent(&current), "cuCtxGetCurrent");
      pushed_ = current && current != ours;
      if (pushed_)
        backend.check(driver_.ctxPushCurrent(ours), "cuCtxPushCurrent");
      else if (!current)
        backend.check(driver_.ctxSetCurrent(ours), "cuCtxSetCurrent");
    }
    ~ContextScope() {
      CUcontext popped = nullptr;
      if (pushed_)
        driver_.ctxPopCurrent(&popped);
    }
    ContextScope(const ContextScope &) = delete;
    ContextScope &operator=(const ContextScope &) = delete;

  private:
    const Driver &driver_;
    bool pushed_ = false;
  };

  class Product final : public LoadedProduct {
  public:
    Product(CudaBackend &backend, const BlasLibrary &blas, const MatrixProduct &product)
        : backend_(backend), product_(blas, backend.blasContext_, product, backend.name()) {}

    void run(const ProductAddresses &addresses, void *stream) const override {
      const ContextScope scope(backend_);
      product_.run(addresses, stream);
    }

  private:
    CudaBackend &backend_;
    BlasProduct product_;
  };

  void launchClusters(const LoadedKernel &kernel, const Launch &launch, void **parameters,
                      void *stream) {
    CUlaunchAttribute cluster{};
    cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    cluster.value.clusterDim = {launch.cluster, 1, 1};
    const CUlaunchConfig config{.gridDimX = launch.grid[0],
                                .gridDimY = launch.grid[1],
                                .gridDimZ = launch.grid[2],
                                .blockDimX = launch.block[0],
                                .blockDimY = launch.block[1],
                                .blockDimZ = launch.block[2],
                                .sharedMemBytes = launch.sharedBytes,
                                .hStream = asStream(stream),
                                .attrs = &cluster,
                                .numAttrs = 1};
    check(
        driver_.launchKernelEx(&config, static_cast<CUfunction>(kernel.entry), parameters, nullptr),
        "cuLaunchKernelEx", &kernel);
  }

  /// The record is in the host's memory, so that looking at it after a wait costs no call.
  MappedFault mapFault() override {
    const ContextScope scope(*this);
    void *record = nullptr;
    check(driver_.memHostAlloc(&record, sizeof(Fault), CU_MEMHOSTALLOC_DEVICEMAP),
          "cuMemHostAlloc");
    CUdeviceptr mapped = 0;
    check(driver_.memHostGetDevicePointer(&mapped, record, 0), "cuMemHostGetDevicePointer");
    return {static_cast<Fault *>(record), mapped};
  }

  /// Retained at first use, since a context takes time and memory, and never released. Threads that
  /// race here get the same one.
  CUcontext context() {
    CUcontext context = context_.load(std::memory_order_acquire);
    if (!context) {
      check(driver_.devicePrimaryCtxRetain(&context, device_), "cuDevicePrimaryCtxRetain");
      context_.store(context, std::memory_order_release);
    }
    return context;
  }

  /// For destructors, which may run after a fault, in a forked child, or once the driver has shut
  /// down at exit.
  template <class Function, class Handle>
  void destroy(Function function, Handle handle) noexcept {
    try {
      const ContextScope scope(*this);
      check(function(handle), "releasing a resource");
    } catch (const std::exception &error) {
      logDebug("{}", error.what());
    }
  }

  void check(CUresult result, const char *call, const LoadedKernel *kernel = nullptr) const {
    if (result != CUDA_SUCCESS)
      deviceError("{}: {} failed{}: {}{}", name(), call, kernel ? " on kernel " + kernel->name : "",
                  driver_.describe(result), suspects());
  }

  /// A kernel's fault surfaces at some later call.
  [[nodiscard]] std::string suspects() const {
    std::string names;
    const size_t next = launches_;
    for (size_t age = 1; age <= recent_.size(); ++age)
      if (const LoadedKernel *kernel = recent_[(next - age) % recent_.size()])
        names += (names.empty() ? "" : ", ") + kernel->name;
    if (names.empty())
      return names;
    return ". The cause may be an earlier kernel; the last launched, newest first, are " + names +
           ". FUSEC_DEBUG=1 waits after each launch, and so finds which.";
  }

  const Driver &driver_;
  const BlasLibrary *blas_;
  CUdevice device_;
  DeviceInfo info_;
  std::atomic<CUcontext> context_;
  std::mutex mutex_;
  /// Made for the first product, and never destroyed.
  lt::Context *blasContext_ = nullptr;
  std::unordered_map<std::string, LoadedKernel> kernels_;
  std::array<std::atomic<const LoadedKernel *>, 4> recent_;
  std::atomic<size_t> launches_;
};

} // namespace

int cudaDeviceCount() { return systemDriver().deviceCount; }

const std::string &whyNoGpu() { return systemDriver().failure; }

std::unique_ptr<Backend> makeCudaBackend(const Driver &driver, int ordinal,
                                         const BlasLibrary *blas) {
  return std::make_unique<CudaBackend>(driver, ordinal, describeCard(driver, ordinal), blas);
}

Backend &cudaBackend(int ordinal) {
  refuseForkedChild();
  const SystemDriver &system = systemDriver();
  if (system.deviceCount == 0)
    deviceError("there is no GPU: {}. The devices cpu, sim and reference need none.",
                system.failure);
  if (ordinal >= system.deviceCount)
    deviceError("there is no cuda:{}: the last GPU of this machine is cuda:{}", ordinal,
                system.deviceCount - 1);
  static std::mutex mutex;
  static auto &backends = *new std::map<int, std::unique_ptr<Backend>>;
  const std::scoped_lock lock(mutex);
  std::unique_ptr<Backend> &backend = backends[ordinal];
  if (!backend)
    backend = makeCudaBackend(system.functions, ordinal);
  return *backend;
}

} // namespace fusec::rt
