// A process has one library of a name. So a copy that is loaded comes first, and then Python's: a
// package that is imported later, and needs that very version, would otherwise be given ours.
#include "runtime/cuda/libraries.h"

#include "runtime/core/log.h"
#include "runtime/cuda/driver.h"

#include <dlfcn.h>

#include <cstdlib>
#include <limits>
#include <mutex>

namespace fusec::rt {
namespace {

std::mutex foldersMutex;
std::vector<std::string> &packageFolders() {
  static auto &folders = *new std::vector<std::string>;
  return folders;
}

std::vector<std::string> pathsOf(const LibraryRelease &release) {
  std::vector<std::string> paths;
  const std::scoped_lock lock(foldersMutex);
  for (const std::string &folder : packageFolders())
    paths.push_back(fmt::format("{}/{}/{}", folder, release.packageFolder, release.file));
  paths.emplace_back(release.file);
  for (const char *toolkit : std::initializer_list<const char *>{
           std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"), "/usr/local/cuda", "/opt/cuda"})
    for (const char *folder : {"lib64", "lib"})
      if (toolkit && *toolkit)
        paths.push_back(fmt::format("{}/{}/{}", toolkit, folder, release.file));
  return paths;
}

} // namespace

void *openNvidiaLibrary(std::span<const LibraryRelease> newestFirst) {
  int driverVersion = std::numeric_limits<int>::max();
  if (const SystemDriver &system = systemDriver(); system.deviceCount > 0)
    system.functions.driverGetVersion(&driverVersion);
  std::span<const LibraryRelease> usable = newestFirst;
  while (!usable.empty() && usable.front().driver > driverVersion)
    usable = usable.subspan(1);

  constexpr int kMode = RTLD_LAZY | RTLD_LOCAL;
  for (const LibraryRelease &release : usable)
    if (void *library = dlopen(release.file, kMode | RTLD_NOLOAD))
      return library;
  for (const LibraryRelease &release : usable) {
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

void setPackageFolders(std::vector<std::string> folders) {
  const std::scoped_lock lock(foldersMutex);
  packageFolders() = std::move(folders);
}

} // namespace fusec::rt
