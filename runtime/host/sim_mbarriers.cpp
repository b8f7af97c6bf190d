// The bytes of a simulated mbarrier name its record, so whatever overwrites them destroys it.
#include "runtime/host/sim_mbarriers.h"

namespace fusec::rt {
namespace {

/// Added to a record's position, so that ordinary data is not taken for one.
constexpr uint64_t kTag = 0x6d62'6172'0000'0000;

uint64_t &wordAt(uint64_t address) { return *reinterpret_cast<uint64_t *>(address); }

} // namespace

void Mbarriers::clear() {
  all_.clear();
  for (std::vector<Phase> &phases : phases_)
    phases.clear();
}

void Mbarriers::initialise(uint64_t address, int arrivals) {
  wordAt(address) = kTag + all_.size();
  all_.push_back({address, arrivals, std::vector<int64_t>(threads_)});
}

Mbarrier *Mbarriers::find(uint64_t address) {
  const uint64_t position = wordAt(address) - kTag;
  return position < all_.size() && all_[position].address == address ? &all_[position] : nullptr;
}

void Mbarriers::guard(AddressRange tile, const Mbarrier &mbarrier) {
  const size_t rank = shared_.ownerOf(tile.begin);
  const size_t first = unitOf(rank, tile.begin), end = unitOf(rank, tile.end);
  std::vector<Phase> &phases = phases_[rank];
  phases.resize(std::max(phases.size(), end));
  std::fill_n(&phases[first], end - first, Phase{&mbarrier, mbarrier.ended});
}

std::optional<Phase> Mbarriers::unawaitedPhase(AddressRange range, int thread) const {
  const size_t rank = shared_.ownerOf(range.begin);
  const std::vector<Phase> &phases = phases_[rank];
  const size_t end = std::min(phases.size(), unitOf(rank, range.end - 1) + 1);
  for (size_t unit = unitOf(rank, range.begin); unit < end; ++unit)
    if (const Phase &phase = phases[unit];
        phase.mbarrier && phase.mbarrier->known[thread] <= phase.number)
      return phase;
  return std::nullopt;
}

void Mbarriers::shareKnowledge(size_t firstThread, size_t count) {
  for (Mbarrier &mbarrier : all_) {
    const auto known = std::span(mbarrier.known).subspan(firstThread, count);
    std::ranges::fill(known, std::ranges::max(known));
  }
}

} // namespace fusec::rt
