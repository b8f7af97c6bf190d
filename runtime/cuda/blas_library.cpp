// Finding and opening cuBLASLt.
#include "runtime/cuda/blas_library.h"

#include "runtime/core/log.h"
#include "runtime/cuda/card.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/libraries.h"

#include <dlfcn.h>

namespace fusec::rt {
namespace {

constexpr LibraryRelease kReleases[] = {{"libcublasLt.so.13", "nvidia/cu13/lib", 13000, 75},
                                        {"libcublasLt.so.12", "nvidia/cublas/lib", 12000}};

/// Returns what went wrong, if anything did.
std::string start(BlasLibrary &blas) {
  const SystemDriver &system = systemDriver();
  if (system.deviceCount == 0)
    return system.failure;
  int oldest = std::numeric_limits<int>::max();
  for (int ordinal = 0; ordinal < system.deviceCount; ++ordinal)
    oldest = std::min(oldest, describeCard(system.functions, ordinal).target.arch);
  void *library = openNvidiaLibrary(kReleases, oldest);
  if (!library)
    return fmt::format("no libcublasLt.so.13 or .12 was found for sm_{} and a driver for CUDA {}. "
                       "Install NVIDIA's cuBLAS package, or add its folder to LD_LIBRARY_PATH",
                       oldest, system.functions.version());

  const char *missing = nullptr;
  const auto resolve = [&]<class Function>(Function &function, const char *symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    if (!function)
      missing = symbol;
  };
#define FUSEC_ROW(member, symbol, ...) resolve(blas.member, #symbol);
  FUSEC_BLAS_FUNCTIONS(FUSEC_ROW)
#undef FUSEC_ROW
  return missing ? std::string("the cuBLASLt that was found has no ") + missing : "";
}

} // namespace

const BlasLibrary &systemBlas() {
  static const BlasLibrary *const instance = [] {
    auto *blas = new BlasLibrary;
    blas->failure = start(*blas);
    if (!blas->failure.empty())
      logWarning("large matrix products are slow without cuBLASLt: {}", blas->failure);
    return blas;
  }();
  return *instance;
}

} // namespace fusec::rt
