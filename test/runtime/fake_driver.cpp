// The fake driver's functions.
#include "test/runtime/fake_driver.h"

#include "fusec/memory.h"
#include "runtime/cuda/cuda_backend.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace fusec::test {
namespace {

FakeCard state;
char *assemblerLog;
/// The calling thread's stack of contexts, with null at the bottom.
thread_local std::vector<CUcontext> contexts = {nullptr};

/// Those of two cards, which share all else.
std::array<char, 2> primaries;

CUcontext primary(CUdevice card) { return reinterpret_cast<CUcontext>(&primaries.at(card)); }
void *onHost(CUdeviceptr address) { return reinterpret_cast<void *>(address); }

/// Each takes the effects of a call as its arguments, and succeeds.
CUresult ok(auto &&...) { return CUDA_SUCCESS; }
CUresult inContext(auto &&...) {
  return ok(state.callsOutOfContext += contexts.back() != primary(state.expectedCard));
}

void fakeDevice(rt::Driver &driver) {
  driver.driverGetVersion = [](int *version) { return ok(*version = state.driverVersion); };
  driver.getErrorName = [](CUresult, const char **text) { return ok(*text = "CUDA_ERROR_FAKE"); };
  driver.getErrorString = [](CUresult, const char **text) { return ok(*text = "a fault"); };
  driver.deviceGet = [](CUdevice *device, int ordinal) { return ok(*device = ordinal); };
  driver.deviceGetName = [](char *name, int size, CUdevice) {
    return ok(strncpy(name, "A100", size));
  };
  driver.deviceTotalMem = [](size_t *bytes, CUdevice) {
    return ok(*bytes = FakeCard::kMemoryBytes);
  };
  driver.deviceGetAttribute = [](int *value, CUdevice_attribute which, CUdevice) {
    std::map<CUdevice_attribute, int> attributes = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, state.arch / 10},
        {CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, state.hasClusters},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 164 * 1024},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, state.multiprocessors},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 163 * 1024},
        {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 1215000},
        {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120}};
    return ok(*value = attributes[which]);
  };
  driver.devicePrimaryCtxRetain = [](CUcontext *context, CUdevice card) {
    return ok(*context = primary(card));
  };
  driver.ctxGetId = [](CUcontext, unsigned long long *number) {
    *number = state.resets;
    return state.contextResult;
  };
  driver.ctxGetCurrent = [](CUcontext *context) { return ok(*context = contexts.back()); };
  driver.ctxSetCurrent = [](CUcontext context) { return ok(contexts.back() = context); };
  driver.ctxPushCurrent = [](CUcontext context) { return ok(contexts.emplace_back(context)); };
  driver.ctxPopCurrent = [](CUcontext *context) {
    *context = contexts.back();
    contexts.pop_back();
    return ok();
  };
}

void fakeMemory(rt::Driver &driver) {
  driver.memAlloc = [](CUdeviceptr *address, size_t size) {
    const auto bytes = static_cast<int64_t>(size);
    void *data = nullptr;
    if (state.allocated + bytes > FakeCard::kMemoryBytes || posix_memalign(&data, 256, size) != 0)
      return CUDA_ERROR_OUT_OF_MEMORY;
    *address = reinterpret_cast<CUdeviceptr>(data);
    return inContext(state.allocated += state.allocations[*address] = bytes, ++state.allocateCalls);
  };
  driver.memHostAlloc = [](void **address, size_t bytes, unsigned flags) {
    static int64_t pinned[64];
    if (bytes > sizeof pinned || !(flags & CU_MEMHOSTALLOC_DEVICEMAP))
      return CUDA_ERROR_INVALID_VALUE;
    return inContext(*address = std::memset(pinned, -1, sizeof pinned), ++state.pinnedCalls);
  };
  driver.memHostGetDevicePointer = [](CUdeviceptr *mapped, void *address, unsigned) {
    return inContext(*mapped = reinterpret_cast<CUdeviceptr>(address) + FakeCard::kMappingOffset);
  };
  driver.memFree = [](CUdeviceptr address) {
    std::free(onHost(address));
    return inContext(state.allocated -= state.allocations.extract(address).mapped());
  };
  driver.memcpyHtoDAsync = [](CUdeviceptr to, const void *from, size_t bytes, CUstream) {
    return inContext(std::memcpy(onHost(to), from, bytes));
  };
  driver.memcpyDtoHAsync = [](void *to, CUdeviceptr from, size_t bytes, CUstream) {
    return inContext(std::memcpy(to, onHost(from), bytes));
  };
}

