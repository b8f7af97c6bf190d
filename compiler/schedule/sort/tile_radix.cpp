// The launches of a radix sort, least significant digit first. Each pass counts the digits of every
// tile and then scatters the tiles, so no block waits for another and no scratch needs zeroing.

#include "compiler/schedule/sort/sort_tiler.h"
#include "compiler/schedule/tiler.h"
#include "dialects/simt/ops.h"

namespace fusec::compiler {
namespace {

using llvm::divideCeilSigned;
using llvm::Twine;

/// The keys of a thread. More make longer runs of each digit in a tile, and so fuller sectors.
constexpr int kFewKeys = 8, kUsualKeys = 16, kManyKeys = 24;
constexpr int kStoreBatch = 8;
/// The counts of so many groups are little beside a tile's keys.
constexpr int kFewGroups = 4;
constexpr int kSmallGroupBatch = 8, kLargeGroupBatch = 32;

/// On `cpu`, the longest row that is ranked, and the least that is worth a core's attention.
constexpr int64_t kMaxRankedColumns = 64, kMinCpuKeys = 1 << 14;
constexpr int kBlocksPerCore = 4;

/// The scratch of a radix sort, and its launches.
class Passes {
public:
  struct Cut {
    /// The rows that the scratch has room for, and how far apart they are.
    int64_t rows = 1, pitch = 1;
    int64_t tileKeys = 1, tiles = 1, groupTiles = 1;

    int64_t groups() const { return divideCeilSigned(tiles, groupTiles); }
  };

  /// `halves` says how many halves of the scratch hold keys.
  Passes(SortTiler &tiler, const Cut &cut, int halves) : tiler(tiler), cut(cut) {
    int64_t keys = halves * cut.rows * cut.pitch;
    int64_t entries = cut.rows * (cut.tiles + cut.groups() + 1) * kDigits;
    tiler.reach(std::max({keys, entries, cut.pitch + cut.tileKeys}));
    codes = tiler.allocate(tiler.sort.key, keys);
    if (tiler.sort.position)
      positions = tiler.allocate(*tiler.sort.position, keys);
    counts = tiler.allocate(tiler.isWide() ? DType::Int64 : DType::Int32, entries);
  }

