// Chooses a tiling. The aims, in order: whole sectors in each access, enough bytes in flight to
// hide the latency of memory, enough blocks to fill the machine, and few distinct kernels. Counts
// of threads are parameters of a kernel, so they follow the sizes freely; vectors and unrolling are
// compiled in, so they move in coarse steps.

#include "compiler/schedule/tiling.h"

#include "dialects/simt/ops.h"

#include "llvm/Support/FormatVariadic.h"

#include <numeric>

namespace fusec::compiler {
namespace {

using llvm::divideCeilSigned;
using simt::kWarpThreads;

constexpr int64_t kBlockThreads = 256;
/// Loaded by a thread before it uses any: with a multiprocessor half full, 64 KB are in flight.
constexpr double kBytesInFlight = 64;
/// Bounds on a thread's straight-line code, which compile time follows.
constexpr double kMaxInstructions = 1536;
constexpr int kMaxPoints = 32;
/// For addresses, indices and the temporaries of library functions.
constexpr double kBaseRegisters = 24;
constexpr int kRegisterFile = 65536, kMaxRegisters = 255;

int64_t powerAbove(int64_t n) { return static_cast<int64_t>(llvm::PowerOf2Ceil(n)); }
int powerBelow(double n) {
  return static_cast<int>(llvm::bit_floor(uint64_t(std::clamp(n, 1.0, 1e9))));
}

class Tiler {
public:
  Tiler(const Space &space, const Sweeps &sweeps, const CostModel &cost)
      : space(space), nest(space.nest), sweeps(sweeps), cost(cost), target(cost.target),
        burden(measure(space, sweeps)),
        blockThreads(std::min<int64_t>(kBlockThreads, target.maxBlockThreads)) {}

  Tiling run() && {
    tiling.rowsAdjacent = space.spread(kColumn).empty() || memoryRunsAlongRows();
    chooseVector(tiling.rowsAdjacent ? kRow : kColumn);
    if (space.spread(kColumn).empty())
      tileLoop();
    else if (sweeps.overColumns.size() == 1 || !tileResident())
      tileSweeps();
    tiling.registers = registersFor(points());
    return tiling;
  }

private:
  auto accesses() const {
    return llvm::make_filter_range(llvm::seq(nest.nodes.size()),
                                   [this](size_t id) { return space.streams(id); });
  }

  int64_t stepAlong(size_t id, Variable axis) const {
    int dim = space.spread(axis).back();
    return std::abs(stepOf(nest.nodes[id].index, dim, space.dims[dim].extent).value_or(1));
  }

  bool memoryRunsAlongRows() const {
    if (space.spread(kRow).empty())
      return false;
    int64_t votes = 0;
    for (size_t id : accesses())
      votes += space.bytesOf(id) * (stepAlong(id, kRow) < stepAlong(id, kColumn) ? 1 : -1);
    return votes > 0;
  }

  /// The points that a thread has at once.
  int64_t points() const {
    return space.heldPoints() * tiling.rows.vector * tiling.rows.unroll * tiling.columns.vector *
           tiling.columns.unroll;
  }

  /// By what factor a thread's points may still grow.
  int room() const {
    double limit = std::min({double{kMaxPoints}, kMaxInstructions / (burden.instructions + 1),
                             (128 - kBaseRegisters) / (burden.registers + 0.01)});
    return powerBelow(limit / static_cast<double>(points()));
  }

  /// By what factor they should grow, to keep enough bytes in flight.
  int wanted() const {
    double bytes = std::max(burden.bytes, 1.0) * static_cast<double>(points());
    return std::min(room(), powerBelow(kBytesInFlight / bytes));
  }

  int registersFor(int64_t count) const {
    double need = kBaseRegisters + static_cast<double>(count) * burden.registers;
    if (tiling.resident && sweeps.overColumns.size() > 1)
      need = kBaseRegisters + static_cast<double>(count) * burden.carriedRegisters +
             tiling.columns.vector * burden.registers;
    int cap = need <= 64 ? 64 : need <= 128 ? 128 : kMaxRegisters;
    return std::min<int>(cap, kRegisterFile / tiling.blockThreads());
  }

