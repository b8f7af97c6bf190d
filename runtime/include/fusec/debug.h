// Seeing what runs: debug mode, ranges for a profiler, a timer, and counts of transfers.
#pragma once

#include "fusec/device.h"

#include <string>
#include <vector>

namespace fusec {

struct Debugging {
  /// Kernels keep their source lines and check their indices, and each launch is awaited.
  bool enabled = true;
  /// A kernel that writes a NaN where there was none is an error. This copies all that kernels
  /// write to the host.
  bool stop_at_nan = false;
};

/// Replaces the `debug` and `stop_at_nan` settings for the work that this thread enqueues while it
/// lives. Deferred operations are enqueued only when they are evaluated.
class DebugScope {
public:
  explicit DebugScope(Debugging wanted = {});
  ~DebugScope();
  DebugScope(const DebugScope &) = delete;
  DebugScope &operator=(const DebugScope &) = delete;

private:
  Debugging wanted_;
  const Debugging *outer_;
};

/// What holds on this thread.
Debugging debugging();
inline bool is_debugging() { return debugging().enabled; }

/// An NVTX range of this thread, which Nsight shows beside those of programs and kernels.
class ProfilerRange {
public:
  explicit ProfilerRange(const char *name);
  explicit ProfilerRange(const std::string &name) : ProfilerRange(name.c_str()) {}
  ~ProfilerRange();
  ProfilerRange(const ProfilerRange &) = delete;
  ProfilerRange &operator=(const ProfilerRange &) = delete;
};

/// Times, on the device, the work that a stream gets from now on. It is a ProfilerRange too.
class TimedRegion {
public:
  explicit TimedRegion(const std::string &name = "timed region",
                       const Stream &stream = current_stream())
      : range_(name), stream_(stream), start_(stream) {}

  /// Waits for the work that has been enqueued so far.
  [[nodiscard]] double seconds() const { return Event(stream_).seconds_since(start_); }

private:
  ProfilerRange range_;
  Stream stream_;
  Event start_;
};

struct Transfer {
  bool to_device = false;
  int64_t bytes = 0;
  /// "file:line" of the call that caused it. Empty for the functions of memory.h.
  std::string place;
};

/// Records this thread's copies between the host and any device, `cpu` included, while it lives.
class TransferScope {
public:
  TransferScope() : TransferScope(false) {}
  ~TransferScope();
  TransferScope(const TransferScope &) = delete;
  TransferScope &operator=(const TransferScope &) = delete;

  [[nodiscard]] const std::vector<Transfer> &transfers() const { return transfers_; }
  /// A line for each place and direction, with its count and its bytes.
  [[nodiscard]] std::string summary() const;

  /// For fusec's own libraries: comes before each copy.
  static void note(bool to_device, int64_t bytes);
  static void set_place_provider(std::string (*provider)());

protected:
  explicit TransferScope(bool forbids);

private:
  bool forbids_;
  TransferScope *outer_;
  // A scope is usually declared const.
  mutable std::vector<Transfer> transfers_;
};

/// Makes any such copy a usage error, which is thrown before it starts.
class NoTransferScope : TransferScope {
public:
  NoTransferScope() : TransferScope(true) {}
};

} // namespace fusec
