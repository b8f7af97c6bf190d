// Reading and writing whole files. A failure is a usage error with the path and the system's
// reason.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace fusec::rt {

std::string readFile(const std::string &path);

/// How the name of a file that is still being written starts. A killed process leaves one behind.
inline constexpr std::string_view kDraftPrefix = ".fusec-";

/// Writes the pieces one after another. Readers see the earlier file or the new one, never a part,
/// and a failure leaves the earlier one whole. A pipe or a device is simply written to.
void writeFile(const std::string &path, std::initializer_list<std::string_view> pieces);

inline void writeFile(const std::string &path, std::string_view contents) {
  writeFile(path, {contents});
}

} // namespace fusec::rt
