// The shape of every kernel:
//
//   find this thread's patches of rows
//   for each sweep:
//     for each step along the columns, or just once if the row is resident:
//       load; fold the patches into the accumulators; in the last sweep, store
//     combine the accumulators of the threads that share a row
//   the first of those threads stores the row's results

#include "compiler/schedule/combiner.h"
#include "compiler/schedule/point_emitter.h"
#include "compiler/schedule/schedule.h"
#include "dialects/simt/ops.h"

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using mlir::Value;
using mlir::ValueRange;
using Patches = llvm::SmallVector<Patch>;

/// One reduction of one of the thread's rows.
struct Accumulator {
  int reduction = 0;
  Point row;
  Combiner combiner;
};

class KernelEmitter {
public:
  KernelEmitter(KernelBuilder &builder, const Form &form)
      : builder(builder), form(form), emitter(builder, form) {
    for (int dim : llvm::concat<const int>(form.columns.dims, form.columns.held))
      columnDims |= dimBit(dim);
  }

  void emit() {
    placeThread();
    rows = patches(kRow, builder.multiply(toIndex(builder.blockId(0)), reach(kRow)));
    if (form.splitDim >= 0)
      for (Patch &patch : rows)
        patch.first[form.splitDim] = toIndex(builder.blockId(1));
    if (form.resident) {
      residentColumns = patches(kColumn, emitter.number({}));
      loadEarly(residentColumns);
    }
    for (const Sweep &sweep : form.sweeps.overColumns)
      emitSweep(sweep);

    Value leads = sharesRows() ? builder.equal(threads[kColumn], emitter.number({})) : nullptr;
    if (!form.sweeps.rowStores.empty())
      builder.when(leads, {}, [&] { return store(form.sweeps.rowStores, rowPoints()); });
  }

private:
  bool sharesRows() const { return !form.columns.dims.empty(); }
  Value toIndex(Value id) { return builder.resize(id, emitter.indexType()); }
  Value count(const Number &number) { return emitter.number(number, builder.getI32Type()); }

  void placeThread() {
    Value id = builder.threadId(), bits = count(form.adjacentBits);
    Value far = sharesRows() ? builder.shiftRight(id, bits) : builder.like(id, 0);
    Value near = builder.subtract(id, builder.shiftLeft(far, bits));
    threads[kRow] = toIndex(form.rowsAdjacent ? near : far);
    threads[kColumn] = toIndex(form.rowsAdjacent ? far : near);
  }

  /// The vectors of an axis that a block covers at once.
  Value reach(Variable axis) {
    return builder.multiply(emitter.number(form.along(axis).threads), form.along(axis).unroll);
  }

  /// The thread's patches, when its block stands at the vector `first` of an axis.
  Patches patches(Variable which, Value first) {
    const AxisForm &axis = form.along(which);
    Value spacing = emitter.number(axis.threads);
    Value start = builder.add(first, threads[which]);
    Patches found;
    for (int turn : llvm::seq(axis.unroll)) {
      Value rest = builder.add(start, builder.multiply(spacing, turn));
      Patch patch{++patchCount, Values(form.footprint.size())};
      if (which == kRow || sharesRows())
        patch.valid = builder.less(rest, emitter.number(axis.vectors));
      for (size_t k : llvm::reverse(llvm::seq(axis.dims.size()))) {
        Value position = rest;
        if (k > 0)
          std::tie(rest, position) = emitter.divide(rest, axis.extents[k - 1]);
        patch.first[axis.dims[k]] = builder.multiply(position, form.footprint[axis.dims[k]]);
      }
      found.push_back(std::move(patch));
    }
    return found;
  }

  llvm::SmallVector<Point> rowPoints() const {
    llvm::SmallVector<Point> points;
    for (const Patch &patch : rows)
      for (uint64_t offsets : emitter.offsetsAlong(kRow))
        points.push_back({&patch, nullptr, offsets});
    return points;
  }

