// The driver's own assembler, reached through its linker, which is the one way to get the cubin
// back.
#include "runtime/cuda/assembler.h"

#include "runtime/cache/kernel_cache.h"
#include "runtime/core/errors.h"
#include "runtime/core/log.h"

namespace fusec::rt {
namespace {

constexpr size_t kLogBytes = 8192;

std::string_view ptxVersion(std::string_view ptx) {
  constexpr std::string_view kDirective = ".version ";
  const size_t found = ptx.find(kDirective);
  if (found == std::string_view::npos)
    return "unknown";
  ptx.remove_prefix(found + kDirective.size());
  return ptx.substr(0, ptx.find_first_not_of("0123456789."));
}

std::string assemble(const Driver &driver, const Kernel &kernel) {
  // The driver writes to these until the link is destroyed.
  char log[kLogBytes] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, reinterpret_cast<void *>(kLogBytes - 1)};
  const auto check = [&](CUresult result, const char *call) {
    if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
      deviceError(
          "kernel {} is PTX {}, which is newer than this driver, for CUDA {}, can assemble. "
          "Update the NVIDIA driver.\n{}",
          kernel.name, ptxVersion(kernel.code), driver.version(), log);
    if (result != CUDA_SUCCESS)
      deviceError("{} failed on kernel {} (PTX {}, driver for CUDA {}): {}\n{}", call, kernel.name,
                  ptxVersion(kernel.code), driver.version(), driver.describe(result), log);
  };

  CUlinkState state = nullptr;
  check(driver.linkCreate(std::size(options), options, values, &state), "cuLinkCreate");
  const std::unique_ptr<CUlinkState_st, decltype(driver.linkDestroy)> owner(state,
                                                                            driver.linkDestroy);
  std::string ptx = kernel.code;
  check(driver.linkAddData(state, CU_JIT_INPUT_PTX, ptx.data(), ptx.size() + 1, kernel.name.c_str(),
                           0, nullptr, nullptr),
        "cuLinkAddData");
  void *cubin = nullptr;
  size_t bytes = 0;
  check(driver.linkComplete(state, &cubin, &bytes), "cuLinkComplete");
  return {static_cast<const char *>(cubin), bytes};
}

CUmodule loadModule(const Driver &driver, const Kernel &kernel, int arch) {
  const std::string key = kernel.key + " sm_" + std::to_string(arch) + " " + driver.version();
  CUmodule module = nullptr;
  if (const std::optional<std::string> cubin = readCacheEntry(key)) {
    if (driver.moduleLoadData(&module, cubin->data()) == CUDA_SUCCESS)
      return module;
    logInfo("the driver refused the cached cubin of {}", kernel.name);
  }
  logDebug("assembling {} for sm_{}", kernel.name, arch);
  const std::string cubin = assemble(driver, kernel);
  if (const CUresult result = driver.moduleLoadData(&module, cubin.data()); result != CUDA_SUCCESS)
    deviceError("cuModuleLoadData failed on kernel {}: {}", kernel.name, driver.describe(result));
  writeCacheEntry(key, cubin);
  return module;
}

} // namespace

CUfunction loadFunction(const Driver &driver, const Kernel &kernel, int arch) {
  CUfunction function = nullptr;
  const CUresult result =
      driver.moduleGetFunction(&function, loadModule(driver, kernel, arch), kernel.name.c_str());
  if (result != CUDA_SUCCESS)
    deviceError("cuModuleGetFunction failed on kernel {}: {}", kernel.name,
                driver.describe(result));
  return function;
}

} // namespace fusec::rt
