// The commands that tell of the machine: info and cache.

#include "compiler/pipeline/pipeline.h"
#include "fusec/device.h"
#include "fusec/settings.h"
#include "runtime/cache/kernel_cache.h"
#include "runtime/core/shapes.h"
#include "tools/fusec/report.h"

#include <fmt/format.h>

namespace fusec::cli {
namespace {

ExitCode reportCache(const Request &request, std::string_view verb, rt::CacheUsage usage) {
  const std::string folder = rt::cacheFolder();
  const int64_t limit = int64_t{settings().cache_limit} << 20;
  report(request,
         folder.empty()
             ? "The kernel cache is off.\n"
             : fmt::format("{}: {} {} entries, {}; the limit is {}\n", folder, verb, usage.entries,
                           rt::formatBytes(usage.bytes), rt::formatBytes(limit)),
         {{"folder", folder},
          {"entries", usage.entries},
          {"bytes", usage.bytes},
          {"limit_bytes", limit}});
  return ExitCode::Success;
}

} // namespace

ExitCode info(const Request &request) {
  const Device chosen = default_device();
  std::string text =
      fmt::format("fusec {}, with LLVM {}\n\nDevices:\n", FUSEC_VERSION, compiler::llvmVersion());
  Json json = {{"version", FUSEC_VERSION},
               {"llvm", compiler::llvmVersion()},
               {"default_device", chosen.name()}};
  for (const Device device : devices()) {
    const DeviceInfo about = device.info();
    text += fmt::format("  {:<10} {}", device.name(), about.model);
    if (!about.driver.empty())
      text += fmt::format(", {}, {} multiprocessors, {}, CUDA {}", about.arch,
                          about.multiprocessors, rt::formatBytes(about.memory_bytes), about.driver);
    text += device == chosen ? " (the default)\n" : "\n";
    json["devices"].push_back({{"name", device.name()},
                               {"model", about.model},
                               {"arch", about.arch},
                               {"multiprocessors", about.multiprocessors},
                               {"memory_bytes", about.memory_bytes},
                               {"driver", about.driver}});
  }

  Settings inForce = settings();
  inForce.device = chosen.name();
  inForce.cache_dir = rt::cacheFolder();
  text += "\nSettings:\n";
#define FUSEC_ROW(type, member, initial, variable, meaning)                                        \
  text += fmt::format("  {}={}\n", variable, inForce.member);                                      \
  json["settings"][#member] = inForce.member;
  FUSEC_SETTINGS(FUSEC_ROW)
#undef FUSEC_ROW
  report(request, text, json);
  return ExitCode::Success;
}

ExitCode showCache(const Request &request) {
  return reportCache(request, "holds", rt::cacheUsage());
}

ExitCode clearCache(const Request &request) {
  return reportCache(request, "removed", rt::clearCache());
}

} // namespace fusec::cli
