// Errors and the log. Both format here, so that their callers compile none of fmt's machinery.
#include "fusec/settings.h"
#include "runtime/core/errors.h"
#include "runtime/core/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <mutex>

namespace fusec {
namespace {

/// Sets the sink if `next` is given, and returns the earlier one.
std::shared_ptr<const LogSink> accessSink(std::optional<std::shared_ptr<const LogSink>> next = {}) {
  static auto &mutex = *new std::mutex;
  static auto &sink = *new std::shared_ptr<const LogSink>;
  const std::lock_guard lock(mutex);
  return next ? std::exchange(sink, std::move(*next)) : sink;
}

} // namespace

void set_log_sink(LogSink sink) {
  accessSink(sink ? std::make_shared<const LogSink>(std::move(sink)) : nullptr);
}

Error::Error(ErrorKind kind, const std::string &message)
    : std::runtime_error(message), kind_(kind) {}

namespace rt {
namespace {

struct LevelRow {
  std::string_view name;
  LogLevel level;
  spdlog::level::level_enum spdlogLevel;
};
constexpr LevelRow kLevels[] = {{"debug", LogLevel::Debug, spdlog::level::debug},
                                {"info", LogLevel::Info, spdlog::level::info},
                                {"warning", LogLevel::Warning, spdlog::level::warn},
                                {"error", LogLevel::Error, spdlog::level::err},
                                {"off", LogLevel::Off, spdlog::level::off}};

/// Never destroyed, since destructors may log during the exit.
spdlog::logger &logger() {
  static spdlog::logger *const instance = [] {
    auto *made = new spdlog::logger("fusec", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("%n: %l: %v");
    made->set_level(spdlog::level::trace);
    return made;
  }();
  return *instance;
}

} // namespace

void throwError(ErrorKind kind, fmt::string_view format, fmt::format_args arguments) {
  const char *prefix = kind == ErrorKind::Internal ? "internal error: " : "";
  throw Error(kind, prefix + fmt::vformat(format, arguments));
}

std::optional<LogLevel> logLevelNamed(std::string_view name) {
  for (const LevelRow &row : kLevels)
    if (row.name == name)
      return row.level;
  return std::nullopt;
}

void writeLog(LogLevel level, fmt::string_view format, fmt::format_args arguments) noexcept {
  try {
    if (level < logLevelNamed(settings().log))
      return;
    const std::string message = fmt::vformat(format, arguments);
    if (const std::shared_ptr<const LogSink> sink = accessSink())
      (*sink)(level, message);
    else
      logger().log(kLevels[static_cast<int>(level)].spdlogLevel, message);
  } catch (...) {
    // A lost line is better than an exception from a destructor or through MLIR.
    return;
  }
}

} // namespace rt
} // namespace fusec
