// The log, which goes to standard error. The `log` setting says how much of it.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace fusec::rt {

enum class LogLevel : uint8_t { Debug, Info, Warning, Error, Off };

std::optional<LogLevel> logLevelNamed(std::string_view name);
void writeLog(LogLevel level, fmt::string_view format, fmt::format_args arguments) noexcept;

template <class... Ts>
void logDebug(fmt::format_string<Ts...> format, Ts &&...arguments) noexcept {
  writeLog(LogLevel::Debug, format, fmt::make_format_args(arguments...));
}

template <class... Ts>
void logInfo(fmt::format_string<Ts...> format, Ts &&...arguments) noexcept {
  writeLog(LogLevel::Info, format, fmt::make_format_args(arguments...));
}

template <class... Ts>
void logWarning(fmt::format_string<Ts...> format, Ts &&...arguments) noexcept {
  writeLog(LogLevel::Warning, format, fmt::make_format_args(arguments...));
}

} // namespace fusec::rt
