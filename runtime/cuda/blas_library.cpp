// Finding and opening cuBLASLt.
#include "runtime/cuda/blas_library.h"

#include "runtime/core/log.h"
#include "runtime/cuda/driver.h"

#include <dlfcn.h>

#include <cstdlib>
#include <mutex>
#include <span>

namespace fusec::rt {
namespace {

struct Release {
  const char *file;
  /// Where NVIDIA's Python package puts it.
  const char *packageFolder;
  /// The oldest driver that runs it, as cuDriverGetVersion numbers them.
  int driver;
};
constexpr Release kReleases[] = {{"libcublasLt.so.13", "nvidia/cu13/lib", 13000},
                                 {"libcublasLt.so.12", "nvidia/cublas/lib", 12000}};

std::mutex foldersMutex;
std::vector<std::string> &packageFolders() {
  static auto &folders = *new std::vector<std::string>;
  return folders;
}

/// A process has one library of a name. So Python's copy comes first: a package that is imported
/// later, and needs that very version, would otherwise be given ours.
std::vector<std::string> pathsOf(const Release &release) {
  std::vector<std::string> paths;
  const std::scoped_lock lock(foldersMutex);
  for (const std::string &folder : packageFolders())
    paths.push_back(fmt::format("{}/{}/{}", folder, release.packageFolder, release.file));
  paths.emplace_back(release.file);
  for (const char *toolkit : std::initializer_list<const char *>{
           std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"), "/usr/local/cuda", "/opt/cuda"})
    if (toolkit && *toolkit)
      paths.push_back(fmt::format("{}/lib64/{}", toolkit, release.file));
  return paths;
}

void *openLibrary(int driverVersion) {
  constexpr int kMode = RTLD_LAZY | RTLD_LOCAL;
  std::span<const Release> usable = kReleases;
  while (!usable.empty() && usable.front().driver > driverVersion)
    usable = usable.subspan(1);
  for (const Release &release : usable)
    if (void *library = dlopen(release.file, kMode | RTLD_NOLOAD))
      return library;
  for (const Release &release : usable) {
    for (const std::string &path : pathsOf(release)) {
      if (void *library = dlopen(path.c_str(), kMode)) {
        logInfo("opened {}", path);
        return library;
      }
      logDebug("{}", dlerror());
    }
  }
  return nullptr;
}

/// Returns what went wrong, if anything did.
std::string start(BlasLibrary &blas) {
  const SystemDriver &system = systemDriver();
  if (system.deviceCount == 0)
    return system.failure;
  int driverVersion = 0;
  system.functions.driverGetVersion(&driverVersion);
  void *library = openLibrary(driverVersion);
  if (!library)
    return fmt::format("no libcublasLt.so.13 or .12 was found that a driver for CUDA {} can run. "
                       "Install NVIDIA's cuBLAS package, or add its folder to LD_LIBRARY_PATH",
                       system.functions.version());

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

void setPackageFolders(std::vector<std::string> folders) {
  const std::scoped_lock lock(foldersMutex);
  packageFolders() = std::move(folders);
}

} // namespace fusec::rt