  llvm::SmallVector<Point> pointsOf(ArrayRef<Point> inRows, ArrayRef<Patch> columns) const {
    llvm::SmallVector<Point> points;
    for (const Patch &column : columns)
      for (const Point &row : inRows)
        for (uint64_t offsets : emitter.offsetsAlong(kColumn))
          points.push_back({row.row, &column, row.offsets | offsets});
    return points;
  }

  /// The nodes that a sweep computes or uses, operands first.
  llvm::SmallVector<int> neededBy(const Sweep &sweep) const {
    llvm::BitVector needed(form.nodes.size());
    for (int root : llvm::concat<const int>(sweep.reductions, sweep.stores))
      for (int operand : form.nodes[root].op.operands)
        needed.set(operand);
    for (int id = needed.find_last(); id >= 0; id = needed.find_prev(id))
      if (form.nodes[id].op.kind != NodeKind::Part)
        for (int operand : form.nodes[id].op.operands)
          needed.set(operand);
    return llvm::to_vector_of<int>(needed.set_bits());
  }

  void load(ArrayRef<int> nodes, ArrayRef<Point> points) {
    for (const Point &point : points)
      for (int id : nodes)
        if (form.nodes[id].op.kind == NodeKind::Load)
          emitter.value(id, point);
  }

  /// Starts every load from memory before the first sweep. Those that repeat along the rows will
  /// hit the cache, and are not worth registers until they are needed.
  void loadEarly(ArrayRef<Patch> columns) {
    DimSet rowDims = form.rows.dims.empty() ? ~DimSet{0} : dimBit(form.rows.dims.back());
    llvm::SmallVector<int> nodes;
    for (const Sweep &sweep : form.sweeps.overColumns)
      for (int id : neededBy(sweep))
        if (form.nodes[id].dims & rowDims)
          nodes.push_back(id);
    load(nodes, pointsOf(rowPoints(), columns));
  }

  /// Every load that the stores depend on comes before the first of them.
  Values store(ArrayRef<int> stores, ArrayRef<Point> points) {
    load(neededBy({.stores = llvm::to_vector(stores)}), points);
    auto samePatches = [&](const Point &p) {
      return p.row == points.front().row && p.column == points.front().column;
    };
    while (!points.empty()) {
      ArrayRef<Point> together = points.take_while(samePatches);
      for (int id : stores)
        emitter.store(id, together);
      points = points.drop_front(together.size());
    }
    return {};
  }

  void emitSweep(const Sweep &sweep) {
    std::vector<Accumulator> accumulators;
    Values totals;
    for (int reduction : sweep.reductions) {
      for (const Point &row : rowPoints()) {
        accumulators.push_back({reduction, row, Combiner(builder, form, reduction)});
        totals.append(accumulators.back().combiner.identity());
      }
    }
    totals = form.resident ? visit(sweep, accumulators, totals, residentColumns)
                           : loopOverColumns(sweep, accumulators, totals);
    if (sharesRows())
      totals = combineAcrossThreads(accumulators, totals);
    ValueRange rest = totals;
    for (const Accumulator &accumulator : accumulators)
      emitter.finish(accumulator.reduction, accumulator.row, take(rest, accumulator));
  }

  static ValueRange take(ValueRange &values, const Accumulator &accumulator) {
    size_t size = accumulator.combiner.size();
    return std::exchange(values, values.drop_front(size)).take_front(size);
  }

  Values loopOverColumns(const Sweep &sweep, ArrayRef<Accumulator> accumulators, ValueRange start) {
    for (int id : neededBy(sweep))
      if (!(form.nodes[id].dims & columnDims))
        for (const Point &row : rowPoints())
          emitter.value(id, row);

    // Blocks that share a row take its steps in turn, so that together they read one stretch.
    Value begin = emitter.number({}), stride = reach(kColumn);
    if (form.splitDim >= 0) {
      begin = builder.multiply(toIndex(builder.blockId(1)), stride);
      stride = builder.multiply(toIndex(builder.gridBlocks(1)), stride);
    }
    return builder.loop(begin, emitter.number(form.columns.vectors), stride, start,
                        [&](Value first, ValueRange running) {
                          PointEmitter::Scope scope(emitter);
                          return visit(sweep, accumulators, running, patches(kColumn, first));
                        });
  }

