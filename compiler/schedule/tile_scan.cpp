// Tiles a nest that scans. A block scans a tile that it holds in registers. If the rows are longer
// than that, either the block goes along them and carries its totals from step to step, which needs
// enough rows to fill the machine, or each tile has a block of its own, which looks back.

#include "compiler/schedule/tiler.h"

#include "dialects/simt/ops.h"

namespace fusec::compiler {
namespace {

using llvm::divideCeilSigned;
using simt::kWarpThreads;

/// What a thread loads at once: enough to hide the latency of memory, and, in a large array, enough
/// that a block's wait for the others is a small part of its time.
constexpr double kStepBytes = 64, kLargeTileBytes = 256;
constexpr double kMaxPoints = 32, kMaxInstructions = 2048, kFreeRegisters = 128 - kBaseRegisters;
constexpr double kLookBackRegisters = 12;
/// Prefetched tiles must not be pushed out of the cache by the stores before they are used.
constexpr double kPrefetchedShare = 1.0 / 14;

class ScanTiler {
public:
  explicit ScanTiler(Tiler &tiler) : tiler(tiler), tiled(tiler.tiled), tiling(tiler.tiling) {}

  void run() {
    tiling.rowsAdjacent = tiler.memoryRunsAlongRows();
    tiler.chooseVector(tiling.rowsAdjacent ? kRow : kColumn);
    if (fuse::anyStepwise(tiler.space.nest.combiners))
      return stepThrough();
    const Tiling start = tiling;

    for (double bytes : {kStepBytes, 2 * kStepBytes}) {
      tiling = start;
      shape(bytes, tiler.blockThreads);
      if (tiled.steps() == 1)
        return allowRegisters();
    }
    lookBack();
    const Tiling lookingBack = tiling;
    // Across a strip, a tile is short, and looking back is a good part of its work.
    double time =
        (tiling.rowsAdjacent ? 1.6 : 1.1) * timeFor(tiled.rowBlocks() * tiling.columnBlocks,
                                                    2 + std::ssize(tiled.lookBackLevels())) +
        tiler.cost.launch();

    // The next step's loads are in flight during this one, so steps are short.
    tiling = start;
    tiling.resident = false;
    int64_t needed = powerAbove(divideCeilSigned(tiler.machineThreads() / 2, tiled.vectors(kRow)));
    shape(kStepBytes, tiling.rowsAdjacent ? needed : std::max<int64_t>(needed, kWarpThreads));
    allowRegisters();
    if (lookingBack.columns.threads > 1 && time < timeFor(tiled.rowBlocks(), tiled.steps()))
      tiling = lookingBack;
  }

private:
  double points() const { return static_cast<double>(tiled.points()); }

  double held() const { return std::max(tiler.burden.carriedRegisters, tiler.burden.bytes / 4); }

  /// Gives a thread about so many bytes to load at once, and a row at most so many threads.
  void shape(double bytes, int64_t maxThreads) {
    int64_t vectors = tiled.vectors(kColumn);
    // Only what waits for the scan takes registers at every point.
    int unroll = powerBelow(std::min({kMaxPoints, bytes / std::max(tiler.burden.bytes, 4.0),
                                      kMaxInstructions / (tiler.burden.instructions + 1),
                                      kFreeRegisters / (held() + 1)}) /
                            points());
    int64_t strip = 1, fewest = 1;
    if (tiling.rowsAdjacent)
      strip = std::min({tiler.threadsFilling(4 * kSectorBytes), powerAbove(tiled.vectors(kRow)),
                        tiler.blockThreads / 2});
    else
      fewest = std::min<int64_t>(kWarpThreads, tiler.threadsFilling(4 * kSectorBytes));
    tiling.columns.unroll =
        static_cast<int>(std::clamp<int64_t>(powerAbove(vectors) / fewest, 1, unroll));
    tiling.columns.threads =
        std::min({powerAbove(divideCeilSigned<int64_t>(vectors, tiling.columns.unroll)), maxThreads,
                  tiler.blockThreads / strip});
    tiling.rows.threads = tiler.blockThreads / tiling.columns.threads;
    if (tiled.vectors(kRow) * tiling.columns.threads >= 4 * tiler.machineThreads())
      tiling.rows.unroll = std::min(2, unroll / tiling.columns.unroll);
  }

  /// A thread for each row. Rows may be few, so they are spread thin, and each thread has many
  /// loads in flight.
  void stepThrough() {
    tiling.resident = false;
    if (tiler.space.nest.rows() < tiler.machineThreads())
      tiling.rows.vector = 1;
    int unroll =
        powerBelow(std::min({kMaxPoints / 2, 2 * kStepBytes / std::max(tiler.burden.bytes, 4.0),
                             kMaxInstructions / 2 / (tiler.burden.instructions + 1)}) /
                   points());
    tiling.columns.unroll = static_cast<int>(std::min<int64_t>(unroll, tiled.vectors(kColumn)));
    tiling.rows.threads =
        std::clamp<int64_t>(powerAbove(divideCeilSigned<int64_t>(tiled.vectors(kRow),
                                                                 4 * tiler.target.multiprocessors)),
                            kWarpThreads, tiler.blockThreads);
    tiler.allowRegisters(kBaseRegisters + tiler.burden.registers +
                         points() * tiler.burden.bytes / 2);
  }

  void lookBack() {
    if (tiled.steps() * tiled.rowBlocks() >= 32 * int64_t{tiler.target.multiprocessors}) {
      double patch = points() / tiling.columns.unroll;
      double most =
          std::min({1.0 * powerBelow(kLargeTileBytes / std::max(tiler.burden.bytes, 4.0) / patch),
                    2 * kMaxInstructions / (tiler.burden.instructions + 1) / patch,
                    kFreeRegisters / (patch * held() + static_cast<double>(tiled.rowPoints()))});
      tiling.columns.unroll = std::max(tiling.columns.unroll, static_cast<int>(most));
    }
    tiling.columnBlocks = tiled.steps();
    double stepBytes = points() * static_cast<double>(tiling.blockThreads() * tiled.rowBlocks()) *
                       std::max(1.0, tiler.burden.bytes);
    tiling.ahead = std::min(
        tiling.columnBlocks,
        1 + static_cast<int64_t>(kPrefetchedShare * static_cast<double>(tiler.target.cacheBytes) /
                                 stepBytes));
    allowRegisters();
  }

  void allowRegisters() {
    double ahead = tiling.resident ? 0 : tiler.burden.bytes / 4;
    tiler.allowRegisters(kBaseRegisters + (tiled.looksBack() ? kLookBackRegisters : 0) +
                         points() * (held() + ahead) +
                         static_cast<double>(tiling.columns.unroll * tiled.rowPoints()));
  }

  /// For so many blocks, each of which waits for memory so many times in turn.
  double timeFor(int64_t blocks, int64_t waits) const {
    const Nest &nest = tiler.space.nest;
    double bytes = static_cast<double>(nest.rows() * nest.columns()) *
                   (tiler.burden.bytes + tiler.burden.storedBytes);
    return std::max(tiler.cost.move(bytes) * std::max(1.0, 1.5 * tiler.target.multiprocessors /
                                                               static_cast<double>(blocks)),
                    static_cast<double>(waits) * tiler.cost.roundTrip());
  }

  Tiler &tiler;
  Tiled &tiled;
  Tiling &tiling;
};

} // namespace

void tileScan(Tiler &tiler) { ScanTiler(tiler).run(); }

} // namespace fusec::compiler
