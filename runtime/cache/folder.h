// The folder of the cache's entries as a whole: what it holds, and keeping it within its limit.
#pragma once

#include "runtime/cache/kernel_cache.h"

namespace fusec::rt {

inline constexpr std::string_view kEntryExtension = ".entry";

CacheUsage measureFolder(const std::string &folder);
/// Leaves alone the files that are not ours. Returns what was removed.
CacheUsage emptyFolder(const std::string &folder);

/// Follows each write. If the folder is now over the limit, the entries that were used longest ago
/// go.
void noteWritten(const std::string &folder, int64_t bytes);
void noteUsed(const std::string &entry);

} // namespace fusec::rt
