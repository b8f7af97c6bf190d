// A kernel computes, moves memory and waits, all at once, and takes a little longer than the
// slowest of the three.

#include "compiler/analysis/stencil/estimate.h"

#include <cmath>

namespace fusec::compiler::stencil {
namespace {

/// For addresses, masks and the loop.
constexpr int kBaseRegisters = 28, kBaseInstructions = 10;
/// What a multiprocessor must have under way for memory to run at full speed.
constexpr double kBytesInFlight = 48 * 1024;

double real(int64_t count) { return static_cast<double>(count); }
int wordsOf(const Node &node) { return itemsize(node.op.dtype) > 4 ? 2 : 1; }

double instructionsFor(const Stencil &stencil, const Node &node, const Flow &flow) {
  auto points = real(std::ssize(flow.pointsOf(node)));
  if (node.op.isAccess())
    return points / vectorWidth(stencil, node, flow.patch, kInterior) + kAccessInstructions;
  if (node.op.kind != NodeKind::Map)
    return points;
  // Other instructions issue while a 64-bit one takes its second slot.
  const Node &operand = stencil.nodes[node.op.operands.back()];
  return points * fuse::instructionCost(node.op.mapKind(), operand.op.dtype, node.op.approximate) *
         (wordsOf(operand) == 2 ? 0.7 : 1);
}

/// How much of what a block reads has left the cache by the time that a neighbour reads it too.
double missRate(const Tiling &tiling, const Work &work, double turns, double blocks,
                const rt::Target &target) {
  double bytes = blocks * turns * real(tiling.tile.extent(kY) * tiling.tile.extent(kX)) *
                 (work.loadedBytes + work.storedBytes);
  return std::min(1.0, std::pow(bytes / (1.5 * real(target.cacheBytes)), 3));
}

} // namespace

Work::Work(const Stencil &stencil, const Flow &flow)
    : instructions(kBaseInstructions), registers(kBaseRegisters) {
  // What only a border needs counts in part: some tiles are there, and the others wait for them.
  double borderShare = stencil.grid.rank == 3 ? 0.4 : 0.15;
  int widest = 1;
  for (auto [node, own] : llvm::zip_equal(stencil.nodes, flow.nodes)) {
    auto points = static_cast<int>(flow.pointsOf(node).size());
    if (node.op.kind == NodeKind::Load && own.source == Source::Once)
      registers += points * wordsOf(node);
    if (node.op.kind == NodeKind::Load && own.source == Source::Anywhere)
      instructions += 1;
    if (!own.streams())
      continue;
    widest = std::max(widest, points * wordsOf(node));
    instructions += instructionsFor(stencil, node, flow) *
                    (own.inInterior && own.chosen == 0 ? 1 : borderShare);
    if (!node.op.isAccess() || !own.inInterior || node.bounded != stencil.grid.all())
      continue;
    int bytes = itemsize(node.op.dtype), width = vectorWidth(stencil, node, flow.patch, kInterior);
    (node.isOutput() ? storedBytes : loadedBytes) += stencil.repeatsLoad(node) ? 0 : bytes;
    cacheBytes += real(points * bytes * (flow.patch[kX] / width + 1));
    unaligned |= width < std::min<int64_t>(flow.patch[kX], rt::kVectorBytes / bytes);
  }

  int fetched = 0;
  for (const Queue &queue : flow.queues) {
    const Node &node = stencil.nodes[queue.node];
    int64_t length = queue.newest - *queue.oldest[kBorder];
    queued += static_cast<int>(length) * wordsOf(node);
    longestQueue = std::max(longestQueue, length);
    if (!flow.isOutside(queue.point) || !queue.oldest[kInterior])
      continue;
    Source source = flow.nodes[queue.node].source;
    double width = real(flow.patch[kX]), trips = flow.crossesWarps(queue) ? 2 : 1;
    if (source == Source::Loaded) {
      width = vectorWidth(stencil, node, flow.patch, kInterior);
      trips = 1.5 * real(flow.patch[kX]) / width;
      waits = true;
    }
    bool shuffled = source == Source::Computed && !flow.crossesWarps(queue);
    instructions += shuffled ? wordsOf(node) : 1 / width;
    cacheBytes += 4 * wordsOf(node) * trips;
    fetched += source == Source::Computed ? 0 : wordsOf(node);
  }
  // While a queue moves on, its oldest row and its newest are both held.
  registers += queued * 5 / 4 + 3 * widest + std::min(fetched / 2, 24);
}

double estimateSeconds(const Stencil &stencil, const Tiling &tiling, const Work &work,
                       int64_t resident, const CostModel &cost) {
  const Tile &tile = tiling.tile;
  const SharedLayout &shared = tiling.shared;
  double multiprocessors = cost.target.multiprocessors, threads = real(tile.blockThreads());
  double blocks =
      std::ceil(real(llvm::product_of(tiling.blocks(stencil.domain))) / multiprocessors);
  double together = std::min(blocks, real(resident)), waves = std::ceil(blocks / together);
  int64_t rows = tiling.margin(kZ) + tiling.segment + tiling.flow.after[kZ];
  double turns = real(llvm::divideCeilSigned(rows, tile.unroll) * tile.unroll);

  // To issue at every cycle takes many warps, other blocks during a barrier, and no spills.
  double slots = std::max(work.instructions, work.cacheBytes) * (1 + 64 / (together * threads)) *
                 (shared.planes.empty() ? 1 : 1.15) *
                 (shared.rings.empty() ? 1
                  : threads > 32       ? 1.15
                                       : 1.25) *
                 (1 + std::max(0, work.registers - tiling.registers) / 16.0);
  double computing = cost.compute(multiprocessors * blocks * threads * turns * slots);

  double misses = missRate(tiling, work, turns, together * multiprocessors, cost.target);
  double read = shared.rings.empty() ? real(tile.extent(kY) * tile.extent(kX)) : 0;
  for (const Ring &ring : shared.rings)
    read += real(ring.box[kY] * ring.box[kX]) / real(std::ssize(shared.rings));
  double halo = read / real(tiling.pitch(kY) * tiling.pitch(kX));
  // Tiles side by side keep roughly in step, but even the cache's bandwidth is not free.
  double again = misses * (turns / real(tiling.segment) - 1) + (0.1 + 0.2 * misses) * (halo - 1);
  double lineBytes = real(tile.extent(kX)) * std::max(work.storedBytes, 1);
  double inFlight = together * real(tile.extent(kY) * tile.extent(kX)) *
                    std::max(work.loadedBytes, 1) * std::max(1, tile.ahead + tile.early);
  double slowdown = (1.02 + 0.14 * misses) * (work.unaligned || work.waits ? 1.25 : 1) *
                    (lineBytes < 256 ? 1.2 : 1) *
                    std::max(1.0, std::pow(kBytesInFlight / inFlight, 0.3));
  double moving = slowdown * cost.move(real(volumeOf(stencil.domain)) *
                                       (work.storedBytes + work.loadedBytes * (1 + again)));

  double waiting = waves * (1 + turns * (work.waits ? 0.4 : 0.12)) * cost.roundTrip();

  // The last wave ends unevenly, and may not be full.
  double tail = 1 + 0.15 / waves + 0.5 * (waves * together / blocks - 1);
  constexpr double kSharpness = 5;
  return cost.launch() +
         tail * std::pow(std::pow(computing, kSharpness) + std::pow(moving, kSharpness) +
                             std::pow(waiting, kSharpness),
                         1 / kSharpness);
}

} // namespace fusec::compiler::stencil
