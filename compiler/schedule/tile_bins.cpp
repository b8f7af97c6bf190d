// Tiles a loop that scatters into few elements. Each block combines its points in shared memory,
// and sends only the totals on, so it has to stay for many points.

#include "compiler/schedule/tiler.h"

#include "dialects/simt/ops.h"

namespace fusec::compiler {
namespace {

/// Copies are made up to this size, at which a multiprocessor still holds all the threads it can.
constexpr int64_t kCopiedBytes = 16 * 1024;

} // namespace

bool tileBins(Tiler &tiler) {
  Tiled &tiled = tiler.tiled;
  Tiling &tiling = tiler.tiling;
  const Nest &nest = tiler.space.nest;
  const rt::Target &target = tiler.target;
  int64_t slots = 0;
  for (auto [id, node] : llvm::enumerate(nest.nodes)) {
    if (!node.op.accumulation())
      continue;
    int64_t bytes = nest.arrays[node.number].buffer.bytes,
            elements = bytes / itemsize(node.op.dtype);
    // Clearing the bins and sending them on must cost less than the points themselves would.
    int64_t affordable = nest.rows() / target.multiprocessors / elements;
    Bins bins{static_cast<int>(id),
              powerBelow(static_cast<double>(
                  std::min<int64_t>({kCopiedBytes / bytes, affordable / 64, simt::kWarpThreads})))};
    if (affordable == 0 || tiled.sharedBytes() + tiled.binBytes(bins) > target.sharedBytes)
      continue;
    tiling.bins.push_back(bins);
    slots += elements * bins.copies;
  }
  if (tiling.bins.empty())
    return false;

  tiler.chooseVector(kRow);
  tiling.rows.unroll = std::min(tiler.room(), 2 * tiler.wanted());
  double registers =
      kBaseRegisters + static_cast<double>(tiled.points()) * tiler.burden.registers / 2;
  // A few large blocks have fewer bins to send on than many small ones.
  tiling.rows.threads =
      std::max<int64_t>(tiler.blockThreads, target.maxBlockThreads / (registers > 64 ? 4 : 1));
  tiler.allowRegisters(registers);
  int64_t each =
      std::clamp<int64_t>(target.sharedBytesPerMultiprocessor / (tiled.sharedBytes() + 1024), 1,
                          target.threadsPerMultiprocessor / tiling.rows.threads);
  tiling.binBlocks =
      std::min({llvm::divideCeilSigned(tiled.vectors(kRow), tiling.rows.reach()),
                std::clamp<int64_t>(nest.rows() / slots / target.multiprocessors / 8, 1, each) *
                    target.multiprocessors});
  return true;
}

} // namespace fusec::compiler
