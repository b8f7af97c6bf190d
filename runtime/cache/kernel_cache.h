// Compiled kernels by key, in memory and on disk. Any thread or process may use the cache at any
// time, and no fault of the disk is an error: it only makes a miss.
#pragma once

#include "runtime/core/plan.h"

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace fusec::rt {

/// Null on a miss. A hit on disk is counted in stats().
std::shared_ptr<const Kernel> findKernel(const std::string &key);
void storeKernel(const std::shared_ptr<const Kernel> &kernel);
/// Empties the half in memory, as if this were a new process.
void forgetKernels();

/// The half on disk, for any bytes under any key.
std::optional<std::string> readCacheEntry(std::string_view key);
void writeCacheEntry(std::string_view key, std::string_view bytes);

/// The `cache_dir` setting, or fusec/ in the user's cache folder. Empty if there is none.
std::string cacheFolder();

struct CacheUsage {
  int64_t entries = 0;
  int64_t bytes = 0;
};

/// Of the half on disk.
CacheUsage cacheUsage();
/// Empties both halves, leaving alone the files that are not ours. Returns what was removed.
CacheUsage clearCache();

} // namespace fusec::rt
