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
  for (const std::filesystem::path &toolkit : toolkitFolders())
    for (const char *folder : {"lib64", "lib"})
      paths.push_back(toolkit / folder / release.file);
  return paths;
}

} // namespace

void *openDriver() { return dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL); }

std::optional<int> systemDriverVersion() {
  void *library = openDriver();
  void *ask = library ? dlsym(library, "cuDriverGetVersion") : nullptr;
  int version = 0;
  if (!ask || reinterpret_cast<decltype(&cuDriverGetVersion)>(ask)(&version) != CUDA_SUCCESS)
    return std::nullopt;
  return version;
}

void *openNvidiaLibrary(std::span<const LibraryRelease> newestFirst, int arch,
                        const std::function<bool(void *)> &suits) {
  const int driver = systemDriverVersion().value_or(std::numeric_limits<int>::max());
  std::vector<LibraryRelease> usable(newestFirst.begin(), newestFirst.end());
  std::erase_if(usable, [&](const LibraryRelease &release) {
    return release.driver > driver || release.arch > arch;
  });

  std::vector<std::pair<std::string, int>> attempts;
  attempts.reserve(usable.size());
  for (const LibraryRelease &release : usable)
    attempts.emplace_back(release.file, RTLD_NOLOAD);
  for (const LibraryRelease &release : usable)
    for (std::string &path : pathsOf(release))
      attempts.emplace_back(std::move(path), 0);

  void *unsuited = nullptr;
  for (const auto &[path, mode] : attempts) {
    void *library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL | mode);
    if (!library) {
      if (const char *reason = dlerror())
        logDebug("{}", reason);
    } else if (!suits || suits(library)) {
      logInfo("opened {}", path);
      return library;
    } else if (!unsuited) {
      unsuited = library;
    }
  }
  return unsuited;
}

std::vector<std::filesystem::path> toolkitFolders() {
  std::vector<std::filesystem::path> folders;
  for (const char *toolkit : std::initializer_list<const char *>{
           std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"), "/usr/local/cuda", "/opt/cuda"})
    if (toolkit && *toolkit)
      folders.emplace_back(toolkit);
  return folders;
}

std::filesystem::path fileThatHolds(const void *symbol) {
  Dl_info found{};
  if (dladdr(symbol, &found) == 0)
    return {};
  std::error_code ignored;
  return std::filesystem::canonical(found.dli_fname, ignored);
}

void setPackageFolders(std::vector<std::string> folders) {
  const std::scoped_lock lock(foldersMutex);
  packageFolders() = std::move(folders);
}

} // namespace fusec::rt
