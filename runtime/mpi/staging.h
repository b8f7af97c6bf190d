// Pinned memory, through which messages pass where MPI cannot take device pointers.
#pragma once

#include "runtime/mpi/communicator.h"

#include <vector>

namespace fusec::rt {

class Staging {
public:
  /// The same messages in pinned memory, which lasts until the next call. The sends are there once
  /// the stream has done what it now holds.
  struct Staged {
    std::vector<Transfer> sends, receives;
  };
  Staged begin(std::span<const Transfer> sends, std::span<const Transfer> receives,
               const Stream &stream);
  /// Enqueues the copies of what has arrived.
  void finish(const Staged &staged, std::span<const Transfer> receives, const Stream &stream);

private:
  std::shared_ptr<void> memory_;
  int64_t capacity_ = 0;
  std::optional<Device> device_;
  /// After the last copy that reads the memory.
  std::optional<Event> lastUse_;
};

} // namespace fusec::rt
