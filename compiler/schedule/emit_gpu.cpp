// The shape of a kernel for a GPU that neither scans nor sorts:
//
//   find this thread's patches of rows
//   for each sweep:
//     for each step along the columns, or just once if the row is resident:
//       load; fold the patches into the accumulators; in the last sweep, store
//     combine the accumulators of the threads that share a row
//   the first of those threads stores the row's results
//
// With reductions across the rows, or with bins, all that is the body of a loop over the block's
// rows.

#include "compiler/schedule/block_emitter.h"
#include "compiler/schedule/scatter.h"
#include "compiler/schedule/shared_tiles.h"
#include "dialects/simt/ops.h"

namespace fusec::compiler {
namespace {

class GpuEmitter : BlockEmitter {
public:
  GpuEmitter(KernelBuilder &builder, const Form &form) : BlockEmitter(builder, form) {}

  void emit() {
    std::tie(blocks[kRow], blocks[kColumn]) =
        emitter.divide(toIndex(builder.blockId(0)), form.columnBlocks);
    Value firstRow = builder.multiply(blocks[kRow], reach(kRow));
    if (!form.sweeps.columnStores.empty())
      return loopOverRows(firstRow);
    if (!form.binned().empty())
      return loopIntoBins(firstRow);

    rows = patches(kRow, firstRow);
    if (form.splitDim >= 0)
      for (Patch &patch : rows)
        patch.first[form.splitDim] = toIndex(builder.blockId(1));
    if (form.peel)
      peel();
    if (form.resident) {
      Value firstColumn = builder.multiply(blocks[kColumn], reach(kColumn));
      columns = patches(kColumn, firstColumn);
      if (edge)
        columns.push_back(*edge);
      emitter.loadAll(streamedLoads(), points(columns));
      loadRowValues();
      if (!form.transposed.empty())
        transposeLoads(builder, emitter, form, {firstRow, firstColumn}, threads, rows, columns);
    }
    emitRow({});
  }

private:
  /// The thread's patches, when its block stands at the vector `first` of an axis.
  Patches patches(Variable which, Value first) {
    const AxisForm &axis = form.along(which);
    Patches found =
        patchesFrom(which, builder.add(first, threads[which]), emitter.number(axis.threads));
    if (which == kColumn && head)
      for (Patch &patch : found)
        patch.first[axis.dims.front()] = builder.add(patch.first[axis.dims.front()], head);
    return found;
  }

  /// The row's vectors start at its first aligned element. The first few threads of the first block
  /// take one each of the elements that are left at its two ends.
  void peel() {
    int length = form.columns.vector;
    Value extent = emitter.number(form.peel->extent), thread = threads[kColumn];
    head = builder.bitAnd(builder.subtract(zero, emitter.affine(form.peel->shift, {&rows.front()})),
                          builder.like(zero, length - 1));
    vectors[kColumn] = builder.shiftRight(builder.subtract(extent, head),
                                          builder.like(zero, llvm::Log2_32(length)));
    Value column = builder.select(builder.less(thread, head), thread,
                                  builder.add(thread, builder.multiply(vectors[kColumn], length)));
    edge = emitter.newPatch();
    edge->first[form.columns.dims.front()] = column;
    edge->valid = builder.both(builder.equal(share(), zero), builder.less(column, extent));
    edge->single = true;
  }

  /// What later sweeps read once for each row would otherwise wait behind the barriers.
  void loadRowValues() {
    if (form.sweeps.overColumns.size() > 1)
      for (const Sweep &sweep : form.sweeps.overColumns)
        emitter.loadAll(emitter.ofRowsAlone(sweep), emitter.pointsOf(rows), /*gathers=*/false);
  }

  /// Which of the blocks that share a row this one is, and how many they are.
  Value share() { return form.splitDim >= 0 ? toIndex(builder.blockId(1)) : blocks[kColumn]; }
  Value shares() {
    return form.splitDim >= 0 ? toIndex(builder.gridBlocks(1))
                              : emitter.number(form.columnBlocks.divisor);
  }

  /// Returns the accumulators of the columns, with this row taken in.
  Values emitRow(ValueRange crossing) {
    llvm::SmallVector<Point> own = emitter.pointsOf(rows);
    Values crossed;
    for (const Sweep &sweep : form.sweeps.overColumns) {
      crossed.append(emitter.cross(sweep, crossing, own, columns));
      Values totals = emitter.identities(sweep.reductions, own.size());
      totals =
          form.resident ? emitter.visit(sweep, totals, own, columns) : loopIfInRows(sweep, totals);
      if (sharesRows())
        totals = combineAcrossThreads(emitter.combiners(sweep.reductions, own.size()), totals,
                                      /*toFirst=*/&sweep == &form.sweeps.overColumns.back());
      emitter.finishAll(sweep.reductions, own, totals);
    }
    storeRows(builder.equal(blocks[kColumn], zero));
    return crossed;
  }

  /// A thread with one patch of rows tests it once, around the loop, rather than at each access.
  Values loopIfInRows(const Sweep &sweep, const Values &totals) {
    if (rows.size() > 1 || form.masking == Masking::Always)
      return loopOverColumns(sweep, totals);
    PointEmitter::Scope scope(emitter);
    Value valid = std::exchange(rows.front().valid, nullptr);
    Values results = builder.when(valid, totals, [&] { return loopOverColumns(sweep, totals); });
    rows.front().valid = valid;
    return results;
  }

