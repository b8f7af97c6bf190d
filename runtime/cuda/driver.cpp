// Opening the CUDA driver.
#include "runtime/cuda/driver.h"

#include "runtime/cuda/libraries.h"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>

namespace fusec::rt {
namespace {

std::atomic<bool> forked;

/// Returns what went wrong, if anything did.
std::string start(SystemDriver &system, const std::function<void *(const char *)> &find) {
  Driver &driver = system.functions;
  const char *missing = nullptr;
  const auto resolve = [&]<class Function>(Function &function, const char *symbol) {
    function = reinterpret_cast<Function>(find(symbol));
    if (!function)
      missing = symbol;
  };
#define FUSEC_ROW(member, function, suffix) resolve(driver.member, #function suffix);
  FUSEC_DRIVER_FUNCTIONS(FUSEC_ROW)
  if (missing)
    return std::string("the NVIDIA driver is too old: it has no ") + missing +
           ". Install one for CUDA 11.8 or later";
  FUSEC_GRAPH_DRIVER_FUNCTIONS(FUSEC_ROW)
  const bool lacksGraphs = missing != nullptr;
  FUSEC_OPTIONAL_DRIVER_FUNCTIONS(FUSEC_ROW)
#undef FUSEC_ROW
#define FUSEC_ROW(member, function, suffix) driver.member = nullptr;
  if (lacksGraphs) {
    FUSEC_GRAPH_DRIVER_FUNCTIONS(FUSEC_ROW)
  }
#undef FUSEC_ROW

  if (const CUresult result = driver.init(0); result != CUDA_SUCCESS)
    return "cuInit failed: " + driver.describe(result);
  if (const CUresult result = driver.deviceGetCount(&system.deviceCount); result != CUDA_SUCCESS)
    return "cuDeviceGetCount failed: " + driver.describe(result);
  return system.deviceCount == 0 ? "the NVIDIA driver sees no card" : "";
}

} // namespace

std::string Driver::describe(CUresult result) const {
  const char *name = nullptr;
  const char *meaning = nullptr;
  if (getErrorName(result, &name) != CUDA_SUCCESS ||
      getErrorString(result, &meaning) != CUDA_SUCCESS)
    return "CUDA error " + std::to_string(result);
  return std::string(meaning) + " (" + name + ")";
}

std::string Driver::version() const {
  int number = 0;
  driverGetVersion(&number);
  return std::to_string(number / 1000) + "." + std::to_string(number % 1000 / 10);
}

SystemDriver startDriver(const std::function<void *(const char *)> &find) {
  SystemDriver system;
  system.failure = start(system, find);
  return system;
}

const SystemDriver &systemDriver() {
  static const SystemDriver *const instance = [] {
    void *library = openDriver();
    if (!library)
      return new SystemDriver{.failure =
                                  std::string("the NVIDIA driver did not load: ") + dlerror()};
    auto *system =
        new SystemDriver(startDriver([&](const char *symbol) { return dlsym(library, symbol); }));
    system->functions.file = fileThatHolds(dlsym(library, "cuInit")).filename();
    if (system->deviceCount > 0)
      watchForFork();
    return system;
  }();
  return *instance;
}

void watchForFork() {
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

bool isForkedChild() noexcept { return forked.load(std::memory_order_relaxed); }

} // namespace fusec::rt
