// Settings and counters of the whole process.
#pragma once

#include <cstdint>
#include <string>

// X(type, member, default, environment variable, meaning)
#define FUSEC_SETTINGS(X)                                                                          \
  X(std::string, device, {}, "FUSEC_DEVICE", "the default device")                                 \
  X(std::string, cache_dir, {}, "FUSEC_CACHE_DIR", "the folder of the kernel cache, or off")       \
  X(int, cache_limit, 1024, "FUSEC_CACHE_LIMIT", "the most MiB that the kernel cache keeps")       \
  X(std::string, dump, {}, "FUSEC_DUMP", "a folder to which the compiler writes each stage")       \
  X(std::string, log, "warning", "FUSEC_LOG", "debug, info, warning, error or off")                \
  X(int, threads, 0, "FUSEC_THREADS", "the most threads that one call uses, or 0 for all cores")   \
  X(bool, debug, false, "FUSEC_DEBUG", "check bounds, keep lines, and wait after each launch")     \
  X(bool, stop_at_nan, false, "FUSEC_STOP_AT_NAN", "debug, and stop when a kernel writes a NaN")   \
  X(bool, blas, true, "FUSEC_BLAS", "compile large matrix products to calls of a library")         \
  X(bool, graphs, true, "FUSEC_GRAPHS", "replay programs of several kernels as CUDA graphs")       \
  X(bool, tile_copies, true, "FUSEC_TILE_COPIES", "let stencils load through TMA")                 \
  X(int, stencil_depth, 0, "FUSEC_STENCIL_DEPTH", "levels for each kernel, or 0 to choose")        \
  X(int, halo_rows, 8, "FUSEC_HALO_ROWS", "how deep a halo may grow before ranks exchange it")     \
  X(std::string, mpi_direct, "auto", "FUSEC_MPI_DIRECT", "whether MPI takes device pointers")      \
  X(int, mpi_timeout, 1800, "FUSEC_MPI_TIMEOUT", "seconds to wait for other ranks, or 0 for ever") \
  X(bool, fallback, true, "FUSEC_FALLBACK", "interpret a fusion whose kernel fails to compile")

namespace fusec {

struct Settings {
#define FUSEC_ROW(type, member, initial, ...) type member = initial;
  FUSEC_SETTINGS(FUSEC_ROW)
#undef FUSEC_ROW
};

/// The settings in force: at first, those of the environment. The reference stays valid, and what
/// it shows never changes.
const Settings &settings();

/// Replaces the settings for every thread. To change one, start from a copy of settings().
void configure(const Settings &wanted);

/// Counts since the process started.
struct Stats {
  int64_t kernels_compiled = 0;
  /// Kernels that were found in the cache on disk.
  int64_t disk_hits = 0;
  /// Kernels and library calls. Those of a `while_loop` that stays on a GPU count once, as do both
  /// sides of a `cond` there.
  int64_t launches = 0;
  /// Calls that went to a GPU as one CUDA graph.
  int64_t replays = 0;
  /// Fusions that were left to `reference` because their kernel failed to compile.
  int64_t fallbacks = 0;
};

Stats stats();

} // namespace fusec