  /// Blocks that share a row take its steps in turn, so that together they read one stretch.
  Values loopOverColumns(const Sweep &sweep, Values totals) {
    llvm::SmallVector<Point> own = emitter.pointsOf(rows);
    emitter.hoist(sweep, own);
    if (edge)
      totals = emitter.visit(sweep, totals, own, *edge);

    Value begin = builder.multiply(share(), reach(kColumn));
    Value stride = builder.multiply(shares(), reach(kColumn));
    auto loop = [&](Value end, bool masked) {
      // Beside the totals go where the next step starts, and where it parks its loads.
      totals.append({begin, count(form.scratchBytes)});
      totals = builder.loop(begin, end, stride, totals, [&](Value first, ValueRange running) {
        Value parking = running.back();
        Values next = takeStep(sweep, running.drop_back(2), first, masked, parking);
        next.append({builder.add(first, stride), parking});
        return next;
      });
      totals.pop_back();
      begin = totals.pop_back_val();
    };
    if (form.masking != Masking::Always)
      loop(builder.add(builder.subtract(vectors[kColumn], reach(kColumn)), 1), /*masked=*/false);
    if (form.masking != Masking::Never)
      loop(emitter.number(form.columns.vectors), /*masked=*/true);
    return totals;
  }

  Values takeStep(const Sweep &sweep, ValueRange totals, Value first, bool masked, Value &parking) {
    PointEmitter::Scope scope(emitter);
    Patches step = patches(kColumn, first);
    for (Patch &patch : step)
      patch.valid = masked ? patch.valid : nullptr;
    bool isFirst = &sweep == form.sweeps.overColumns.begin();
    if (!isFirst)
      parking = fetchParked(builder, emitter, form, points(step), parking);
    emitter.loadAll(emitter.neededBy(sweep), points(step));
    if (isFirst)
      parking = park(builder, emitter, form, points(step), parking);
    return emitter.visit(sweep, totals, emitter.pointsOf(rows), step);
  }

  /// Each turn starts the next row's loads, which are then in flight during this row's barriers.
  void loopOverRows(Value firstRow) {
    columns = patches(kColumn, zero);
    llvm::SmallVector<int> streamed = streamedLoads(), crossings;
    auto fetch = [&](Value first) {
      rows = patches(kRow, first);
      return emitter.pack(streamed, points(columns));
    };
    for (const Sweep &sweep : form.sweeps.overColumns)
      crossings.append(sweep.crossings);
    Patch partial = emitter.newPatch();
    partial.first[form.splitDim] = builder.add(firstRow, threads[kRow]);
    llvm::SmallVector<Point> results = emitter.pointsOf(Point{&partial}, columns);

    Values carried = emitter.identities(crossings, results.size());
    size_t accumulators = carried.size();
    carried.append(fetch(firstRow));
    Value stride = builder.multiply(toIndex(builder.gridBlocks(0)), reach(kRow));
    carried = builder.loop(
        firstRow, vectors[kRow], stride, carried, [&](Value first, ValueRange running) {
          PointEmitter::Scope scope(emitter);
          Values ahead = fetch(builder.add(first, stride));
          rows = patches(kRow, first);
          emitter.unpack(streamed, points(columns), running.drop_front(accumulators));
          Values next = emitRow(running);
          next.append(ahead);
          return next;
        });
    emitter.finishAll(crossings, results, carried);
    emitter.storeAll(form.sweeps.columnStores, results);
  }

  void loopIntoBins(Value firstRow) {
    auto forEachScatter = [&](void (ScatterEmitter::*action)()) {
      for (int id : form.binned())
        (ScatterEmitter(builder, emitter, form, form.nodes[id]).*action)();
    };
    forEachScatter(&ScatterEmitter::clearBins);
    builder.barrier();
    Value stride = builder.multiply(toIndex(builder.gridBlocks(0)), reach(kRow));
    builder.loop(firstRow, vectors[kRow], stride, {}, [&](Value first, ValueRange) {
      PointEmitter::Scope scope(emitter);
      rows = patches(kRow, first);
      columns = patches(kColumn, zero);
      emitter.loadAll(emitter.neededBy({.stores = form.sweeps.rowStores}), points(columns),
                      /*gathers=*/false);
      return emitRow({});
    });
    builder.barrier();
    forEachScatter(&ScatterEmitter::sendBins);
  }

  Values combineAcrossThreads(Combiners combiners, ValueRange own, bool toFirst) {
    const Number &cluster = form.columnBlocks.divisor;
    Values totals;
    inBatches(combiners, own, [&](Combiners batch, ValueRange inputs) {
      auto op = simt::ReduceOp::create(
          builder, inputs.getTypes(),
          count(form.rowsAdjacent ? form.rows.threads : Number{.value = 1}),
          count(form.columns.threads), cluster.is(1) ? nullptr : count(cluster), inputs, toFirst);
      fillCombiner(builder, op.getCombiner(), batch, inputs);
      llvm::append_range(totals, op.getResults());
    });
    return totals;
  }

  /// Along each axis, the block's place in the grid.
  std::array<Value, 2> blocks;
  /// Set if the row is resident.
  Patches columns;
  /// If the row is peeled: the elements before its first vector, and the thread's leftover element.
  Value head;
  std::optional<Patch> edge;
};

} // namespace

void emitForGpu(KernelBuilder &builder, const Form &form) { GpuEmitter(builder, form).emit(); }

} // namespace fusec::compiler
