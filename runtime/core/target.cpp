// A typical card of each architecture, for compiling with none at hand.
#include "runtime/core/target.h"

namespace fusec::rt {
namespace {

struct Card {
  int arch;
  int multiprocessors;
  int threadsPerMultiprocessor;
  int sharedKiBPerBlock;
  int sharedKiBPerMultiprocessor;
  int cacheMiB;
  double bytesPerSecond;
  double instructionsPerSecond;
};

/// In order. The limits hold for every card of the architecture; the sizes and rates are of the
/// one that is named. Target's defaults stand for sm_90.
constexpr Card kCards[] = {
    {70, 80, 2048, 96, 96, 6, 0.8e12, 7.8e12},       // V100
    {75, 40, 1024, 64, 64, 4, 0.3e12, 4.0e12},       // T4
    {80, 108, 2048, 163, 164, 40, 1.4e12, 9.7e12},   // A100
    {86, 82, 1536, 99, 100, 6, 0.8e12, 1.8e13},      // RTX 3090
    {89, 128, 1536, 99, 100, 72, 0.9e12, 4.1e13},    // RTX 4090
    {100, 148, 2048, 227, 228, 126, 7.0e12, 3.7e13}, // B200
    {120, 170, 1536, 99, 100, 96, 1.6e12, 5.2e13},   // RTX 5090
};

} // namespace

Target targetForArch(int arch) {
  constexpr Target kH100;
  if (arch == kH100.arch)
    return kH100;
  const Card *card = kCards;
  for (const Card &candidate : kCards)
    if (candidate.arch <= arch)
      card = &candidate;
  return {.arch = arch,
          .multiprocessors = card->multiprocessors,
          .threadsPerMultiprocessor = card->threadsPerMultiprocessor,
          .sharedBytes = card->sharedKiBPerBlock * 1024,
          .sharedBytesPerMultiprocessor = card->sharedKiBPerMultiprocessor * 1024,
          .maxClusterBlocks = arch > kH100.arch ? kPortableClusterBlocks : 1,
          .copiesTiles = arch > kH100.arch,
          .cacheBytes = int64_t{card->cacheMiB} << 20,
          .bytesPerSecond = card->bytesPerSecond,
          .instructionsPerSecond = card->instructionsPerSecond};
}

} // namespace fusec::rt
