// One buffer serves every exchange, since pinning memory takes far longer than a halo's copy.
#include "runtime/mpi/staging.h"

#include "runtime/device/backend.h"

#include <utility>

namespace fusec::rt {

Staging::Staged Staging::begin(std::span<const Transfer> sends, std::span<const Transfer> receives,
                               const Stream &stream) {
  Backend &backend = stream.device().backend();
  int64_t needed = 0;
  for (const std::span<const Transfer> transfers : {sends, receives})
    for (const Transfer &transfer : transfers)
      needed += transfer.bytes;
  if (const std::optional<Event> last = std::exchange(lastUse_, std::nullopt))
    last->synchronize();
  if (needed > capacity_ || device_ != stream.device()) {
    memory_ = backend.allocatePinned(needed);
    capacity_ = needed;
    device_ = stream.device();
  }

  auto *next = static_cast<std::byte *>(memory_.get());
  auto place = [&](const Transfer &transfer) {
    return Transfer{transfer.peer, std::exchange(next, next + transfer.bytes), transfer.bytes};
  };
  Staged staged;
  for (const Transfer &send : sends)
    backend.copy(CopyKind::ToHostLater, staged.sends.emplace_back(place(send)).data, send.data,
                 send.bytes, stream.handle());
  for (const Transfer &receive : receives)
    staged.receives.push_back(place(receive));
  return staged;
}

void Staging::finish(const Staged &staged, std::span<const Transfer> receives,
                     const Stream &stream) {
  for (size_t i = 0; i < receives.size(); ++i)
    stream.device().backend().copy(CopyKind::ToDeviceLater, receives[i].data,
                                   staged.receives[i].data, receives[i].bytes, stream.handle());
  lastUse_.emplace(stream);
  // What a gather of a whole array took is not worth keeping pinned.
  constexpr int64_t kMostKept = int64_t{256} << 20;
  if (capacity_ > kMostKept) {
    lastUse_->synchronize();
    memory_.reset();
    capacity_ = 0;
  }
}

} // namespace fusec::rt
