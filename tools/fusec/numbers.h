// Numbers on the command line.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace fusec::cli {

/// Nothing unless all of `text` is a number that a T can hold.
template <class T>
std::optional<T> parseNumber(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end())
    return std::nullopt;
  return value;
}

} // namespace fusec::cli
