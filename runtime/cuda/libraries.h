// Finding those of NVIDIA's libraries that are opened at run time.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace fusec::rt {

/// libcuda, or null. Neither of these starts it.
void *openDriver();
/// As cuDriverGetVersion numbers them.
std::optional<int> systemDriverVersion();

struct LibraryRelease {
  const char *file;
  /// Where NVIDIA's Python package puts it.
  const char *packageFolder;
  /// The oldest driver that runs it, as cuDriverGetVersion numbers them.
  int driver;
  /// The oldest architecture that it supports.
  int arch = 0;
};

/// Opens the newest of the releases that supports sm_`arch` and that the driver can run, or gives
/// null. With no driver, any will do. A copy that `suits` refuses is taken only for want of others.
void *openNvidiaLibrary(std::span<const LibraryRelease> newestFirst, int arch,
                        const std::function<bool(void *library)> &suits = {});

/// Where a CUDA toolkit may be.
std::vector<std::filesystem::path> toolkitFolders();
/// The library that has this symbol, with links resolved.
std::filesystem::path fileThatHolds(const void *symbol);

/// Says where Python's packages are, among which NVIDIA's may hold a copy.
void setPackageFolders(std::vector<std::string> folders);

} // namespace fusec::rt