  /// The vector fills an access of the widest array that streams, so that in each instruction a
  /// warp touches one unbroken run of every array.
  void chooseVector(Variable axis) {
    if (space.spread(axis).empty())
      return;
    int vector = rt::kVectorBytes, strided = 1;
    bool contiguous = false;
    for (size_t id : llvm::seq(nest.nodes.size())) {
      if (!nest.nodes[id].op.isAccess() || !(space.streams(id) || accesses().empty()))
        continue;
      int full = rt::kVectorBytes / itemsize(nest.nodes[id].op.dtype);
      int64_t step = stepAlong(id, axis);
      contiguous |= step == 1;
      if (step == 1)
        vector = std::min(vector, full);
      else if (step != 0 && step <= kHeldExtent)
        strided = std::max<int>(strided, full / std::gcd<int64_t>(full, step));
    }
    int &chosen = tiling.along(axis).vector;
    int64_t extent = space.dims[space.spread(axis).back()].extent;
    int widest = std::min(contiguous ? vector : strided, room());
    // A part of a vector is worth another kernel only where single elements are too small.
    for (chosen = widest; chosen > 1; chosen /= 2)
      if (extent % chosen == 0 && (chosen == widest || vector > 4) && vectorPays())
        return;
  }

  /// Without vector accesses, neighbouring threads should take neighbouring elements.
  bool vectorPays() const {
    Streams streams = findStreams(space, tiling.footprint(space));
    int64_t balance = 0;
    for (size_t id : accesses()) {
      bool wide = streams.of(id).width > 1;
      if (!wide && nest.nodes[id].op.kind == NodeKind::Store)
        return false;
      balance += wide ? 2 * space.bytesOf(id) : -space.bytesOf(id);
    }
    return balance >= 0;
  }

  /// The threads that the machine runs at once.
  int64_t machineThreads() const {
    return int64_t{target.multiprocessors} * target.threadsPerMultiprocessor;
  }

  void tileLoop() {
    int64_t vectors = tiling.vectors(space, kRow);
    tiling.rows.threads = blockThreads;
    if (vectors >= 4 * machineThreads())
      tiling.rows.unroll = wanted();
  }

  /// The fewest neighbouring threads that fill `bytes`.
  int64_t threadsFilling(int bytes) const {
    int smallest = rt::kVectorBytes;
    for (size_t id : accesses())
      smallest = std::min(smallest, itemsize(nest.nodes[id].op.dtype));
    return powerAbove(divideCeilSigned<int64_t>(bytes, smallest * points()));
  }

  /// Gives each thread up to `unroll` vectors of a row, and each row the threads that this leaves
  /// work for. A short row keeps enough threads to fill a sector, and they take several rows.
  void shareRow(int unroll, int64_t maxThreads) {
    int64_t vectors = tiling.vectors(space, kColumn);
    int64_t fewest = tiling.rowsAdjacent ? 1 : threadsFilling(kSectorBytes);
    int own = unroll;
    while (own > 1 && powerAbove(vectors) < fewest * own)
      own = std::max(1, own / 4);
    tiling.columns.unroll = own;
    tiling.rows.unroll = space.spread(kRow).empty() ? 1 : std::min(unroll / own, 4);
    tiling.columns.threads =
        std::min(powerAbove(divideCeilSigned<int64_t>(vectors, own)), maxThreads);
    tiling.rows.threads = std::max<int64_t>(1, blockThreads / tiling.columns.threads);
  }

  /// The threads across the rows of a column reduction: a warp's width if that leaves a block for
  /// each multiprocessor or the columns can be split, and down to a sector's otherwise.
  int64_t stripThreads() const {
    int64_t vectors = tiling.vectors(space, kRow);
    int64_t threads = std::min<int64_t>(kWarpThreads, powerAbove(vectors));
    int64_t fewest = threadsFilling(kSectorBytes);
    while (sweeps.overColumns.size() > 1 && threads > fewest &&
           vectors / threads < target.multiprocessors)
      threads /= 2;
    return threads;
  }

  bool tileResident() {
    const Tiling start = tiling;
    int64_t vectors = tiling.vectors(space, kColumn);
    int64_t strip = tiling.rowsAdjacent ? stripThreads() : 1;
    for (double budget : {16, 32}) {
      tiling = start;
      double each = std::max(burden.carriedRegisters, 1.0) * static_cast<double>(points());
      int unroll = std::min(powerBelow(budget * std::max(1.0, 4 / burden.bytes) / each), room());
      // Large blocks wait long at each barrier, so they come only once registers are used up.
      int64_t limit = budget == 16 ? blockThreads : target.maxBlockThreads;
      shareRow(unroll, std::max<int64_t>(1, limit / strip));
      if (tiling.columns.reach() < vectors)
        continue;
      if (tiling.rowsAdjacent)
        tiling.rows.threads = std::max(tiling.rows.threads, strip);
      else if (tiling.rows.threads == 1)
        tiling.columns.threads = static_cast<int64_t>(
            llvm::alignTo(divideCeilSigned<int64_t>(vectors, tiling.columns.unroll), kWarpThreads));
      if (kBaseRegisters + each * unroll <= registersFor(points()))
        return true;
    }
    tiling = start;
    return false;
  }

