// Tries each shape of patch, of block and of segment that the registers and the shared memory
// allow.

#include "compiler/analysis/stencil/estimate.h"
#include "fusec/settings.h"
#include "runtime/core/tensor_maps.h"

#include <set>

namespace fusec::compiler::stencil {
namespace {

constexpr int kWarpThreads = 32, kSchedulers = 4, kRegistersPerScheduler = 16384;
constexpr int kMaxRegisters = 255, kRegisterUnit = 8, kMaxResidentBlocks = 32;
/// Of each block's shared memory, for the driver.
constexpr int kReservedSharedBytes = 1024;
constexpr int64_t kMaxGridExtent = 65535;
/// What is left of CUDA's 4 KB, beside the sizes that every kernel takes.
constexpr int kParameterBytes = 3400;
/// A longer loop outgrows the instruction cache, and takes long to compile.
constexpr double kMaxLoopInstructions = 1400;
constexpr int64_t kMaxUnroll = 3;

/// An upper bound.
int parameterBytes(const Stencil &stencil) {
  constexpr int kNumber = 8, kAccess = 4 * kNumber, kTensorMap = 192;
  int bytes = 0;
  std::set<std::pair<Axis, Interval>> spans;
  for (const Node &node : stencil.nodes) {
    if (node.op.isAccess() && node.bounded != 0)
      bytes += stencil.isWholeLoad(node) ? kTensorMap : kAccess;
    else if (node.op.operands.empty() || node.isOutput())
      bytes += kNumber;
    for (Axis axis : kAxes)
      if (node.bounded & bit(axis) && spans.insert({axis, node.box[axis]}).second)
        bytes += 3 * kNumber;
  }
  return bytes;
}

class Search {
public:
  Search(const Stencil &stencil, const Interior &interior, const CostModel &cost)
      : stencil(stencil), interior(interior), cost(cost), target(cost.target),
        rank(stencil.grid.rank) {}

  std::optional<Tiling> run() && {
    bool wide = llvm::any_of(stencil.nodes, [&](const Node &node) {
      return node.op.isAccess() && node.variesAlong(kX) && itemsize(node.op.dtype) == 8;
    });
    int64_t vector = wide ? 2 : 4;
    for (int64_t x = vector; x <= vector * (rank == 1 ? 4 : 2); x *= 2)
      for (int64_t y = 1; y <= (rank == 3 ? 4 : 1); y *= 2)
        if (!tryPatch({1, y, x}))
          break;
    return std::move(best);
  }

private:
  /// Whether it leaves registers for a larger one.
  bool tryPatch(const Offset &patch) {
    bool copies = target.copiesTiles && settings().tile_copies && rank > 1;
    std::vector<bool> stageable;
    for (auto [node, live] : llvm::zip_equal(stencil.nodes, interior.live))
      stageable.push_back(live && copies && isStageable(stencil, node, patch));
    bool hasRoom = false;
    for (Supply supply : {Supply::Neighbours, Supply::Cache, Supply::Tiles}) {
      if (supply == Supply::Tiles && !llvm::is_contained(stageable, true))
        continue;
      // Eager or not, the instructions are the same.
      std::optional<std::pair<Tiling, Work>> leanest;
      for (bool eager : {false, true}) {
        Tile tile{.patch = patch, .supply = supply, .eager = eager};
        tile.ahead = rank == 1 ? 0 : supply == Supply::Neighbours ? 2 : 1;
        Flow flow(stencil, interior, tile, stageable);
        Work work(stencil, flow);
        if (!leanest || work.registers < leanest->second.registers)
          leanest.emplace(Tiling{tile, std::move(flow)}, work);
      }
      auto &[tiling, work] = *leanest;
      hasRoom |= work.registers < kMaxRegisters;
      if (work.registers <= kMaxRegisters || !best)
        tryFlow(tiling, work);
    }
    return hasRoom;
  }

