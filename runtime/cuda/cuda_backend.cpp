// One card as a Backend.
#include "runtime/cuda/cuda_backend.h"

#include "runtime/core/errors.h"
#include "runtime/cuda/assembler.h"
#include "runtime/cuda/blas_product.h"
#include "runtime/cuda/captures.h"
#include "runtime/cuda/card.h"
#include "runtime/cuda/graph_nodes.h"
#include "runtime/cuda/kernel_parameters.h"
#include "runtime/cuda/replay.h"
#include "runtime/cuda/streams.h"

#include <map>
#include <mutex>

namespace fusec::rt {
namespace {

constexpr std::string_view kWait = "a wait for the device";

CUdeviceptr onDevice(const void *address) { return reinterpret_cast<CUdeviceptr>(address); }
CUstream asStream(void *stream) { return static_cast<CUstream>(stream); }
CUevent asEvent(void *event) { return static_cast<CUevent>(event); }

class CudaBackend final : public Backend {
public:
  CudaBackend(const Driver &driver, int ordinal, const Card &card, const BlasLibrary *blas)
      : Backend("cuda:" + std::to_string(ordinal), card.target), driver_(driver), blas_(blas),
        info_(card.info), context_(driver, card.device, name()) {}

  [[nodiscard]] DeviceInfo info() const override { return info_; }

  int64_t freeBytes() override {
    const Context::SetUpScope scope(context_);
    size_t free = 0, total = 0;
    check(driver_.memGetInfo(&free, &total), "cuMemGetInfo");
    return static_cast<int64_t>(free);
  }

  std::shared_ptr<void> allocatePinned(int64_t bytes) override {
    const Context::SetUpScope scope(context_);
    void *data = nullptr;
    check(driver_.memHostAlloc(&data, bytes, CU_MEMHOSTALLOC_PORTABLE), "cuMemHostAlloc");
    return context_.own(driver_.memFreeHost, data);
  }

