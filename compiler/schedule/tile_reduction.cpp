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
    // So few clusters leave multiprocessors idle, and have none to share one with. Their time goes
    // into what each warp does once, so fewer threads with more points each are better.
    bool isAlone = !tiling.rowsAdjacent &&
                   2 * tiled.vectors(kRow) * target.maxClusterBlocks <= target.multiprocessors;
    if (!holdInRegisters(kResidentBytes / 2, tiler.blockThreads, 1) &&
        !holdInRegisters(kResidentBytes, half, small) && !holdInRegisters(kResidentBytes, all, 1) &&
        !(isAlone && holdInRegisters(2 * kResidentBytes, half, target.maxClusterBlocks, 2)) &&
        !(isAlone && holdInRegisters(kResidentBytes, all, target.maxClusterBlocks)) &&
        !holdInShared(target.sharedBytesPerMultiprocessor / 2 - 1024, half,
                      target.maxClusterBlocks) &&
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
  /// work for. A short row keeps enough threads to fill its sectors, and they take several rows.
  void shareRow(int unroll, int64_t maxThreads) {
    int64_t vectors = tiled.vectors(kColumn), strip = stripThreads(), fewest = 1;
    // A store that fills a sector only in part costs more than such a load.
    if (!tiling.rowsAdjacent)
      fewest = tiler.threadsFilling(burden.storedBytes > 0 ? 2 * kSectorBytes : kSectorBytes);
    if (tiling.peel)
      fewest = std::max(fewest, 2 * int64_t{tiling.columns.vector});
    int own = unroll;
    while (own > 2 && powerAbove(vectors) < fewest * own)
      own /= 4;
    tiling.columns.unroll = own;
    // Each row of a thread takes registers for its addresses and its accumulators.
    int most = burden.storedBytes > 0 && own > 1 ? 2 : 4;
    tiling.rows.unroll =
        space.spread(kRow).empty() || tiling.peel ? 1 : std::min(unroll / own, most);
    tiling.columns.threads = std::min(powerAbove(divideCeilSigned<int64_t>(vectors, own)),
                                      std::max<int64_t>(1, maxThreads / strip));
    tiling.rows.threads = std::max(strip, tiler.blockThreads / tiling.columns.threads);
  }

  /// A block with one row may have any number of warps.
  void trimToRow() {
    int64_t each = tiling.columns.unroll * tiling.columnBlocks * tiled.steps();
    if (tiling.rows.threads == 1 && !tiling.rowsAdjacent)
      tiling.columns.threads = static_cast<int64_t>(
          llvm::alignTo(divideCeilSigned(tiled.vectors(kColumn), each), kWarpThreads));
  }

  bool holdInRegisters(int bytes, int64_t maxThreads, int maxBlocks, int crowding = 1) {
    const Tiling start = tiling;
    double carried = std::max(burden.carriedRegisters, 1.0);
    // Narrow elements put few bytes in flight for the registers that they take.
    double registers =
        std::max(bytes / 4.0, std::min(bytes / burden.bytes * carried, kResidentBytes / 4.0));
    shareRow(std::min(powerBelow(registers / carried / points()), crowding * tiler.room()),
             maxThreads);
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
    int64_t threads = tiling.columns.threads;
    for (; tiling.columnBlocks <= std::min<int64_t>(maxBlocks, threads); tiling.columnBlocks *= 2) {
      tiling.columns.threads = threads;
      trimToRow();
      if (tiled.sharedBytes() <= bytes &&
          tiler.allowRegisters(kBaseRegisters + points() * burden.registers / 2))
        return true;
    }
    tiling = start;
    return false;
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
    // One large block finishes a short row sooner than a second kernel could start.
    bool few = tiled.vectors(kRow) < target.multiprocessors && !tiling.rowsAdjacent &&
               tiled.vectors(kColumn) <= 2 * int64_t{target.maxBlockThreads};
    loopOverColumns(few ? target.maxBlockThreads : std::min(tiler.blockThreads, needed));
    // Many warps hide more latency than long steps do.
    while (tiling.columns.unroll > 1 && tiling.registers > 64) {
      tiling.columns.unroll /= 2;
      tiler.allowRegisters(kBaseRegisters + points() * burden.registers);
    }
    fitShortRow();
    chooseSplits();
    // A second copy of the loop's body pays where instructions, and not bytes, take the time.
    bool busy = tiling.rows.vector * tiling.columns.vector == 1 ||
                tiler.cost.compute(burden.instructions) > tiler.cost.move(burden.bytes);
    if (busy && tiled.steps() >= 3 * tiling.splits)
      tiling.masking = Masking::LastStep;
  }

  /// A row of a few steps would leave much of its last one idle, so it gets steps cut to its
  /// length. Reads are served by the cache, so unless the row is also stored its threads may be
  /// few.
  void fitShortRow() {
    constexpr int64_t kMostUnroll = 8, kLongRow = 3 * kMostUnroll * kWarpThreads;
    int64_t vectors = tiled.vectors(kColumn);
    if (tiling.peel || vectors * 8 >= tiled.steps() * tiling.columns.reach() * 7 ||
        vectors > kLongRow || tiled.vectors(kRow) < tiler.machineThreads() ||
        burden.storedBytes > 0)
      return;
    int budget = tiling.rows.unroll * tiling.columns.unroll;
    if (!tiling.rowsAdjacent) {
      tiling.columns.threads = std::min<int64_t>(
          kWarpThreads,
          powerAbove(divideCeilSigned(vectors, std::min<int64_t>(kMostUnroll, budget))));
      tiling.rows.threads = tiler.blockThreads / tiling.columns.threads;
    }
    int64_t each = divideCeilSigned(vectors, tiling.columns.threads);
    int64_t steps = divideCeilSigned<int64_t>(each, std::min<int64_t>(budget, 2 * kMostUnroll));
    tiling.columns.unroll = static_cast<int>(divideCeilSigned(each, steps));
    int64_t inFlight = std::max<int64_t>(budget, tiler.wanted() * int64_t{tiling.rows.unroll} *
                                                     tiling.columns.unroll);
    tiling.rows.unroll =
        std::min(4, powerBelow(static_cast<double>(inFlight) / tiling.columns.unroll));
    tiler.allowRegisters(kBaseRegisters + points() * burden.registers);
  }

  /// Every load repeats along the rows or along the columns. A thread keeps several rows in
  /// registers, and a warp goes through the columns together, so one read serves them all.
  void tileAllPairs() {
    tiling.resident = false;
    int64_t rows = tiled.vectors(kRow), columns = tiled.vectors(kColumn);
    tiling.rows.unroll =
        std::min({2, tiler.room(),
                  powerBelow(static_cast<double>(rows) / kWarpThreads / target.multiprocessors)});
    int64_t extent = space.dims[space.spread(kColumn).back()].extent;
    tiling.columns.vector = extent % 2 == 0 && tiler.room() > 1 && burden.registers < 8 ? 2 : 1;
    columns /= tiling.columns.vector;
    int64_t needed = divideCeilSigned(tiler.machineThreads() / 2, rows / tiling.rows.unroll);
    tiling.columns.threads =
        std::min({powerAbove(needed), tiler.blockThreads / kWarpThreads, powerAbove(columns)});
    tiling.rows.threads = tiler.blockThreads / tiling.columns.threads;
    // Here the time goes into instructions, and masks would be a good part of them.
    tiling.masking = columns % tiling.columns.threads == 0 ? Masking::Never : Masking::LastStep;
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
                 std::min<int64_t>(tiler.wanted(), vectors / kWarpThreads)));
    tiling.columns.threads = powerAbove(divideCeilSigned<int64_t>(vectors, tiling.columns.unroll));
    tiling.rows.threads = std::max<int64_t>(1, tiler.blockThreads / tiling.columns.threads);
    trimToRow();
    // The next row's loads are in flight while this one is reduced.
    tiler.allowRegisters(kBaseRegisters + points() * (std::max(burden.carriedRegisters, 2.0) +
                                                      burden.bytes / 4 + burden.crossingRegisters));
    int64_t threads = std::min<int64_t>(target.threadsPerMultiprocessor, 65536 / tiling.registers);
    int64_t blocks = target.multiprocessors * std::max<int64_t>(1, threads / tiling.blockThreads());
    tiling.splits = blocks * tiling.rows.threads;
  }

  void chooseSplits() {
    const CostModel &cost = tiler.cost;
    int64_t blocks = tiled.rowBlocks(), atOnce = tiler.machineThreads() / tiling.blockThreads() / 2;
    // Several waves make up for uneven speeds, if each block still has enough steps to outweigh its
    // barriers and its partial results. Otherwise there is one wave, as full as can be.
    constexpr int64_t kWaves = 8, kEnoughSteps = 12, kMaxGridY = 65535;
    int64_t splits = std::min(kWaves * atOnce / blocks, tiled.steps() / kEnoughSteps);
    if (splits * blocks < (kWaves - 1) * atOnce && atOnce % blocks < atOnce / 8)
      splits = atOnce / blocks;
    splits = std::min({std::max(splits, atOnce / blocks), tiled.steps() / 2, kMaxGridY});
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
