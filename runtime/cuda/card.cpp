// From a card's attributes to the target that the compiler schedules for.
#include "runtime/cuda/card.h"

#include "runtime/core/errors.h"
#include "runtime/cuda/blas_library.h"

namespace fusec::rt {
namespace {

/// The share of the memory's nominal bandwidth that a copy reaches.
constexpr double kAttainableBandwidth = 0.9;

} // namespace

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
  // Larger clusters need as many multiprocessors in one group, which a part of a card may lack.
  if (target.multiprocessors < Target().multiprocessors)
    target.maxClusterBlocks = std::min(target.maxClusterBlocks, kPortableClusterBlocks);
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

} // namespace fusec::rt
