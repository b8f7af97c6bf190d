// Tiles a nest whose rows are shared among threads. With one sweep, threads loop over the columns,
// and blocks split them if the rows are few. With several, a row waits between sweeps in the
// nearest place that holds it: registers, those of a cluster, shared memory, or else the array
// itself.

#include "compiler/schedule/tiler.h"

#include "dialects/simt/ops.h"

namespace fusec::compiler {
namespace {

using llvm::divideCeilSigned;
using simt::kWarpThreads;

class ReductionTiler {
public:
  explicit ReductionTiler(Tiler &tiler)
      : tiler(tiler), tiled(tiler.tiled), space(tiler.space), tiling(tiler.tiling),
        target(tiler.target), burden(tiler.burden) {}

  void run() {
    if (space.nest.reducesAcrossRows())
      return tileBothWays();
    bool revisits = tiled.sweeps.overColumns.size() > 1;
    if (!revisits && tiler.streaming().empty() && tiled.vectors(kRow) >= kWarpThreads)
      return tileAllPairs();

    tiling.rowsAdjacent = tiler.memoryRunsAlongRows();
    if (!tiler.chooseVector(tiling.rowsAdjacent ? kRow : kColumn) && !tiling.rowsAdjacent)
      tiler.peelColumns();
    if (!revisits)
      return tileOneSweep();

    // A block waits at each barrier with nothing in flight, so several should share each
    // multiprocessor. Larger blocks and clusters come only once smaller ones cannot hold the row.
    int64_t all = target.maxBlockThreads, half = std::max<int64_t>(tiler.blockThreads, all / 2);
    int small = std::min(target.maxClusterBlocks, rt::kPortableClusterBlocks);
    if (!holdInRegisters(kResidentBytes / 2, tiler.blockThreads, 1) &&
        !holdInRegisters(kResidentBytes, half, small) && !holdInRegisters(kResidentBytes, all, 1) &&
        !holdInShared(target.sharedBytesPerMultiprocessor * 15 / 32, half, small) &&
        !holdInShared(target.sharedBytes, all, target.maxClusterBlocks))
      loopOverColumns(tiler.room() > 1 ? all : tiler.blockThreads);
  }

private:
  double points() const { return static_cast<double>(tiled.points()); }

  /// The threads across the rows of a column reduction. Wide strips suit memory, but a row that is
  /// held has to share its block's registers with all the rows of its strip.
  int64_t stripThreads() const {
    if (!tiling.rowsAdjacent)
      return 1;
    int64_t vectors = tiled.vectors(kRow), narrow = tiler.threadsFilling(2 * kSectorBytes);
    int64_t threads = tiler.threadsFilling(16 * kSectorBytes);
    // A small array cannot fill the machine with wide strips, and is not worth splitting.
    if (tiled.sweeps.overColumns.size() > 1 ||
        vectors * tiled.vectors(kColumn) < 2 * tiler.machineThreads())
      threads = narrow;
    return std::min({threads, powerAbove(vectors), tiler.blockThreads});
  }

  /// Gives each thread up to `unroll` vectors of a row, and each row the threads that this leaves
  /// work for. A short row keeps enough threads to fill a sector, and they take several rows.
  void shareRow(int unroll, int64_t maxThreads) {
    int64_t vectors = tiled.vectors(kColumn), strip = stripThreads();
    int64_t fewest = tiling.peel           ? 2 * int64_t{tiling.columns.vector}
                     : tiling.rowsAdjacent ? 1
                                           : tiler.threadsFilling(kSectorBytes);
    int own = unroll;
    while (own > 1 && powerAbove(vectors) < fewest * own)
      own = std::max(1, own / 4);
    tiling.columns.unroll = own;
    tiling.rows.unroll = space.spread(kRow).empty() || tiling.peel ? 1 : std::min(unroll / own, 4);
    tiling.columns.threads = std::min(powerAbove(divideCeilSigned<int64_t>(vectors, own)),
                                      std::max<int64_t>(1, maxThreads / strip));
    tiling.rows.threads = std::max(strip, tiler.blockThreads / tiling.columns.threads);
  }

  /// A block with one row may have any number of warps.
  void trimToRow() {
    int64_t each = tiling.columns.unroll * tiling.columnBlocks;
    if (tiling.rows.threads == 1 && !tiling.rowsAdjacent)
      tiling.columns.threads = static_cast<int64_t>(
          llvm::alignTo(divideCeilSigned(tiled.vectors(kColumn), each), kWarpThreads));
  }

  bool holdInRegisters(int bytes, int64_t maxThreads, int maxBlocks) {
    const Tiling start = tiling;
    double carried = std::max(burden.carriedRegisters, 1.0);
    // Narrow elements put few bytes in flight for the registers that they take.
    double registers =
        std::max(bytes / 4.0, std::min(bytes / burden.bytes * carried, kResidentBytes / 4.0));
    shareRow(std::min(powerBelow(registers / carried / points()), tiler.room()), maxThreads);
    tiling.columnBlocks = powerAbove(tiled.steps());
    if (tiling.columnBlocks <= std::min<int64_t>(maxBlocks, tiling.columns.threads)) {
      trimToRow();
      double vector = tiling.columns.vector * tiling.rows.vector * space.heldPoints();
      if (tiler.allowRegisters(kBaseRegisters + points() * carried +
                               std::max(0.0, vector * (burden.registers - 2 * carried)) / 2))
        return true;
    }
    tiling = start;
    return false;
  }

