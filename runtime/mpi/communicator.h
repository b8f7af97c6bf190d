// What sharded arrays need of MPI. libfusec_mpi implements it, and nothing else includes mpi.h.
#pragma once

#include "fusec/device.h"

#include <functional>
#include <optional>
#include <span>
#include <string_view>

namespace fusec::rt {

/// One message, from or to device memory.
struct Transfer {
  int peer = 0;
  std::byte *data = nullptr;
  int64_t bytes = 0;
};

/// A private copy of one of the application's communicators. It lasts until the process ends. One
/// thread may use it at a time. No call waits for longer than the settings allow: it ends the job.
class Communicator {
public:
  /// Leaves in `later` the combination of the two.
  using Combine = std::function<void(const std::byte *earlier, std::byte *later)>;
  static constexpr size_t kDigests = 3;
  using Digests = std::array<uint64_t, kDigests>;

  virtual ~Communicator() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// Whether MPI does on every rank.
  [[nodiscard]] virtual bool takesDevicePointers() const = 0;

  /// Comes before each run of other calls. Returns, for each digest, whether every rank gave the
  /// same. If one has finished instead, the job ends with a message that names `place`.
  virtual std::array<bool, kDigests> compare(const Digests &digests, std::string_view place) = 0;
  /// Sends what the stream's earlier work leaves, and receives what its later work reads.
  /// `meanwhile` enqueues work that does not wait for the messages. Returns whether they went
  /// through pinned memory.
  virtual bool exchange(std::span<const Transfer> sends, std::span<const Transfer> receives,
                        const Stream &stream, const std::function<void()> &meanwhile) = 0;
  /// Combines host memory in the order of the ranks, and gives each of them the same bits.
  virtual void allReduce(std::span<std::byte> bytes, const Combine &combine) = 0;
  /// Prints the reason, and ends every process of the job.
  [[noreturn]] virtual void abort(std::string_view reason) = 0;
};

/// The way into libfusec_mpi for a binding, which opens it with dlopen.
struct MpiLibrary {
  static constexpr const char *kSymbol = "fusec_mpi_library";

  /// From a Fortran handle, or else that of all ranks. Its first call for each is collective.
  Communicator &(*communicator)(std::optional<int> handle);
  /// Ends the job, if MPI is running and has other ranks.
  void (*abandon)(std::string_view reason);
};

} // namespace fusec::rt
