// The driver's own assembler, reached through its linker, which is the one way to get the cubin
// back.
#include "runtime/cuda/assembler.h"

#include "runtime/cache/kernel_cache.h"
#include "runtime/core/errors.h"
#include "runtime/core/log.h"
#include "runtime/core/parallel.h"

namespace fusec::rt {
namespace {

constexpr size_t kLogBytes = 8192;
/// A kernel has to ask for more shared memory than this.
constexpr uint32_t kDefaultSharedBytes = 48 * 1024;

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
  const uintptr_t hasLines = kernel.code.find(".loc\t") != std::string::npos ? 1 : 0;
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                            CU_JIT_GENERATE_LINE_INFO};
  void *values[] = {log, reinterpret_cast<void *>(kLogBytes - 1),
                    reinterpret_cast<void *>(hasLines)};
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
  const std::string key =
      fmt::format("{} sm_{} {} {}", kernel.key, arch, driver.version(), driver.file);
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

void Assembler::warmUp() {
  const std::scoped_lock lock(mutex_);
  if (warm_.valid() || settings().threads == 1)
    return;
  // A failure stays in the future. The first real kernel will meet it too, and report it.
  warm_ = std::async(std::launch::async, [this] {
    const Context::SetUpScope scope(context_);
    assemble(
        context_.driver,
        {.name = "nothing",
         .code = ".version 7.0 .target sm_70 .address_size 64 .visible .entry nothing() { ret; }"});
  });
}

std::vector<const LoadedKernel *>
Assembler::load(std::span<const std::shared_ptr<const Kernel>> kernels,
                std::span<const KernelNeeds> needs) {
  std::vector<const LoadedKernel *> loaded;
  std::vector<size_t> missing;
  for (const auto &kernel : kernels)
    if (!loaded.emplace_back(find(*kernel)))
      missing.push_back(loaded.size() - 1);
  inParallel(missing.size(), [&](size_t i) { loaded[missing[i]] = add(*kernels[missing[i]]); });
  for (size_t i = 0; i < loaded.size(); ++i)
    allow(*loaded[i], needs[i]);

  // No thread of ours may be in the driver when the process exits or forks.
  std::unique_lock lock(mutex_);
  const std::shared_future<void> warm = warm_;
  lock.unlock();
  if (warm.valid())
    warm.wait();
  return loaded;
}

const LoadedKernel *Assembler::find(const Kernel &kernel) {
  const std::scoped_lock lock(mutex_);
  const auto found = kernels_.find(kernel.key);
  return found == kernels_.end() ? nullptr : &found->second;
}

const LoadedKernel *Assembler::add(const Kernel &kernel) {
  const Context::SetUpScope scope(context_);
  CUmodule module = loadModule(context_.driver, kernel, target_.arch);
  LoadedKernel loaded{kernel.name};
  CUfunction function = nullptr;
  context_.check(context_.driver.moduleGetFunction(&function, module, kernel.name.c_str()),
                 "cuModuleGetFunction", &loaded);
  loaded.entry = function;
  // If another thread has loaded the same kernel meanwhile, its copy is kept.
  const std::scoped_lock lock(mutex_);
  return &kernels_.emplace(kernel.key, std::move(loaded)).first->second;
}

KernelFacts Assembler::inspect(const LoadedKernel &kernel) {
  const Context::SetUpScope scope(context_);
  const auto get = [&](CUfunction_attribute which) {
    int value = 0;
    context_.check(
        context_.driver.funcGetAttribute(&value, which, static_cast<CUfunction>(kernel.entry)),
        "cuFuncGetAttribute", &kernel);
    return value;
  };
  return {.registers = get(CU_FUNC_ATTRIBUTE_NUM_REGS),
          .maxThreads = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          .staticSharedBytes = get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)};
}

void Assembler::allow(const LoadedKernel &kernel, KernelNeeds needs) {
  const auto set = [&](CUfunction_attribute which, int value) {
    const Context::SetUpScope scope(context_);
    context_.check(
        context_.driver.funcSetAttribute(static_cast<CUfunction>(kernel.entry), which, value),
        "cuFuncSetAttribute", &kernel);
  };
  // Asking for the card's limit serves every plan that shares the kernel.
  const int fixed = needs.own ? inspect(kernel).staticSharedBytes : 0;
  if (needs.sharedBytes + fixed > kDefaultSharedBytes)
    set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, target_.sharedBytes - fixed);
  if (needs.cluster > kPortableClusterBlocks)
    set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

} // namespace fusec::rt
