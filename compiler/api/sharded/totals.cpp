// MPI's own operations lack the 16-bit floats, may drop a NaN, and take one dtype at a time. So all
// of a phase's totals travel as one array of bytes, which the host combines as `reference` would. A
// flag for each says whether it has a term yet, so that no rank needs an identity.
#include "compiler/api/sharded/totals.h"

#include "dialects/fuse/evaluate.h"
#include "fusec/memory.h"

#include <cstring>

namespace fusec::api {
namespace {

void absorb(const compiler::Total &total, const std::byte *term, std::byte *sum, std::byte &flag) {
  const DType dtype = total.area.dtype;
  const int64_t bytes = total.area.bytes(), step = itemsize(dtype);
  if (std::exchange(flag, std::byte{1}) == std::byte{0}) {
    std::memcpy(sum, term, bytes);
    return;
  }
  const fuse::Evaluator combine = fuse::evaluatorOf(total.combiner, dtype);
  for (int64_t at = 0; at < bytes; at += step) {
    fuse::Bits earlier = 0, later = 0;
    std::memcpy(&earlier, term + at, step);
    std::memcpy(&later, sum + at, step);
    later = combine(dtype, earlier, later, 0);
    std::memcpy(sum + at, &later, step);
  }
}

} // namespace

void allReduce(const compiler::Phase &phase, const std::byte *terms, std::byte *totals,
               rt::Communicator &ranks, const Stream &stream) {
  std::vector<std::byte> own(phase.terms.bytes());
  if (!own.empty())
    copy_to_host(own.data(), terms, std::ssize(own), stream);

  const int64_t flags = phase.totals.bytes();
  std::vector<std::byte> sums(flags + phase.combined.size());
  for (size_t i = 0; i < phase.combined.size(); ++i) {
    const compiler::Total &total = phase.combined[i];
    for (const int64_t term : total.terms)
      absorb(total, &own[term], &sums[total.area.offset], sums[flags + i]);
  }
  ranks.allReduce(sums, [&](const std::byte *earlier, std::byte *later) {
    for (size_t i = 0; i < phase.combined.size(); ++i)
      if (const compiler::Total &total = phase.combined[i]; earlier[flags + i] != std::byte{0})
        absorb(total, earlier + total.area.offset, later + total.area.offset, later[flags + i]);
  });
  copy_to_device(totals, sums.data(), flags, stream);
}

} // namespace fusec::api
