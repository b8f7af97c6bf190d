// Finding those of NVIDIA's libraries that are opened at run time.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace fusec::rt {

struct LibraryRelease {
  const char *file;
  /// Where NVIDIA's Python package puts it.
  const char *packageFolder;
  /// The oldest driver that runs it, as cuDriverGetVersion numbers them.
  int driver;
};

/// Opens the newest of the releases that the driver can run, or gives null. With no GPU, any will
/// do.
void *openNvidiaLibrary(std::span<const LibraryRelease> newestFirst);

/// Says where Python's packages are, among which NVIDIA's may hold a copy.
void setPackageFolders(std::vector<std::string> folders);

} // namespace fusec::rt
