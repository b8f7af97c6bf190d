// What follows from a tiling.

#include "compiler/schedule/tiling.h"

#include "compiler/schedule/tiler.h"
#include "dialects/simt/ops.h"

#include "llvm/Support/FormatVariadic.h"

namespace fusec::compiler {

using llvm::divideCeilSigned;

int scratchBytesOf(llvm::ArrayRef<DType> tuple) {
  return llvm::sum_of(llvm::map_range(
      tuple, [](DType dtype) { return simt::ReduceOp::scratchBytes(itemsize(dtype)); }));
}

Footprint Tiled::footprint() const {
  Footprint all;
  for (const Dim &dim : space.dims)
    all.push_back(dim.held ? static_cast<int>(dim.extent) : 1);
  for (Variable axis : {kRow, kColumn})
    if (tiling.along(axis).vector > 1)
      all[space.spread(axis).back()] = tiling.along(axis).vector;
  return all;
}

int64_t Tiled::points() const {
  return space.heldPoints() * tiling.rows.vector * tiling.rows.unroll * tiling.columns.vector *
         tiling.columns.unroll;
}

int64_t Tiled::vectors(int dim) const {
  int64_t extent = space.dims[dim].extent;
  return tiling.strip && tiling.strip->dim == dim ? divideCeilSigned(extent, tiling.strip->length)
                                                  : extent / footprint()[dim];
}

int64_t Tiled::vectors(Variable axis) const {
  int64_t count = 1;
  for (int dim : space.spread(axis))
    count *= vectors(dim);
  return count;
}

int64_t Tiled::steps() const {
  return divideCeilSigned(vectors(kColumn), tiling.columns.reach() * tiling.columnBlocks);
}

int64_t Tiled::rowBlocks() const {
  if (space.nest.reducesAcrossRows())
    return space.nest.extents[kSplit] / tiling.rows.threads;
  return tiling.bins.empty() ? divideCeilSigned(vectors(kRow), tiling.rows.reach())
                             : tiling.binBlocks;
}

llvm::SmallVector<int64_t> Tiled::lookBackLevels() const {
  llvm::SmallVector<int64_t> sizes;
  for (int64_t size = tiling.columnBlocks; size > 1;
       size = divideCeilSigned(size, tiling.columns.threads))
    sizes.push_back(size);
  return sizes;
}

// Each word holds 32 bits of a tuple, beside a bit that says that it has been written.
int64_t Tiled::lookBackWords() const {
  int64_t pitches = 0;
  for (const Sweep &sweep : sweeps.overColumns) {
    int64_t words = 0;
    for (int id : sweep.reductions)
      for (DType dtype : space.nest.tupleOf(space.nest.nodes[id].op))
        words += itemsize(dtype) > 4 ? 2 : 1;
    pitches += entryPitch(words * rowPoints(), tiling.rowsAdjacent);
  }
  return pitches * rowBlocks() * tiling.rows.threads * llvm::sum_of(lookBackLevels());
}

int64_t Tiled::binBytes(const Bins &bins) const {
  const rt::Buffer &buffer = space.nest.arrays[space.nest.nodes[bins.scatter].number].buffer;
  return static_cast<int64_t>(llvm::alignTo(buffer.bytes * bins.copies, rt::kVectorBytes));
}

int64_t Tiled::rowPoints() const {
  return space.count(space.allOf(kRow) & ~space.spreadSet(kRow)) * tiling.rows.vector *
         tiling.rows.unroll;
}

int64_t Tiled::scratchBytes() const {
  int64_t span = tiling.rowsAdjacent ? tiling.blockThreads() : tiling.columns.threads;
  if (!isClustered() && (tiling.columns.threads == 1 || span <= simt::kWarpThreads))
    return 0;
  const Nest &nest = space.nest;
  int64_t most = 0;
  for (const Sweep &sweep : sweeps.overColumns) {
    int64_t bytes = 0;
    for (int id : sweep.reductions) {
      int64_t tuple = scratchBytesOf(nest.tupleOf(nest.nodes[id].op));
      bytes += rowPoints() * tuple;
      most = std::max({most, tuple, std::min<int64_t>(bytes, kScratchBytes)});
    }
  }
  return tiling.blockThreads() * most * (isClustered() ? 3 : 1);
}

int64_t tileBytes(int64_t rows, int64_t columns, DType dtype) {
  return static_cast<int64_t>(
      llvm::alignTo(rows * tilePitch(columns, dtype) * itemsize(dtype), rt::kVectorBytes));
}

int64_t Tiled::sharedBytes() const {
  int64_t bytes = scratchBytes();
  for (const Bins &bins : tiling.bins)
    bytes += binBytes(bins);
  for (int id : tiling.parked)
    bytes += steps() * tiling.blockThreads() * points() * itemsize(space.nest.nodes[id].op.dtype);
  for (int id : tiling.transposed)
    bytes += tileBytes(tiling.rows.reach(), tiling.columns.reach() * tiling.columns.vector,
                       space.nest.nodes[id].op.dtype);
  return bytes;
}

std::string Tiled::describe() const {
  const Nest &nest = space.nest;
  std::string text =
      nest.columns() == 1
          ? llvm::formatv("{0} over {1} elements",
                          tiling.transposed.empty() ? "loop" : "transposing loop", nest.rows())
                .str()
          : llvm::formatv("{0} {1} of {2} x {3}",
                          nest.reducesAcrossRows() ? "row and column"
                          : tiling.rowsAdjacent    ? "column"
                                                   : "row",
                          nest.has(NodeKind::Scan) ? "scan" : "reduction", nest.rows(),
                          nest.columns())
                .str();
  auto add = [&](bool applies, const llvm::Twine &words) { text += applies ? words.str() : ""; };
  if (tiling.onCpu) {
    add(tiling.strip.has_value(),
        ", in strips of " + llvm::Twine(tiling.strip.value_or(Strip{}).length));
  } else {
    add(looksBack(), ", looking back over " + llvm::Twine(tiling.columnBlocks) + " blocks");
    add(nest.isOrdered() && !tiling.resident, ", in " + llvm::Twine(steps()) + " steps");
    add(!tiling.bins.empty(), ", with bins in shared memory");
    add(sweeps.overColumns.size() > 1 && !nest.isOrdered(), tiling.resident ? ", held in registers"
                                                            : tiling.parked.empty()
                                                                ? ", read again for each sweep"
                                                                : ", held in shared memory");
    auto ids = llvm::seq(nest.nodes.size());
    add(nest.columns() > 1 && !nest.isOrdered() && tiling.rowsAdjacent &&
            !space.spread(kRow).empty() &&
            llvm::none_of(ids, [&](size_t id) { return space.streams(id); }),
        ", over all pairs");
    add(isClustered(), " by a cluster of " + llvm::Twine(tiling.columnBlocks));
    text += llvm::formatv("; {0} x {1} threads, each with {2} points, in vectors of {3}",
                          tiling.rows.threads, tiling.columns.threads, points(),
                          tiling.rows.vector * tiling.columns.vector);
    add(tiling.peel.has_value(), " after peeling");
    add(space.heldPoints() > 1, ", and " + llvm::Twine(space.heldPoints()) + " along short axes");
  }
  add(nest.extents[kSplit] > 1, "; split " + llvm::Twine(nest.extents[kSplit]) + " ways");
  return text;
}

Tiled tile(const Nest &nest, const CostModel &cost) {
  Tiled tiled{Space(nest)};
  Tiler tiler(tiled, cost);
  if (cost.target.kind == rt::TargetKind::Cpu)
    tileForCpu(tiler);
  else if (tiled.space.spread(kColumn).empty())
    tileLoop(tiler);
  else if (nest.has(NodeKind::Scan))
    tileScan(tiler);
  else
    tileReduction(tiler);
  return tiled;
}

} // namespace fusec::compiler
