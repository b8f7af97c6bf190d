// Writing to the log.
#pragma once

#include "fusec/log.h"

#include <fmt/format.h>

#include <optional>
#include <string_view>

namespace fusec::rt {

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
