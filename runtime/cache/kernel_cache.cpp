// On disk, an entry is a file that is named by the hash of its key, and holds a checksum and then
// the bytes. It appears by a rename, so writers that race need no lock, and whatever else befalls a
// file fails the checksum.
#include "runtime/cache/kernel_cache.h"

#include "fusec/settings.h"
#include "runtime/cache/folder.h"
#include "runtime/core/counters.h"
#include "runtime/core/errors.h"
#include "runtime/core/hash.h"
#include "runtime/core/log.h"
#include "runtime/io/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <unordered_map>

namespace fusec::rt {
namespace {

namespace fs = std::filesystem;

struct MemoryCache {
  std::mutex mutex;
  std::unordered_map<std::string, std::shared_ptr<const Kernel>> kernels;
};

MemoryCache &memoryCache() {
  static auto *const cache = new MemoryCache;
  return *cache;
}

void remember(const std::shared_ptr<const Kernel> &kernel) {
  const std::scoped_lock lock(memoryCache().mutex);
  memoryCache().kernels.insert_or_assign(kernel->key, kernel);
}

/// A folder of our own making, so that it is private whatever folder the user chose.
std::string entryFolder() {
  const std::string folder = cacheFolder();
  return folder.empty() ? folder : folder + "/kernels";
}

std::string entryPath(const std::string &folder, std::string_view key) {
  return (folder + "/" + hashHex(key)).append(kEntryExtension);
}

/// It covers the key, so that an entry is good under no other name.
std::string checksum(std::string_view key, std::string_view bytes) {
  return hashHex(hashHex(bytes).append(key));
}

/// Entries hold code that we run, so one that another user wrote is not taken.
bool isOurs(const std::string &path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         (status.st_uid == geteuid() || status.st_uid == 0);
}

} // namespace

std::string cacheFolder() {
  if (const std::string &chosen = settings().cache_dir; !chosen.empty())
    return chosen == "off" ? "" : chosen;
  if (const char *base = std::getenv("XDG_CACHE_HOME"); base && *base == '/')
    return std::string(base) + "/fusec";
  if (const char *home = std::getenv("HOME"); home && *home)
    return std::string(home) + "/.cache/fusec";
  return "";
}

std::optional<std::string> readCacheEntry(std::string_view key) {
  const std::string folder = entryFolder();
  const std::string path = entryPath(folder, key);
  if (folder.empty() || !isOurs(path))
    return std::nullopt;
  try {
    const std::string contents = readFile(path);
    std::string bytes = contents.substr(std::min(kHashDigits, contents.size()));
    if (contents.starts_with(checksum(key, bytes))) {
      noteUsed(path);
      return bytes;
    }
    logInfo("the cache entry '{}' is damaged, and will be made again", path);
  } catch (const Error &error) {
    logInfo("{}", error.what());
  }
  return std::nullopt;
}

void writeCacheEntry(std::string_view key, std::string_view bytes) {
  const std::string folder = entryFolder();
  if (folder.empty())
    return;
  // If either of these fails, so does the write, which has the better message.
  std::error_code ignored;
  fs::create_directories(fs::path(folder).parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
  try {
    writeFile(entryPath(folder, key), {checksum(key, bytes), bytes});
    noteWritten(folder, static_cast<int64_t>(kHashDigits + bytes.size()));
  } catch (const Error &error) {
    static std::atomic_flag warned;
    if (!warned.test_and_set())
      logWarning("kernels are not being cached on disk: {}. Set FUSEC_CACHE_DIR to another folder, "
                 "or to off.",
                 error.what());
  }
}

std::shared_ptr<const Kernel> findKernel(const std::string &key) {
  {
    MemoryCache &cache = memoryCache();
    const std::scoped_lock lock(cache.mutex);
    if (const auto found = cache.kernels.find(key); found != cache.kernels.end())
      return found->second;
  }
  const std::optional<std::string> entry = readCacheEntry(key);
  const size_t nameEnd = entry ? entry->find('\0') : std::string::npos;
  if (!entry || nameEnd == std::string::npos)
    return nullptr;
  auto kernel = std::make_shared<const Kernel>(
      Kernel{.name = entry->substr(0, nameEnd), .key = key, .code = entry->substr(nameEnd + 1)});
  ++counters().diskHits;
  remember(kernel);
  return kernel;
}

void storeKernel(const std::shared_ptr<const Kernel> &kernel) {
  remember(kernel);
  writeCacheEntry(kernel->key, kernel->name + '\0' + kernel->code);
}

void forgetKernels() {
  const std::scoped_lock lock(memoryCache().mutex);
  memoryCache().kernels.clear();
}

CacheUsage cacheUsage() { return measureFolder(entryFolder()); }

CacheUsage clearCache() {
  forgetKernels();
  return emptyFolder(entryFolder());
}

} // namespace fusec::rt