  Values visit(const Sweep &sweep, ArrayRef<Accumulator> accumulators, ValueRange running,
               ArrayRef<Patch> columns) {
    llvm::SmallVector<Point> points = pointsOf(rowPoints(), columns);
    if (!form.resident)
      load(neededBy(sweep), points);

    Values totals;
    for (const Accumulator &accumulator : accumulators) {
      Values total = take(running, accumulator);
      for (const Patch &column : columns) {
        llvm::SmallVector<Values> tuples;
        for (const Point &point : pointsOf(accumulator.row, column))
          tuples.push_back(
              llvm::map_to_vector<6>(form.nodes[accumulator.reduction].op.operands,
                                     [&](int id) { return emitter.value(id, point); }));
        const Combiner &combiner = accumulator.combiner;
        for (auto [old, next] :
             llvm::zip_equal(total, combiner.combine(total, combiner.combineAll(tuples))))
          old = builder.select(column.valid, next, old);
      }
      totals.append(total);
    }
    store(sweep.stores, points);
    return totals;
  }

  /// As many accumulators as fit in the scratch go together, and share its barriers.
  Values combineAcrossThreads(ArrayRef<Accumulator> accumulators, ValueRange own) {
    Value stride = count(form.rowsAdjacent ? form.rows.threads : Number{.value = 1});
    Values totals;
    while (!accumulators.empty()) {
      int bytes = 0;
      size_t members = 0;
      ArrayRef<Accumulator> batch = accumulators.take_while([&](const Accumulator &next) {
        bool fits = (bytes += next.combiner.scratchBytes()) <= kScratchBytes;
        members += fits ? next.combiner.size() : 0;
        return fits;
      });
      ValueRange inputs = own.take_front(members);
      auto reduce = simt::ReduceOp::create(builder, inputs.getTypes(), stride,
                                           count(form.columns.threads), inputs);
      fillCombiner(reduce, batch);
      llvm::append_range(totals, reduce.getResults());
      accumulators = accumulators.drop_front(batch.size());
      own = own.drop_front(members);
    }
    return totals;
  }

  void fillCombiner(simt::ReduceOp reduce, ArrayRef<Accumulator> batch) {
    mlir::OpBuilder::InsertionGuard guard(builder);
    mlir::Block *body = builder.createBlock(&reduce.getCombiner());
    for (mlir::Type type :
         llvm::concat<mlir::Type>(reduce.getResultTypes(), reduce.getResultTypes()))
      body->addArgument(type, builder.getLoc());
    ValueRange a = body->getArguments(), b = a.drop_front(reduce.getNumResults());
    Values combined;
    for (const Accumulator &accumulator : batch)
      combined.append(accumulator.combiner.combine(take(a, accumulator), take(b, accumulator)));
    simt::YieldOp::create(builder, combined);
  }

  KernelBuilder &builder;
  const Form &form;
  PointEmitter emitter;
  DimSet columnDims = 0;
  /// The thread's place among those of its block, along each axis.
  std::array<Value, 2> threads;
  Patches rows, residentColumns;
  int patchCount = 0;
};

} // namespace

mlir::Operation *emitKernel(mlir::OpBuilder &outer, const Form &form, llvm::StringRef name) {
  KernelBuilder builder(outer.getUnknownLoc(), outer);
  auto types = llvm::map_to_vector(form.parameters, [&](ParameterType type) -> mlir::Type {
    if (type == ParameterType::Pointer)
      return builder.getType<simt::GlobalType>();
    return builder.getIntegerType(type == ParameterType::Int32 ? 32 : 64);
  });
  mlir::Operation *module = builder.beginKernel(name, types, form.registers);
  KernelEmitter(builder, form).emit();
  return module;
}

} // namespace fusec::compiler
