// What can be read from CUDA C++ without compiling it. Macros are not expanded, and both sides of
// an #if count.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fusec::api {

/// Words, and single other characters, without comments, strings and directives.
std::vector<std::string_view> tokensOf(std::string_view text);

struct KernelDeclaration {
  /// With its namespaces.
  std::string name;
  bool isTemplate = false;
  /// The names, some of which may be empty.
  std::vector<std::string> parameters;
};
std::vector<KernelDeclaration> kernelsIn(std::string_view text);

struct Included {
  /// The path and then the contents of each header that was found, directly or through others.
  std::vector<std::pair<std::string, std::string>> files;
  /// False if a macro names a header, which may then be any file.
  bool isComplete = true;
};
/// `path` is where the text lies.
Included headersOf(std::string_view text, const std::string &path,
                   const std::vector<std::string> &folders);

} // namespace fusec::api