void fakeStreams(rt::Driver &driver) {
  driver.streamCreate = [](CUstream *stream, unsigned) {
    return inContext(*stream = static_cast<CUstream>(std::malloc(1)), ++state.liveStreams);
  };
  driver.streamDestroy = [](CUstream stream) {
    std::free(stream);
    return inContext(--state.liveStreams);
  };
  driver.streamGetId = [](CUstream, unsigned long long *id) { return ok(*id = state.streamId); };
  driver.streamSynchronize = [](CUstream) {
    inContext(++state.streamWaits);
    return state.waitResult;
  };
  driver.streamIsCapturing = [](CUstream, CUstreamCaptureStatus *status) {
    return ok(*status = CU_STREAM_CAPTURE_STATUS_NONE);
  };
  driver.threadExchangeStreamCaptureMode = [](CUstreamCaptureMode *) { return ok(); };
  driver.eventCreate = [](auto...) { return inContext(); };
  driver.eventDestroy = [](auto...) { return inContext(); };
  driver.eventRecord = [](auto...) { return inContext(); };
  driver.eventSynchronize = [](auto...) { return inContext(); };
  driver.ctxSynchronize = [] {
    inContext(++state.deviceWaits);
    return state.waitResult;
  };
}

/// It takes only the options that our kernels are written for.
CUresult encodeTiled(CUtensorMap *encoded, CUtensorMapDataType type, cuuint32_t rank, void *address,
                     const cuuint64_t *extents, const cuuint64_t *strides, const cuuint32_t *box,
                     const cuuint32_t *steps, CUtensorMapInterleave interleave,
                     CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                     CUtensorMapFloatOOBfill fill) {
  if (reinterpret_cast<uintptr_t>(encoded) % 64 != 0 ||
      std::count(steps, steps + rank, 1U) != rank || interleave != CU_TENSOR_MAP_INTERLEAVE_NONE ||
      swizzle != CU_TENSOR_MAP_SWIZZLE_NONE || promotion != CU_TENSOR_MAP_L2_PROMOTION_L2_128B ||
      fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)
    return CUDA_ERROR_INVALID_VALUE;
  static_assert(sizeof(FakeTensorMap) <= sizeof(CUtensorMap));
  auto *map = new (encoded) FakeTensorMap{type, rank, reinterpret_cast<uint64_t>(address)};
  std::copy_n(extents, rank, map->extents.begin());
  std::copy_n(strides, rank - 1, map->strides.begin());
  std::copy_n(box, rank, map->box.begin());
  return inContext();
}

void fakeKernels(rt::Driver &driver) {
  driver.tensorMapEncodeTiled = encodeTiled;
  driver.linkCreate = [](unsigned, CUjit_option *, void **values, CUlinkState *) {
    return inContext(assemblerLog = static_cast<char *>(values[0]));
  };
  driver.linkAddData = [](auto...) {
    constexpr char kLog[] = "line 9: bad token";
    inContext(std::memcpy(assemblerLog, kLog, sizeof kLog), ++state.assemblies);
    return state.assemblyResult;
  };
  driver.linkComplete = [](CUlinkState, void **cubin, size_t *bytes) {
    static char image[] = "cubin";
    return inContext(*cubin = image, *bytes = sizeof image);
  };
  driver.linkDestroy = [](auto...) { return inContext(); };
  driver.moduleLoadData = [](CUmodule *, const void *image) {
    return std::strcmp(static_cast<const char *>(image), "cubin") == 0 ? inContext()
                                                                       : CUDA_ERROR_INVALID_IMAGE;
  };
  driver.moduleGetFunction = [](auto...) { return inContext(); };
  driver.funcSetAttribute = [](CUfunction, CUfunction_attribute which, int value) {
    return inContext(state.functionAttributes[which] = value);
  };
  driver.launchKernelEx = [](const CUlaunchConfig *config, CUfunction, void **parameters, void **) {
    return inContext(state.launchConfig = *config, state.launchAttribute = *config->attrs,
                     state.launchParameter = *static_cast<uint64_t *>(parameters[0]));
  };
  driver.launchKernel = [](CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                           unsigned, CUstream stream, void **parameters, void **) {
    if (state.launchResult != CUDA_SUCCESS)
      return state.launchResult;
    state.launchMaps.clear();
    for (const int number : state.mapParameters)
      state.launchMaps.push_back(*static_cast<FakeTensorMap *>(parameters[number]));
    return inContext(state.launchStream = stream,
                     state.launchParameter = *static_cast<uint64_t *>(parameters[0]));
  };
}

} // namespace

FakeCard &FakeCudaTest::card() { return state; }

const rt::Driver &FakeCudaTest::driver() {
  static const rt::Driver functions = [] {
    rt::Driver table;
    for (const auto fill : {fakeDevice, fakeMemory, fakeStreams, fakeKernels})
      fill(table);
    return table;
  }();
  return functions;
}

FakeCudaTest::FakeCudaTest()
    : backend(rt::makeCudaBackend(driver(), 0)), device(*backend), stream(current_stream(device)) {}

FakeCudaTest::~FakeCudaTest() {
  state.waitResult = CUDA_SUCCESS;
  trim_memory(device);
  EXPECT_EQ(state.allocated, 0);
  backend.reset();
  EXPECT_EQ(state.liveStreams, 0);
  EXPECT_EQ(state.callsOutOfContext, 0);
  state = {};
}

} // namespace fusec::test
