// Listing a full cache takes longer than compiling a kernel. So each writer appends to a tally
// file, a byte for each KiB, which needs no lock; the folder is listed only when the tally says
// that it is full, and the tally is then set right.
#include "runtime/cache/folder.h"

#include "fusec/settings.h"
#include "runtime/io/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace fusec::rt {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kTallyUnit = 1 << 10;
/// A draft this old is of a writer that was killed.
constexpr std::chrono::hours kAbandoned(1);

struct File {
  fs::path path;
  int64_t bytes = 0;
  fs::file_time_type used;
  bool isDraft = false;
};

fs::path tallyIn(const std::string &folder) { return fs::path(folder) / "tally"; }
int64_t unitsOf(int64_t bytes) { return (bytes + kTallyUnit - 1) / kTallyUnit; }

/// Others may be adding and removing files meanwhile.
std::vector<File> ourFiles(const std::string &folder) {
  std::vector<File> files;
  std::error_code listing;
  for (fs::directory_iterator entry(folder, listing), end; !listing && entry != end;
       entry.increment(listing)) {
    const std::string name = entry->path().filename();
    File file = {.path = entry->path(), .isDraft = name.starts_with(kDraftPrefix)};
    if (!file.isDraft && !name.ends_with(kEntryExtension))
      continue;
    std::error_code noSize, noTime;
    file.bytes = static_cast<int64_t>(entry->file_size(noSize));
    file.used = entry->last_write_time(noTime);
    if (!noSize && !noTime)
      files.push_back(std::move(file));
  }
  return files;
}

void count(CacheUsage &usage, const File &file) {
  usage.entries += file.isDraft ? 0 : 1;
  usage.bytes += file.bytes;
}

/// It makes room for a quarter more, so that the next listing is far off.
void evict(const std::string &folder, int64_t limit) {
  std::vector<File> files = ourFiles(folder);
  std::ranges::sort(files, {}, &File::used);
  int64_t units = 0;
  for (const File &file : files)
    units += unitsOf(file.bytes);
  const int64_t enough = units > limit ? limit - limit / 4 : limit;
  std::error_code ignored;
  for (const File &file : files) {
    if (file.isDraft ? fs::file_time_type::clock::now() - file.used > kAbandoned : units > enough) {
      fs::remove(file.path, ignored);
      units -= unitsOf(file.bytes);
    }
  }
  fs::resize_file(tallyIn(folder), units, ignored);
}

} // namespace

CacheUsage measureFolder(const std::string &folder) {
  CacheUsage usage;
  for (const File &file : ourFiles(folder))
    count(usage, file);
  return usage;
}

CacheUsage emptyFolder(const std::string &folder) {
  CacheUsage usage;
  std::error_code ignored;
  for (const File &file : ourFiles(folder))
    if (fs::remove(file.path, ignored))
      count(usage, file);
  if (!folder.empty())
    fs::remove(tallyIn(folder), ignored);
  return usage;
}

void noteWritten(const std::string &folder, int64_t bytes) {
  const int64_t limit = unitsOf(int64_t{settings().cache_limit} << 20);
  const int64_t units = unitsOf(bytes);
  std::ofstream(tallyIn(folder), std::ios::app) << std::string(units, '.');
  std::error_code error;
  const auto tally = static_cast<int64_t>(fs::file_size(tallyIn(folder), error));
  // A tally that has just been made knows nothing of what was there.
  if (error || tally <= units || tally > limit)
    evict(folder, limit);
}

void noteUsed(const std::string &entry) { utimensat(AT_FDCWD, entry.c_str(), nullptr, 0); }

} // namespace fusec::rt