  void *allocate(int64_t bytes) override {
    const Context::SetUpScope scope(context_);
    CUdeviceptr data = 0;
    const CUresult result = driver_.memAlloc(&data, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
      return nullptr;
    check(result, "cuMemAlloc");
    return reinterpret_cast<void *>(data);
  }

  void deallocate(void *data) noexcept override {
    context_.destroy(driver_.memFree, onDevice(data));
  }

  void copy(CopyKind kind, void *to, const void *from, int64_t bytes, void *stream) override {
    const Context::Scope scope(context_);
    if (kind == CopyKind::OnDevice)
      return check(driver_.memcpyDtoDAsync(onDevice(to), onDevice(from), bytes, asStream(stream)),
                   "cuMemcpyDtoDAsync");
    captures_.refuse(stream, "a copy to or from the host");
    if (kind == CopyKind::ToDevice || kind == CopyKind::ToDeviceLater)
      check(driver_.memcpyHtoDAsync(onDevice(to), from, bytes, asStream(stream)),
            "cuMemcpyHtoDAsync");
    else
      check(driver_.memcpyDtoHAsync(to, onDevice(from), bytes, asStream(stream)),
            "cuMemcpyDtoHAsync");
    // If the host's memory is pinned, the copy is still under way.
    if (kind == CopyKind::ToDevice || kind == CopyKind::ToHost)
      waitForStream(stream);
  }

  void expectKernels() override { assembler_.warmUp(); }

  std::vector<const LoadedKernel *> load(std::span<const std::shared_ptr<const Kernel>> kernels,
                                         std::span<const KernelNeeds> needs) override {
    refuseForkedChild();
    return assembler_.load(kernels, needs);
  }

  KernelFacts inspect(const LoadedKernel &kernel) override { return assembler_.inspect(kernel); }

  int residentBlocks(const LoadedKernel &kernel, int threads, uint32_t sharedBytes) override {
    const Context::SetUpScope scope(context_);
    int blocks = 0;
    check(driver_.residentBlocks(&blocks, static_cast<CUfunction>(kernel.entry), threads,
                                 sharedBytes),
          "cuOccupancyMaxActiveBlocksPerMultiprocessor", &kernel);
    return blocks;
  }

  void launch(const LoadedKernel &kernel, const Launch &launch, std::span<const uint64_t> slots,
              void *stream) override {
    const Context::Scope scope(context_);
    KernelParameters parameters(context_, kernel, launch, slots);
    if (launch.cluster > 1)
      launchClusters(kernel, launch, parameters.pointers(), stream);
    else
      check(driver_.launchKernel(static_cast<CUfunction>(kernel.entry), launch.grid[0],
                                 launch.grid[1], launch.grid[2], launch.block[0], launch.block[1],
                                 launch.block[2], launch.sharedBytes, asStream(stream),
                                 parameters.pointers(), nullptr),
            "cuLaunchKernel", &kernel);
    context_.noteLaunch(kernel);
  }

  std::shared_ptr<const LoadedProduct> loadProduct(const MatrixProduct &product) override {
    const Context::SetUpScope scope(context_);
    const BlasLibrary &blas = blas_ ? *blas_ : systemBlas();
    const std::scoped_lock lock(mutex_);
    return std::make_shared<Product>(*this, blas, product);
  }

  Replays replaysOf(std::span<const Step> steps, const LoadedSteps &loaded) override {
    if (!driver_.hasGraphs())
      return {};
    return graphsOf(context_, steps, loaded, [this]() -> auto & { return conditionSetter(); });
  }

  void inContext(const std::function<void()> &calls) override {
    const Context::Scope scope(context_);
    calls();
  }

  std::shared_ptr<void> createStream() override {
    std::shared_ptr<void> stream = streams_.take();
    outlastNamesake(stream.get());
    return stream;
  }

  void *borrowStream(void *stream) override {
    // The pool tells streams apart by their handles.
    if (stream == CU_STREAM_PER_THREAD)
      usageError("Stream::borrow: the per-thread default stream is a different stream on each "
                 "thread. Create a stream, and pass that.");
    if (stream == CU_STREAM_LEGACY)
      return nullptr;
    outlastNamesake(stream);
    return stream;
  }

  std::shared_ptr<void> recordEvent(void *stream) override {
    const Context::Scope scope(context_);
    CUevent event = nullptr;
    check(driver_.eventCreate(&event, CU_EVENT_DEFAULT), "cuEventCreate");
    std::shared_ptr<void> owner = context_.own(driver_.eventDestroy, event);
    check(driver_.eventRecord(event, asStream(stream)), "cuEventRecord");
    return owner;
  }

  void orderAfter(void *stream, void *event) override {
    const Context::Scope scope(context_);
    check(driver_.streamWaitEvent(asStream(stream), asEvent(event), 0), "cuStreamWaitEvent");
  }

  double secondsBetween(void *startEvent, void *endEvent) override {
    const Context::Scope scope(context_);
    float milliseconds = 0;
    check(driver_.eventElapsedTime(&milliseconds, asEvent(startEvent), asEvent(endEvent)),
          "cuEventElapsedTime");
    return milliseconds / 1e3;
  }

  void waitForEvent(void *event) override {
    refuseWaitHere();
    const Context::SetUpScope scope(context_);
    check(driver_.eventSynchronize(asEvent(event)), "cuEventSynchronize");
  }

  bool isCapturing(void *stream) override { return captures_.isActive(stream); }
  Capture captureOf(void *stream) override { return captures_.of(stream); }

  bool isIdle(void *stream) override {
    captures_.refuse(stream, kWait);
    const Context::SetUpScope scope(context_);
    return driver_.streamQuery(asStream(stream)) != CUDA_ERROR_NOT_READY;
  }

  void waitForStream(void *stream) override {
    captures_.refuse(stream, kWait);
    const Context::SetUpScope scope(context_);
    check(driver_.streamSynchronize(asStream(stream)), "cuStreamSynchronize");
  }

  void waitForAll() override {
    refuseWaitHere();
    const std::shared_lock lock(context_.waitsAndCaptures);
    const Context::Scope scope(context_);
    check(driver_.ctxSynchronize(), "cuCtxSynchronize");
  }

private:
  class Product final : public LoadedProduct {
  public:
    Product(CudaBackend &backend, const BlasLibrary &blas, const MatrixProduct &product)
        : backend_(backend), product_(blas, backend.blasContext_, product, backend.name()) {}

    void run(const ProductAddresses &addresses, void *stream) const override {
      const Context::Scope scope(backend_.context_);
      product_.run(addresses, stream);
    }

  private:
    CudaBackend &backend_;
    BlasProduct product_;
  };

  void refuseWaitHere() { captures_.refuse(current_stream(Device(*this)).handle(), kWait); }

  /// A stream that had this handle before may have work left, which we would take to be in order
  /// with this one's.
  void outlastNamesake(void *stream) {
    if (!isCapturing(stream) && !isCapturingHere() && streams_.hasChanged(stream))
      waitForAll();
  }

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
    const Context::SetUpScope scope(context_);
    void *record = nullptr;
    check(driver_.memHostAlloc(&record, sizeof(Fault), CU_MEMHOSTALLOC_DEVICEMAP),
          "cuMemHostAlloc");
    CUdeviceptr mapped = 0;
    check(driver_.memHostGetDevicePointer(&mapped, record, 0), "cuMemHostGetDevicePointer");
    return {static_cast<Fault *>(record), mapped};
  }

  void check(CUresult result, const char *call, const LoadedKernel *kernel = nullptr) const {
    context_.check(result, call, kernel);
  }

  const LoadedKernel &conditionSetter() {
    const std::scoped_lock lock(mutex_);
    if (!setter_.entry)
      setter_ = loadConditionSetter(context_);
    return setter_;
  }

  const Driver &driver_;
  const BlasLibrary *blas_;
  DeviceInfo info_;
  Context context_;
  Assembler assembler_{context_, target()};
  Captures captures_{context_};
  Streams streams_{context_};
  std::mutex mutex_;
  /// Made for the first product, and never destroyed.
  lt::Context *blasContext_ = nullptr;
  LoadedKernel setter_;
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
