// A small scanner, and the two things that are looked for with it.
#include "compiler/api/cuda/source_text.h"

#include "runtime/io/files.h"

#include <algorithm>
#include <filesystem>
#include <limits>
#include <optional>
#include <span>

namespace fusec::api {
namespace {

namespace fs = std::filesystem;
using Tokens = std::span<const std::string_view>;

bool isWordCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}
bool isWord(std::string_view token) { return isWordCharacter(token.front()); }

/// The length of what `text` starts with.
size_t lengthOfFirst(std::string_view text) {
  auto through = [&](std::string_view end, size_t from) {
    return std::min(text.find(end, from), text.size() - end.size()) + end.size();
  };
  if (text.starts_with("/*"))
    return through("*/", 2);
  size_t end = 1;
  if (text.starts_with("//") || text.front() == '#') {
    while (end < text.size() && text[end] != '\n')
      end += text.substr(end).starts_with("\\\r\n") ? 3 : text[end] == '\\' ? 2 : 1;
  } else if (text.front() == '"' || text.front() == '\'') {
    while (end < text.size() && text[end] != text.front() && text[end] != '\n')
      end += text[end] == '\\' ? 2 : 1;
    ++end;
  } else if (isWordCharacter(text.front())) {
    while (end < text.size() && (isWordCharacter(text[end]) || text[end] == '\''))
      ++end;
  }
  return std::min(end, text.size());
}

/// Calls `visit` with each piece of the text that is neither a space nor a comment.
void scan(std::string_view text, const auto &visit) {
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, lengthOfFirst(text));
    text.remove_prefix(piece.size());
    if (std::isspace(static_cast<unsigned char>(piece.front())) == 0 && !piece.starts_with("//") &&
        !piece.starts_with("/*"))
      visit(piece);
  }
}

/// `tokens` start just after the opening bracket.
std::vector<std::string> parameterNames(Tokens tokens) {
  std::vector<std::string> names(1);
  int depth = 0, words = 0;
  for (const std::string_view token : tokens) {
    depth += token == "(" || token == "<" || token == "[";
    depth -= token == ")" || token == ">" || token == "]";
    if (depth < 0)
      break;
    if (depth == 0 && token == ",") {
      names.emplace_back();
      words = 0;
    } else if (token == "=") {
      words = std::numeric_limits<int>::min();
    } else if (depth == 0 && isWord(token) && token != "const" &&
               !token.starts_with("__restrict") && ++words > 1) {
      names.back() = token;
    }
  }
  return names;
}

/// `tokens` start just after `__global__`. Attributes such as `__launch_bounds__` are passed over.
std::optional<KernelDeclaration> declarationAt(Tokens tokens) {
  for (size_t i = 0; i + 1 < tokens.size() && tokens[i] != "{" && tokens[i] != ";"; ++i)
    if (tokens[i + 1] == "(" && isWord(tokens[i]) && !tokens[i].starts_with("__"))
      return KernelDeclaration{std::string(tokens[i]), false,
                               parameterNames(tokens.subspan(i + 2))};
  return std::nullopt;
}

void follow(std::string_view text, const fs::path &path, const std::vector<std::string> &folders,
            Included &included) {
  scan(text, [&](std::string_view piece) {
    const std::vector<std::string_view> words = tokensOf(piece.substr(1));
    if (piece.front() != '#' || words.empty() || words.front() != "include")
      return;
    const size_t open = piece.find_first_of("\"<"), close = piece.find_first_of("\">", open + 1);
    if (open == std::string_view::npos || close == std::string_view::npos ||
        (words.size() > 1 && isWord(words[1]))) {
      included.isComplete = false;
      return;
    }
    // Every candidate counts, so that the order in which NVRTC tries them does not matter.
    std::vector<fs::path> candidates{path.parent_path(), "."};
    candidates.insert(candidates.end(), folders.begin(), folders.end());
    for (const fs::path &folder : candidates) {
      std::error_code ignored;
      const fs::path header =
          fs::canonical(folder / piece.substr(open + 1, close - open - 1), ignored);
      const auto isKnown = [&](const auto &file) { return file.first == header; };
      if (!fs::is_regular_file(header, ignored) || std::ranges::any_of(included.files, isKnown))
        continue;
      const std::string contents = rt::readFile(header);
      included.files.emplace_back(header, contents);
      follow(contents, header, folders, included);
    }
  });
}

} // namespace

std::vector<std::string_view> tokensOf(std::string_view text) {
  std::vector<std::string_view> tokens;
  scan(text, [&](std::string_view piece) {
    if (piece.find_first_of("#\"'") != 0)
      tokens.push_back(piece);
  });
  return tokens;
}

std::vector<KernelDeclaration> kernelsIn(std::string_view text) {
  const std::vector<std::string_view> tokens = tokensOf(text);
  std::vector<KernelDeclaration> kernels;
  // For each open brace, the namespaces around what it holds.
  std::vector<std::string> scopes(1);
  size_t start = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Tokens statement = Tokens(tokens).subspan(start, i - start);
    if (tokens[i] == "{") {
      std::string scope = scopes.back();
      const auto keyword = std::ranges::find(statement, "namespace");
      for (auto word = keyword; word != statement.end(); ++word)
        if (word != keyword && isWord(*word))
          scope += std::string(*word) + "::";
      scopes.push_back(scope);
    } else if (tokens[i] == "}" && scopes.size() > 1) {
      scopes.pop_back();
    } else if (tokens[i] == "__global__") {
      std::optional<KernelDeclaration> kernel = declarationAt(Tokens(tokens).subspan(i + 1));
      if (!kernel)
        continue;
      kernel->name = scopes.back() + kernel->name;
      kernel->isTemplate = std::ranges::count(statement, "template") > 0;
      if (std::ranges::count(kernels, kernel->name, &KernelDeclaration::name) == 0)
        kernels.push_back(std::move(*kernel));
    }
    if (tokens[i] == "{" || tokens[i] == "}" || tokens[i] == ";")
      start = i + 1;
  }
  return kernels;
}

Included headersOf(std::string_view text, const std::string &path,
                   const std::vector<std::string> &folders) {
  Included included;
  follow(text, path, folders, included);
  return included;
}

} // namespace fusec::api
