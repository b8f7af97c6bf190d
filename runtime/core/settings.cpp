// Settings, read from the environment at first use, and the counters.
#include "fusec/settings.h"

#include "runtime/core/counters.h"
#include "runtime/core/errors.h"
#include "runtime/core/log.h"

#include <atomic>
#include <charconv>
#include <cstdlib>

namespace fusec {
namespace {

void parse(std::string &setting, const char * /*variable*/, std::string_view text) {
  setting = text;
}

bool meansOn(std::string_view text) { return text == "1" || text == "true" || text == "on"; }
bool meansOff(std::string_view text) { return text == "0" || text == "false" || text == "off"; }

void parse(bool &setting, const char *variable, std::string_view text) {
  setting = meansOn(text);
  if (!setting && !meansOff(text))
    rt::usageError("{} is '{}'. Set it to 0 or 1.", variable, text);
}

void parse(int &setting, const char *variable, std::string_view text) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), setting);
  if (error != std::errc() || end != text.data() + text.size())
    rt::usageError("{} is '{}'. Set it to a whole number.", variable, text);
}

/// Readers take no lock and may keep their reference, so no version is ever freed.
struct Version {
  Settings settings;
  const Version *earlier = nullptr;
};

Version *newVersion(Settings wanted) {
  if (!rt::logLevelNamed(wanted.log))
    rt::usageError("the log level (FUSEC_LOG) is '{}'. Use debug, info, warning, error or off.",
                   wanted.log);
  if (wanted.threads < 0)
    rt::usageError(
        "the number of threads (FUSEC_THREADS) is {}. Use 1 or more, or 0 for all cores.",
        wanted.threads);
  if (wanted.cache_limit < 1)
    rt::usageError(
        "the cache's limit (FUSEC_CACHE_LIMIT) is {} MiB. Use 1 or more; to keep nothing, "
        "set FUSEC_CACHE_DIR to off.",
        wanted.cache_limit);
  if (wanted.stencil_depth < 0)
    rt::usageError("the depth of stencils (FUSEC_STENCIL_DEPTH) is {}. Use 1 or more, or 0 to "
                   "leave it to the cost model.",
                   wanted.stencil_depth);
  if (wanted.halo_rows < 0)
    rt::usageError("the depth of halos (FUSEC_HALO_ROWS) is {}. Use 0 or more.", wanted.halo_rows);
  if (meansOn(wanted.mpi_direct) || meansOff(wanted.mpi_direct))
    wanted.mpi_direct = meansOn(wanted.mpi_direct) ? "on" : "off";
  else if (wanted.mpi_direct != "auto")
    rt::usageError("mpi_direct (FUSEC_MPI_DIRECT) is '{}'. Use auto, on or off.",
                   wanted.mpi_direct);
  if (wanted.mpi_timeout < 0)
    rt::usageError("the wait for other ranks (FUSEC_MPI_TIMEOUT) is {} seconds. Use 1 or more, or "
                   "0 for no limit.",
                   wanted.mpi_timeout);
  return new Version{std::move(wanted)};
}

Settings fromEnvironment() {
  Settings found;
#define FUSEC_ROW(type, member, initial, variable, meaning)                                        \
  if (const char *text = std::getenv(variable); text && *text)                                     \
    parse(found.member, variable, text);
  FUSEC_SETTINGS(FUSEC_ROW)
#undef FUSEC_ROW
  return found;
}

std::atomic<const Version *> &latest() {
  static std::atomic<const Version *> version = newVersion(fromEnvironment());
  return version;
}

} // namespace

const Settings &settings() { return latest().load(std::memory_order_acquire)->settings; }

void configure(const Settings &wanted) {
  std::atomic<const Version *> &current = latest();
  Version *version = newVersion(wanted);
  version->earlier = current.exchange(version);
}

rt::Counters &rt::counters() {
  static constinit Counters instance;
  return instance;
}

Stats stats() {
  const rt::Counters &counters = rt::counters();
  return {.kernels_compiled = counters.kernelsCompiled,
          .disk_hits = counters.diskHits,
          .launches = counters.launches,
          .replays = counters.replays,
          .fallbacks = counters.fallbacks};
}

} // namespace fusec