  /// A launch in pass number `pass`, which reads the half `source` and writes the other.
  SortCall begin(SortKernel kernel, int pass, int source, bool produces, bool consumes) const {
    SortCall call = tiler.begin(kernel, produces, consumes);
    int64_t half = cut.rows * cut.pitch;
    call.sort().radix = {.codes = call.pointer(codes, /*written=*/true),
                         .positions = positions ? call.pointer(*positions, /*written=*/true) : -1,
                         .counts = call.pointer(counts, /*written=*/kernel != SortKernel::Scatter),
                         .source = call.passed(source * half),
                         .target = call.passed((1 - source) * half),
                         .pitch = call.passed(cut.pitch),
                         .tileKeys = call.form.onCpu ? call.passed(cut.tileKeys)
                                                     : Number{.value = cut.tileKeys},
                         .tiles = call.passed(cut.tiles),
                         .groups = call.passed(cut.groups()),
                         .groupBits = call.passed(llvm::Log2_64(cut.groupTiles)),
                         .shift = call.passed(int64_t{pass} * kDigitBits)};

    int64_t keys = tiler.rows * tiler.columns, bytes = keys * itemsize(tiler.sort.key);
    if (positions && kernel != SortKernel::Count)
      bytes += keys * itemsize(*tiler.sort.position);
    if (!produces)
      call.note.bytesRead += kernel == SortKernel::Scan ? counts.buffer.bytes : bytes;
    if (!consumes)
      call.note.bytesWritten += kernel == SortKernel::Scatter ? bytes : counts.buffer.bytes;
    return call;
  }

private:
  SortTiler &tiler;
  const Cut cut;
  ArrayLayout codes, counts;
  std::optional<ArrayLayout> positions;
};

std::string stepName(llvm::StringRef step, int pass, int passes) {
  return (", pass " + Twine(pass + 1) + " of " + Twine(passes) + ": " + step).str();
}

/// What a key takes in a thread of a Scatter: itself, its digit and its position.
int registersPerKey(const SortForm &sort) {
  return (std::max(4, itemsize(sort.key)) + 4 + (sort.position ? itemsize(*sort.position) : 0)) / 4;
}

int keysPerThread(const SortTiler &tiler, int64_t threads) {
  if (tiler.affordablePoints(kUsualKeys) < kFewKeys)
    return kFewKeys;
  int64_t tileKeys = threads * kManyKeys;
  bool plenty = tiler.columns >= 16 * tileKeys &&
                tiler.rows * tiler.columns >= 16 * tileKeys * tiler.target.multiprocessors;
  return plenty && registersPerKey(tiler.sort) == 2 ? kManyKeys : kUsualKeys;
}

/// Every tile reads every group's counts, from the cache, unless a Scan adds them up first.
int groupsSummedAtOnce(const Passes::Cut &cut, const CostModel &cost) {
  auto reread = static_cast<double>(cut.rows * cut.tiles * cut.groups() * kTableBytes);
  if (cut.groups() > kFewGroups && cost.move(reread / 2) > cost.launch())
    return 0;
  return cut.groups() <= kLargeGroupBatch ? kSmallGroupBatch : kLargeGroupBatch;
}

void layOutScatter(SortCall &call, int64_t threads, int64_t tileKeys) {
  SortForm &sort = call.sort();
  int indexBytes = call.form.wide ? 8 : 4;
  // The scan of the digits has its scratch at the start.
  call.share(llvm::alignTo(threads * (kCounterBytes + indexBytes), kTableBytes));
  // If these two were compiled in, a thread would keep each key's digit and its counter's address
  // in a register each, from counting until ranking, and spill.
  int64_t tables = threads / simt::kWarpThreads * kTableBytes;
  sort.planes.counters = call.passed(call.share(2 * tables) + tables);
  sort.radix.twinDistance = call.passed(tables);
  sort.planes.offsets.value = call.share(int64_t{kDigits} * indexBytes);
  sort.planes.codes.value = call.share(tileKeys * std::max(4, itemsize(sort.key)));
  sort.planes.positions.value = call.share(sort.position ? tileKeys * itemsize(*sort.position) : 0);
  // These leave room for four, three and two blocks on a multiprocessor.
  int64_t held = tileKeys / threads * registersPerKey(sort) + sort.radix.summed;
  double needed = kBaseRegisters + static_cast<double>(held);
  call.form.registers = needed <= 64 ? 64 : needed <= 80 ? 80 : 128;
}

} // namespace

void tileRadix(SortTiler &tiler) {
  const rt::Target &target = tiler.target;
  int64_t threads = std::min(kDigits, target.maxBlockThreads);
  int keys = keysPerThread(tiler, threads);
  // Rows are padded to whole tiles with the greatest key, which stays at their ends.
  Passes::Cut cut{.rows = tiler.rows, .tileKeys = threads * keys};
  cut.tiles = divideCeilSigned(tiler.columns, cut.tileKeys);
  cut.pitch = cut.tiles * cut.tileKeys;
  int64_t resident = int64_t{target.multiprocessors} * target.threadsPerMultiprocessor / threads;
  while (cut.groups() > 1 &&
         (cut.rows * cut.groups() > resident || cut.groups() > target.maxBlockThreads))
    cut.groupTiles *= 2;
  int summed = groupsSummedAtOnce(cut, tiler.cost);

  // In a single pass, one block could overwrite what another has yet to read.
  int passes = std::max(itemsize(tiler.sort.key), tiler.writesInPlace() ? 2 : 1);
  Passes scratch(tiler, cut, std::min(passes - 1, 2));
  for (int pass : llvm::seq(passes)) {
    auto begin = [&](SortKernel kernel, bool produces, bool consumes, int64_t blockThreads) {
      SortCall call = scratch.begin(kernel, pass, (pass + 1) % 2, produces, consumes);
      call.launch.block[0] = static_cast<uint32_t>(blockThreads);
      call.sort().threads.value = threads;
      call.sort().batch = produces || consumes ? tiler.affordablePoints(kStoreBatch) : kStoreBatch;
      return call;
    };
    SortCall count = begin(SortKernel::Count, pass == 0, false, threads);
    count.share(kTableBytes);
    tiler.finish(std::move(count), cut.rows * cut.groups(), "radix",
                 stepName("count", pass, passes));

    if (summed == 0) {
      int64_t scanners = std::max<int64_t>(powerAbove(cut.groups()), simt::kWarpThreads);
      SortCall scan = begin(SortKernel::Scan, false, false, scanners);
      scan.share(scanners * 8);
      tiler.finish(std::move(scan), cut.rows * kDigits, "radix", stepName("scan", pass, passes));
    }

    SortCall scatter = begin(SortKernel::Scatter, pass == 0, pass == passes - 1, threads);
    scatter.sort().radix.summed = summed;
    layOutScatter(scatter, threads, cut.tileKeys);
    tiler.finish(std::move(scatter), cut.rows * cut.tiles, "radix",
                 stepName("scatter", pass, passes) + "; " + Twine(threads) +
                     " threads, each with " + Twine(keys) + " keys");
  }
}

void tileRadixForCpu(SortTiler &tiler) {
  int64_t cores = tiler.target.multiprocessors, rows = tiler.rows, columns = tiler.columns;
  int64_t tiles = std::min(cores / rows, columns / kMinCpuKeys);
  if (tiles <= 1) {
    int64_t turns = divideCeilSigned(
        rows, std::clamp<int64_t>(rows * columns / kMinCpuKeys, 1, kBlocksPerCore * cores));
    // Each block has a row of the scratch, and shares no cache line of it.
    Passes::Cut cut{divideCeilSigned(rows, turns),
                    static_cast<int64_t>(llvm::alignTo(columns, 128))};
    bool ranks = columns <= kMaxRankedColumns;
    tiler.reach(rows + turns);
    SortCall call = Passes(tiler, cut, 2)
                        .begin(ranks ? SortKernel::Ranks : SortKernel::Passes, 0, 0,
                               /*produces=*/true, /*consumes=*/true);
    call.sort().threads = call.passed(turns);
    return tiler.finish(std::move(call), cut.rows, ranks ? "rank" : "radix", ", row by row");
  }

  Passes scratch(tiler, {rows, columns, divideCeilSigned(columns, tiles), tiles}, 2);
  int passes = itemsize(tiler.sort.key);
  auto launch = [&](SortKernel kernel, int pass, const Twine &work) {
    tiler.finish(scratch.begin(kernel, pass, pass % 2, kernel == SortKernel::Count && pass == 0,
                               kernel == SortKernel::Finish),
                 rows * tiles, "radix", work);
  };
  for (int pass : llvm::seq(passes)) {
    launch(SortKernel::Count, pass, stepName("count", pass, passes));
    launch(SortKernel::Scatter, pass, stepName("scatter", pass, passes));
  }
  launch(SortKernel::Finish, passes, ": store");
}

} // namespace fusec::compiler
