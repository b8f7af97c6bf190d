// Tiles a nest for one-thread blocks. The dim that runs along memory is cut into strips, and a
// block takes enough rows, or strips of rows, to be worth handing to a core.

#include "compiler/schedule/tiler.h"

#include "dialects/simt/ops.h"

#include <cmath>

namespace fusec::compiler {
namespace {

using llvm::divideCeilSigned;

/// A strip's accumulators stay in the first cache.
constexpr int64_t kMaxStrip = 1024;
/// A transposed read meets a new cache line at each point, and the next strip meets them again.
constexpr int64_t kTransposedStrip = 64;
constexpr int64_t kLanes = 8;
/// Cores that are slowed by other work then hold up little.
constexpr int kBlocksPerCore = 4;

/// Every lane of a strip has a word for each member of each accumulator.
int64_t longestStrip(const Tiled &tiled) {
  int64_t words = 1;
  for (const NestNode &node : tiled.space.nest.nodes)
    if (node.op.sweeps())
      words += tiled.space.heldPoints() * std::ssize(tiled.space.nest.tupleOf(node.op));
  return std::clamp<int64_t>(simt::kCpuSharedBytes / 8 / words, 1, kMaxStrip);
}

void stripRows(Tiler &tiler, int64_t blocks) {
  Space &space = tiler.space;
  llvm::SmallVector<int> dims = space.spread(kRow);
  if (dims.empty())
    return;
  int inner = dims.pop_back_val();
  int64_t extent = space.dims[inner].extent, length = longestStrip(tiler.tiled);
  if (space.spread(kColumn).empty())
    length = 16 * kMaxStrip;
  if ((tiler.tiled.sweeps.overColumns.size() > 1 || space.nest.isOrdered()) && dims.empty())
    length = std::min(length, std::max(2 * kLanes, powerAbove(extent) / powerAbove(blocks)));
  for (int dim : dims) {
    auto runsAlong = [&](size_t id) {
      return space.distance(id, dim) == 1 && space.distance(id, inner) > kLanes;
    };
    if (llvm::none_of(tiler.streaming(), runsAlong))
      continue;
    // Where the stored dim is short, strips follow the loads, and fill the stored lines in turns.
    if (extent < kTransposedStrip && space.dims[dim].extent > extent) {
      tiler.tiling.strip = {dim, std::min({length, 2 * kTransposedStrip, space.dims[dim].extent})};
      return;
    }
    space.moveInnermost(dim);
    length = std::min(length, kTransposedStrip);
  }
  tiler.tiling.strip = {inner, std::min(length, extent)};
}

/// The lanes' accumulators are combined one by one at the end of the row, so short rows get few.
void stripColumns(Tiler &tiler) {
  int inner = tiler.space.spread(kColumn).back();
  auto columns = static_cast<double>(tiler.space.nest.columns());
  int64_t length = std::max<int64_t>(kLanes, powerBelow(2 * std::sqrt(columns)));
  tiler.tiling.strip = {
      inner, std::min({length, longestStrip(tiler.tiled), tiler.space.dims[inner].extent})};
}

} // namespace

void tileForCpu(Tiler &tiler) {
  Tiled &tiled = tiler.tiled;
  Tiling &tiling = tiler.tiling;
  const CostModel &cost = tiler.cost;
  auto points = static_cast<double>(tiled.space.nest.rows() * tiled.space.nest.columns());
  double time = std::max(cost.move(points * tiler.burden.bytes),
                         cost.compute(points * tiler.burden.instructions));
  int64_t blocks = std::clamp<int64_t>(static_cast<int64_t>(time / cost.launch()), 1,
                                       int64_t{kBlocksPerCore} * cost.target.multiprocessors);

  // Without atomics, only one core can combine into a destination.
  if (tiled.space.nest.accumulates())
    blocks = 1;

  tiling.onCpu = true;
  tiling.rowsAdjacent = tiled.space.spread(kColumn).empty() || tiler.memoryRunsAlongRows();
  if (tiling.rowsAdjacent)
    stripRows(tiler, std::min<int64_t>(blocks, cost.target.multiprocessors));
  else
    stripColumns(tiler);
  tiling.rows.threads = divideCeilSigned(tiled.vectors(kRow), blocks);
  if (tiled.space.nest.extents[kSplit] > 1)
    tiling.rows.threads = 1;
  if (tiled.sweeps.overColumns.size() == 1 && !tiled.space.nest.isOrdered() &&
      !tiled.space.spread(kColumn).empty())
    tiling.splits = std::clamp<int64_t>(blocks / tiled.rowBlocks(), 1, tiled.vectors(kColumn));
}

} // namespace fusec::compiler
