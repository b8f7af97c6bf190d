// Tiles a nest without reductions between threads. Its points are normally one run of rows. Its
// innermost dim becomes the columns where that dim needs treatment of its own: to be transposed, or
// to be peeled.

#include "compiler/schedule/tiler.h"

#include "dialects/simt/ops.h"

namespace fusec::compiler {
namespace {

using llvm::divideCeilSigned;

/// Across fewer elements than this, a warp's reads stay within a few cache lines.
constexpr int64_t kMinTransposedExtent = 9;
constexpr int64_t kTileSide = 64;
/// What a block can have without asking for more.
constexpr int64_t kTileBytes = 48 * 1024;

void setInnermostAxis(Tiler &tiler, int dim, Variable axis) {
  tiler.space.dims[dim].axis = axis;
  tiler.tiling.rowsAdjacent = axis == kRow;
  tiler.measureAgain();
}

/// The loads that take far steps along `inner`, and short ones along `dim`.
llvm::SmallVector<int> loadsRunningAlong(const Tiler &tiler, int dim, int inner) {
  llvm::SmallVector<int> loads;
  for (auto [id, node] : llvm::enumerate(tiler.space.nest.nodes)) {
    int64_t step = tiler.space.distance(id, dim);
    if (node.op.kind == NodeKind::Load && node.op.operands.empty() && tiler.space.streams(id) &&
        step <= 2 && tiler.space.distance(id, inner) > std::max(step, kHeldExtent))
      loads.push_back(static_cast<int>(id));
  }
  return loads;
}

void shapeTile(Tiler &tiler, int64_t elements, int across, int inner) {
  AxisTiling &rows = tiler.tiling.rows, &columns = tiler.tiling.columns;
  int64_t height = std::min({powerAbove(tiler.space.dims[across].extent), kTileSide,
                             std::max<int64_t>(1, elements / simt::kWarpThreads)});
  int64_t width = std::min(powerAbove(tiler.space.dims[inner].extent), elements / height);
  columns.threads = std::min(width / columns.vector, tiler.blockThreads);
  columns.unroll = static_cast<int>(width / columns.vector / columns.threads);
  rows.threads = tiler.blockThreads / columns.threads;
  rows.unroll = static_cast<int>(elements / width / rows.threads);
}

bool tileTranspose(Tiler &tiler) {
  Space &space = tiler.space;
  Tiling &tiling = tiler.tiling;
  llvm::SmallVector<int> dims = space.spread(kRow);
  if (dims.size() < 2 || space.heldPoints() > 1 || space.nest.accumulates() ||
      space.dims[dims.back()].extent < kMinTransposedExtent)
    return false;
  int inner = dims.pop_back_val();
  int across = *llvm::max_element(dims, [&](int a, int b) {
    return loadsRunningAlong(tiler, a, inner).size() < loadsRunningAlong(tiler, b, inner).size();
  });
  tiling.transposed = loadsRunningAlong(tiler, across, inner);
  if (tiling.transposed.empty())
    return false;

  setInnermostAxis(tiler, inner, kColumn);
  space.moveInnermost(across);
  tiler.chooseVector(kColumn);
  int vector = tiling.columns.vector;
  int64_t points =
      vector * std::min(tiler.room(), std::max(1, 64 / tiler.narrowestElement() / vector));
  shapeTile(tiler, tiler.blockThreads * points, across, inner);
  while (tiler.tiled.sharedBytes() > kTileBytes && points > vector)
    shapeTile(tiler, tiler.blockThreads * (points /= 2), across, inner);
  while (tiler.tiled.sharedBytes() > kTileBytes)
    tiling.transposed.pop_back();
  return true;
}

bool tilePeeled(Tiler &tiler) {
  int inner = tiler.space.spread(kRow).back();
  int vector = std::exchange(tiler.tiling.rows.vector, 1);
  setInnermostAxis(tiler, inner, kColumn);
  if (!tiler.peelColumns()) {
    setInnermostAxis(tiler, inner, kRow);
    tiler.tiling.rows.vector = vector;
    return false;
  }
  AxisTiling &columns = tiler.tiling.columns;
  int64_t vectors = tiler.tiled.vectors(kColumn);
  columns.unroll =
      std::min<int>(tiler.wanted(), powerBelow(static_cast<double>(vectors) / simt::kWarpThreads));
  // Fewer threads leave less of the last block of each row unused.
  columns.threads = std::clamp<int64_t>(powerAbove(vectors / columns.unroll) / 8,
                                        simt::kWarpThreads, tiler.blockThreads);
  tiler.tiling.rows.threads =
      tiler.space.spread(kRow).empty() ? 1 : tiler.blockThreads / columns.threads;
  return true;
}

} // namespace

void tileLoop(Tiler &tiler) {
  Tiled &tiled = tiler.tiled;
  Tiling &tiling = tiler.tiling;
  if (tileBins(tiler))
    return;
  if (tileTranspose(tiler) ||
      (!tiler.chooseVector(kRow) && tiler.space.heldPoints() == 1 && tilePeeled(tiler))) {
    tiling.columnBlocks = divideCeilSigned(tiled.vectors(kColumn), tiling.columns.reach());
  } else {
    tiling.rows.threads = tiler.blockThreads;
    if (tiled.vectors(kRow) >= 4 * tiler.machineThreads())
      tiling.rows.unroll = tiler.wanted();
  }
  tiler.allowRegisters(kBaseRegisters +
                       static_cast<double>(tiled.points()) * tiler.burden.registers);
}

} // namespace fusec::compiler
