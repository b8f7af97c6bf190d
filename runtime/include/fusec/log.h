// Where fusec's log goes. The `log` setting says how much of it.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace fusec {

enum class LogLevel : uint8_t { Debug, Info, Warning, Error, Off };

/// It is called on any thread, on several at once, and up to the end of the process. It must not
/// call fusec. If it throws, the line is lost.
using LogSink = std::function<void(LogLevel level, std::string_view message)>;

/// Sends later lines to `sink`; or, if that is empty, to standard error again.
void set_log_sink(LogSink sink);

} // namespace fusec