  bool holdInShared(int64_t bytes, int64_t maxThreads, int maxBlocks) {
    const Tiling start = tiling;
    tiling.resident = false;
    tiling.parked = burden.reloaded;
    shareRow(tiler.wanted(), maxThreads);
    bool fits = tiler.allowRegisters(kBaseRegisters + points() * burden.registers / 2);
    while (fits && tiled.sharedBytes() > bytes)
      fits = (tiling.columnBlocks *= 2) <= std::min<int64_t>(maxBlocks, tiling.columns.threads);
    if (!fits)
      tiling = start;
    return fits;
  }

  void loopOverColumns(int64_t maxThreads) {
    const Tiling start = tiling;
    tiling.resident = false;
    shareRow(tiler.wanted(), maxThreads);
    if (!tiler.allowRegisters(kBaseRegisters + points() * burden.registers) &&
        maxThreads > tiler.blockThreads) {
      tiling = start;
      loopOverColumns(tiler.blockThreads);
    }
  }

  void tileOneSweep() {
    // No more threads share a row than are needed to fill the machine a few times over.
    int64_t needed = powerAbove(divideCeilSigned(8 * tiler.machineThreads(), tiled.vectors(kRow)));
    needed =
        tiling.rowsAdjacent ? needed * stripThreads() : std::max<int64_t>(needed, kWarpThreads);
    loopOverColumns(std::min(tiler.blockThreads, needed));
    chooseSplits();
  }

  /// Every load repeats along the rows or along the columns. A thread keeps several rows in
  /// registers, and a warp goes through the columns together, so one read serves them all.
  void tileAllPairs() {
    tiling.resident = false;
    int64_t rows = tiled.vectors(kRow), columns = tiled.vectors(kColumn);
    tiling.rows.unroll =
        std::min({4, tiler.room(),
                  powerBelow(static_cast<double>(rows) / kWarpThreads / target.multiprocessors)});
    tiling.columns.unroll = std::min({4, tiler.room(), powerBelow(static_cast<double>(columns))});
    int64_t needed = divideCeilSigned(tiler.machineThreads() / 2, rows / tiling.rows.unroll);
    tiling.columns.threads = std::min({powerAbove(needed), tiler.blockThreads / kWarpThreads,
                                       powerAbove(columns / tiling.columns.unroll)});
    tiling.rows.threads = tiler.blockThreads / tiling.columns.threads;
    tiler.allowRegisters(kBaseRegisters + 1.5 * points() * burden.registers);
    chooseSplits();
  }

  /// Blocks stay for many rows, so that the accumulators of their columns stay in registers. Each
  /// thread across the rows ends with a partial result.
  void tileBothWays() {
    tiling.rowsAdjacent = false;
    tiler.chooseVector(kColumn);
    int64_t vectors = tiled.vectors(kColumn);
    tiling.columns.unroll = static_cast<int>(
        std::max(powerAbove(divideCeilSigned<int64_t>(vectors, target.maxBlockThreads / 2)),
                 std::min<int64_t>(tiler.wanted() / 2, vectors / kWarpThreads)));
    tiling.columns.threads = powerAbove(divideCeilSigned<int64_t>(vectors, tiling.columns.unroll));
    tiling.rows.threads = std::max<int64_t>(1, tiler.blockThreads / tiling.columns.threads);
    trimToRow();
    // The next row's loads are in flight while this one is reduced.
    tiler.allowRegisters(kBaseRegisters + points() * (burden.carriedRegisters + burden.bytes / 2 +
                                                      burden.crossingRegisters + 1));
    int64_t threads = std::min<int64_t>(target.threadsPerMultiprocessor, 65536 / tiling.registers);
    int64_t blocks = target.multiprocessors * std::max<int64_t>(1, threads / tiling.blockThreads());
    tiling.splits = blocks * tiling.rows.threads;
  }

  void chooseSplits() {
    const CostModel &cost = tiler.cost;
    int64_t blocks = tiled.rowBlocks(), atOnce = tiler.machineThreads() / tiling.blockThreads() / 2;
    // Several waves, so that the last one, which is partly empty, matters little.
    int64_t splits =
        std::min({divideCeilSigned(8 * atOnce, blocks), tiled.steps() / 2, int64_t{65535}});
    if (splits < 2)
      return;
    auto total = static_cast<double>(space.nest.rows() * space.nest.columns());
    double full =
        std::max(cost.move(total * burden.bytes), cost.compute(total * burden.instructions));
    auto time = [&](int64_t count) {
      double waves = static_cast<double>(count) / static_cast<double>(atOnce);
      return full * (waves < 1 ? 1 / waves : (waves + 0.25) / waves);
    };
    double partials =
        cost.move(static_cast<double>(2 * splits * space.nest.rows()) * sizeof(float));
    if (time(blocks * splits) + cost.launch() + partials < time(blocks))
      tiling.splits = splits;
  }

  Tiler &tiler;
  Tiled &tiled;
  const Space &space;
  Tiling &tiling;
  const rt::Target &target;
  const Burden &burden;
};

} // namespace

void tileReduction(Tiler &tiler) { ReductionTiler(tiler).run(); }

} // namespace fusec::compiler