  void tryFlow(Tiling &tiling, Work work) {
    Tile &tile = tiling.tile;
    tile.unroll = static_cast<int>(
        std::clamp<int64_t>(static_cast<int64_t>(kMaxLoopInstructions / work.instructions), 1,
                            std::min(work.longestQueue + 1, kMaxUnroll)));
    if (tile.unroll <= work.longestQueue)
      work.instructions += static_cast<double>(work.queued) / tile.unroll;

    // A prefetch would push out of the cache the neighbours that are yet to be loaded from it.
    llvm::SmallVector<int> earlies{rank == 1 || work.waits ? 0 : 2};
    if (tile.supply == Supply::Tiles)
      earlies = {2, 4, 8};
    for (int early : earlies) {
      for (int64_t lanes : {32, 16, 8}) {
        for (int64_t threads : {32, 64, 128, 256, 384, 512, 1024}) {
          tile.early = early;
          tile.threads = {1, threads / lanes, lanes};
          if (threads <= target.maxBlockThreads && (rank == 3 || threads == lanes))
            tryBlock(tiling, work);
        }
      }
    }
  }

  void tryBlock(Tiling &tiling, const Work &work) {
    int64_t threads = tiling.tile.blockThreads(), warps = threads / kWarpThreads;
    auto wanted =
        static_cast<int64_t>(llvm::alignTo(std::min(work.registers, kMaxRegisters), kRegisterUnit));
    int64_t resident =
        std::min<int64_t>({kRegistersPerScheduler / (wanted * kWarpThreads) * kSchedulers / warps,
                           target.threadsPerMultiprocessor / threads, kMaxResidentBlocks});
    if (resident == 0 || tiling.pitch(kY) < 1 || tiling.pitch(kX) < 1)
      return;
    tiling.shared = layOutShared(stencil, tiling.flow, tiling.tile);
    resident = std::min(resident, target.sharedBytesPerMultiprocessor /
                                      (tiling.shared.bytes + kReservedSharedBytes));
    Offset blocks = tiling.blocks(stencil.domain);
    if (resident == 0 || tiling.shared.bytes > target.sharedBytes || blocks[kY] > kMaxGridExtent ||
        !copiesRings(tiling))
      return;
    int64_t sharers = llvm::divideCeilSigned(resident * warps, kSchedulers) * kWarpThreads;
    tiling.registers = static_cast<int>(std::min<int64_t>(
        kMaxRegisters, kRegistersPerScheduler / sharers / kRegisterUnit * kRegisterUnit));

    // Segments that fill a part of a wave, or just fill some whole ones.
    int64_t rows = stencil.domain[kZ].size(), capacity = resident * target.multiprocessors;
    for (int64_t quarters : {1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128}) {
      int64_t segments = capacity * quarters / 4 / (blocks[kY] * blocks[kX]);
      tiling.segment =
          llvm::divideCeilSigned(rows, std::clamp<int64_t>(segments, 1, kMaxGridExtent));
      tiling.seconds = estimateSeconds(stencil, tiling, work, resident, cost);
      if (!best || tiling.seconds < best->seconds)
        best = tiling;
      if (tiling.segment == 1)
        break;
    }
  }

  bool copiesRings(const Tiling &tiling) const {
    return llvm::all_of(tiling.shared.rings, [&](const Ring &ring) {
      rt::TensorMap map = tensorMapOf(stencil, ring);
      return rt::suitsTileCopies(map.dtype, map.shape, map.strides, map.box);
    });
  }

  const Stencil &stencil;
  const Interior &interior;
  const CostModel &cost;
  const rt::Target &target;
  int rank;
  std::optional<Tiling> best;
};

} // namespace

std::optional<Tiling> chooseTiling(const Stencil &stencil, const Interior &interior,
                                   const CostModel &cost) {
  if (parameterBytes(stencil) > kParameterBytes)
    return std::nullopt;
  return Search(stencil, interior, cost).run();
}

} // namespace fusec::compiler::stencil