  void tileSweeps() {
    tiling.resident = false;
    bool rereads = sweeps.overColumns.size() > 1;
    int64_t limit = rereads && room() > 1 ? target.maxBlockThreads : blockThreads;
    int64_t strip = tiling.rowsAdjacent ? stripThreads() : 1;
    int64_t rowVectors = tiling.vectors(space, kRow);
    // No more threads share a row than are needed to fill the machine a few times over.
    int64_t needed = powerAbove(divideCeilSigned(8 * machineThreads(), rowVectors));
    if (!rereads)
      limit = std::min(limit,
                       strip * std::max<int64_t>(needed, tiling.rowsAdjacent ? 1 : kWarpThreads));
    shareRow(wanted(), std::max<int64_t>(1, limit / strip));
    tiling.rows.threads = std::max(tiling.rows.threads, strip);
    if (!rereads)
      chooseSplits();
  }

  void chooseSplits() {
    int64_t blocks = tiling.rowBlocks(space);
    int64_t steps = divideCeilSigned(tiling.vectors(space, kColumn), tiling.columns.reach());
    int64_t atOnce = machineThreads() / tiling.blockThreads() / 2;
    // Several waves, so that the last one, which is partly empty, matters little.
    int64_t splits = std::min({divideCeilSigned(8 * atOnce, blocks), steps / 2, int64_t{65535}});
    if (splits < 2)
      return;
    auto total = static_cast<double>(nest.rows() * nest.columns());
    double full =
        std::max(cost.move(total * burden.bytes), cost.compute(total * burden.instructions));
    auto time = [&](int64_t count) {
      double waves = static_cast<double>(count) / static_cast<double>(atOnce);
      return full * (waves < 1 ? 1 / waves : (waves + 0.25) / waves);
    };
    double partials = cost.move(static_cast<double>(2 * splits * nest.rows()) * sizeof(float));
    if (time(blocks * splits) + cost.launch() + partials < time(blocks))
      tiling.splits = splits;
  }

  const Space &space;
  const Nest &nest;
  const Sweeps &sweeps;
  const CostModel &cost;
  const rt::Target &target;
  const Burden burden;
  const int64_t blockThreads;
  Tiling tiling;
};

} // namespace

Footprint Tiling::footprint(const Space &space) const {
  Footprint points;
  for (const Dim &dim : space.dims)
    points.push_back(dim.held ? static_cast<int>(dim.extent) : 1);
  for (Variable axis : {kRow, kColumn})
    if (along(axis).vector > 1)
      points[space.spread(axis).back()] = along(axis).vector;
  return points;
}

int64_t Tiling::vectors(const Space &space, Variable axis) const {
  return space.count(space.spreadSet(axis)) / along(axis).vector;
}

int64_t Tiling::rowBlocks(const Space &space) const {
  return divideCeilSigned(vectors(space, kRow), rows.reach());
}

Tiling chooseTiling(const Space &space, const Sweeps &sweeps, const CostModel &cost) {
  return Tiler(space, sweeps, cost).run();
}

std::string describe(const Tiling &tiling, const Space &space) {
  const Nest &nest = space.nest;
  auto share = [&](const AxisTiling &axis) {
    return llvm::formatv("{0} threads with {1} x {2} each", axis.threads, axis.unroll, axis.vector)
        .str();
  };
  if (nest.columns() == 1)
    return llvm::formatv("loop over {0} elements; {1}", nest.rows(), share(tiling.rows));
  return llvm::formatv("{0} reduction of {1} rows of {2}, {3}; across: {4}; along: {5}{6}",
                       tiling.rowsAdjacent ? "column" : "row", nest.rows(), nest.columns(),
                       tiling.resident ? "in registers" : "in a loop", share(tiling.rows),
                       share(tiling.columns),
                       nest.extents[kSplit] > 1
                           ? llvm::formatv("; split over {0} blocks", nest.extents[kSplit]).str()
                           : "");
}

} // namespace fusec::compiler
