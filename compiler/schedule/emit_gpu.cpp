// The shape of every kernel for a GPU:
//
//   find this thread's patches of rows
//   for each sweep:
//     for each step along the columns, or just once if the row is resident:
//       load; fold the patches into the accumulators; in the last sweep, store
//     combine the accumulators of the threads that share a row
//   the first of those threads stores the row's results
//
// With reductions across the rows, all that is the body of a loop over the block's rows.

#include "compiler/schedule/shared_tiles.h"
#include "dialects/simt/ops.h"

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using mlir::Value;
using mlir::ValueRange;
using Patches = llvm::SmallVector<Patch, 0>;

class GpuEmitter {
public:
  GpuEmitter(KernelBuilder &builder, const Form &form)
      : builder(builder), form(form), emitter(builder, form), zero(emitter.number({})) {}

  void emit() {
    placeThread();
    Value firstRow = builder.multiply(blocks[kRow], reach(kRow));
    if (!form.sweeps.columnStores.empty())
      return loopOverRows(firstRow);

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
      if (!form.transposed.empty())
        transposeLoads(builder, emitter, form, {firstRow, firstColumn}, threads, rows, columns);
    }
    emitRow({});
  }

private:
  bool sharesRows() const { return !form.columns.dims.empty(); }
  Value toIndex(Value id) { return builder.resize(id, emitter.indexType()); }
  Value count(const Number &number) { return emitter.number(number, builder.getI32Type()); }
  llvm::SmallVector<Point> points(ArrayRef<Patch> along) {
    return emitter.pointsOf(emitter.pointsOf(rows), along);
  }

  void placeThread() {
    Value id = builder.threadId(), bits = count(form.adjacentBits);
    Value far = sharesRows() ? builder.shiftRight(id, bits) : builder.like(id, 0);
    Value near = builder.subtract(id, builder.shiftLeft(far, bits));
    threads[kRow] = toIndex(form.rowsAdjacent ? near : far);
    threads[kColumn] = toIndex(form.rowsAdjacent ? far : near);
    std::tie(blocks[kRow], blocks[kColumn]) =
        emitter.divide(toIndex(builder.blockId(0)), form.columnBlocks);
    for (Variable axis : {kRow, kColumn})
      vectors[axis] = emitter.number(form.along(axis).vectors);
  }

  /// The vectors of an axis that a block covers at once.
  Value reach(Variable axis) {
    return builder.multiply(emitter.number(form.along(axis).threads), form.along(axis).unroll);
  }

  /// The thread's patches, when its block stands at the vector `first` of an axis.
  Patches patches(Variable which, Value first) {
    const AxisForm &axis = form.along(which);
    Value start = builder.add(first, threads[which]);
    Patches found;
    for (int turn : llvm::seq(axis.unroll)) {
      Value position = builder.add(start, builder.multiply(emitter.number(axis.threads), turn));
      Patch &patch = found.emplace_back(emitter.patchAt(which, position));
      if (which == kRow || sharesRows())
        patch.valid = builder.less(position, vectors[which]);
      if (which == kColumn && head)
        patch.first[axis.dims.front()] = builder.add(patch.first[axis.dims.front()], head);
    }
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

  /// Which of the blocks that share a row this one is, and how many they are.
  Value share() { return form.splitDim >= 0 ? toIndex(builder.blockId(1)) : blocks[kColumn]; }
  Value shares() {
    return form.splitDim >= 0 ? toIndex(builder.gridBlocks(1))
                              : emitter.number(form.columnBlocks.divisor);
  }

  /// The loads that should start before the first sweep. Those that repeat along the rows will hit
  /// the cache, and are not worth registers until they are needed.
  llvm::SmallVector<int> streamedLoads() const {
    DimSet along = 0;
    for (const AxisForm *axis : {&form.rows, &form.columns})
      along |= axis->dims.empty() ? 0 : dimBit(axis->dims.back());
    llvm::SmallSetVector<int, 8> loads;
    for (const Sweep &sweep : form.sweeps.overColumns)
      for (int id : emitter.neededBy(sweep))
        if (const NodeForm &node = form.nodes[id];
            node.op.kind == NodeKind::Load && node.op.operands.empty() &&
            (node.dims & along) == along && !llvm::is_contained(form.transposed, id))
          loads.insert(id);
    return llvm::to_vector(loads);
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
    if (!form.sweeps.rowStores.empty()) {
      Value leads = builder.equal(builder.add(threads[kColumn], blocks[kColumn]), zero);
      builder.when(sharesRows() ? leads : nullptr, {}, [&] {
        emitter.storeAll(form.sweeps.rowStores, own);
        return Values();
      });
    }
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

  /// As many accumulators as fit in the scratch go together, and share its barriers.
  Values combineAcrossThreads(ArrayRef<Combiner> combiners, ValueRange own, bool toFirst) {
    Values totals;
    while (!combiners.empty()) {
      int bytes = 0;
      size_t members = 0;
      ArrayRef<Combiner> batch = combiners.take_while([&](const Combiner &next) {
        for (DType dtype : next.tuple())
          bytes += simt::ReduceOp::scratchBytes(itemsize(dtype));
        members += bytes <= kScratchBytes ? next.tuple().size() : 0;
        return bytes <= kScratchBytes;
      });
      llvm::append_range(totals, reduce(batch, own.take_front(members), toFirst));
      combiners = combiners.drop_front(batch.size());
      own = own.drop_front(members);
    }
    return totals;
  }

  ValueRange reduce(ArrayRef<Combiner> batch, ValueRange inputs, bool toFirst) {
    const Number &cluster = form.columnBlocks.divisor;
    auto op = simt::ReduceOp::create(
        builder, inputs.getTypes(),
        count(form.rowsAdjacent ? form.rows.threads : Number{.value = 1}),
        count(form.columns.threads), cluster.is(1) ? nullptr : count(cluster), inputs, toFirst);
    mlir::OpBuilder::InsertionGuard guard(builder);
    mlir::Block *body = builder.createBlock(&op.getCombiner());
    for (Value input : llvm::concat<Value>(inputs, inputs))
      body->addArgument(input.getType(), builder.getLoc());
    ValueRange a = body->getArguments(), b = a.drop_front(inputs.size());
    Values combined;
    for (const Combiner &combiner : batch)
      combined.append(combiner.combine(combiner.take(a), combiner.take(b)));
    simt::YieldOp::create(builder, combined);
    return op.getResults();
  }

  KernelBuilder &builder;
  const Form &form;
  SweepEmitter emitter;
  Value zero;
  /// Along each axis: the thread's place in its block, the block's in the grid, and the vectors.
  std::array<Value, 2> threads, blocks, vectors;
  /// `columns` are set if the row is resident.
  Patches rows, columns;
  /// If the row is peeled: the elements before its first vector, and the thread's leftover element.
  Value head;
  std::optional<Patch> edge;
};

} // namespace

void emitForGpu(KernelBuilder &builder, const Form &form) { GpuEmitter(builder, form).emit(); }

} // namespace fusec::compiler
