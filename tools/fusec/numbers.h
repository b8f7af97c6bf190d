// Numbers on the command line.
#pragma once

#include <charconv>
#include <complex>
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

/// As Python writes one, less the brackets: 3, 2j or 1.5-2e3j.
inline std::optional<std::complex<double>> parseComplex(std::string_view text) {
  double first = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), first);
  const std::string_view rest(end, text.end());
  if (error != std::errc())
    return std::nullopt;
  if (rest.empty() || rest == "j")
    return rest.empty() ? std::complex(first, 0.0) : std::complex(0.0, first);
  if (rest.find_first_of("+-") != 0 || !rest.ends_with('j'))
    return std::nullopt;
  const std::string_view digits = rest.substr(1, rest.size() - 2);
  const std::optional<double> second = parseNumber<double>(digits);
  if (!second || digits.starts_with('-'))
    return std::nullopt;
  return std::complex(first, rest.starts_with('-') ? -*second : *second);
}

} // namespace fusec::cli
