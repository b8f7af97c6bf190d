// The shape of every kernel for one-thread blocks. All work happens in loops of independent lanes
// along a strip, which LLVM turns into SIMD code. To keep the lanes of a reduction independent,
// each has accumulators of its own in the block's shared memory:
//
//   strips of rows:      for each sweep:  for each column:  lanes{ accumulate }
//   strips of columns:   for each sweep:  for each strip:   lanes{ accumulate };  combine the lanes

#include "compiler/schedule/sweep_emitter.h"

namespace fusec::compiler {
namespace {

using mlir::Value;
using mlir::ValueRange;

class CpuEmitter {
public:
  CpuEmitter(KernelBuilder &builder, const Form &form)
      : builder(builder), form(form), emitter(builder, form), zero(emitter.number({})),
        one(builder.like(zero, 1)), length(form.strip ? emitter.number(form.strip->length) : one) {}

  void emit() {
    Value turns = emitter.number(form.rows.threads);
    Value begin = builder.multiply(toIndex(builder.blockId(0)), turns);
    forEach(kRow, begin, builder.add(begin, turns), [&](Patch &row) {
      if (form.splitDim >= 0)
        row.first[form.splitDim] = toIndex(builder.blockId(1));
      if (form.columns.dims.empty())
        forLanes(row, [&](const Patch &lane, Value) { emitHeld(lane); });
      else if (form.rowsAdjacent)
        emitStripOfRows(row);
      else
        emitRow(row);
    });
  }

private:
  /// Accumulators in shared memory, with a word for each lane.
  struct Planes {
    Values pointers;
    llvm::SmallVector<DType> dtypes;
  };

  Value toIndex(Value id) { return builder.resize(id, emitter.indexType()); }

  void forEach(Variable axis, Value begin, Value end, llvm::function_ref<void(Patch &)> body) {
    end = builder.min(end, emitter.number(form.along(axis).vectors));
    builder.loop(begin, end, one, {}, [&](Value position, ValueRange) {
      PointEmitter::Scope scope(emitter);
      Patch patch = emitter.patchAt(axis, position);
      body(patch);
      return Values();
    });
  }

  /// Over the block's share of the columns.
  void forEachColumn(llvm::function_ref<void(Patch &)> body) {
    Value count = emitter.number(form.columns.vectors), begin = zero;
    if (form.splitDim >= 0) {
      Value shares = toIndex(builder.gridBlocks(1));
      count = builder.divide(builder.add(count, builder.add(shares, -1)), shares);
      begin = builder.multiply(toIndex(builder.blockId(1)), count);
    }
    forEach(kColumn, begin, builder.add(begin, count), body);
  }

  void forLanes(const Patch &strip, llvm::function_ref<void(const Patch &, Value)> body) {
    if (!form.strip)
      return body(strip, zero);
    Value start = builder.multiply(strip.first[form.strip->dim], length);
    Value left = builder.subtract(emitter.number(form.strip->extent), start);
    builder.lanes(builder.min(length, left), [&](Value number) {
      PointEmitter::Scope scope(emitter);
      Patch lane = emitter.newPatch();
      lane.first = strip.first;
      lane.first[form.strip->dim] = builder.add(start, number);
      body(lane, number);
    });
  }

  /// New planes for a sweep's accumulators, set to their identities.
  Planes startPlanes(const Sweep &sweep, size_t points) {
    Planes planes;
    for (const Combiner &combiner : emitter.combiners(sweep.reductions, points))
      llvm::append_range(planes.dtypes, combiner.tuple());
    while (planes.pointers.size() < planes.dtypes.size())
      planes.pointers.push_back(
          builder.shared(builder.multiply(length, sizeof(double) * planeCount++)));
    Values identities = emitter.identities(sweep.reductions, points);
    builder.lanes(length, [&](Value lane) { write(planes, lane, identities); });
    return planes;
  }

  Values read(const Planes &planes, Value lane) {
    Values values;
    for (auto [pointer, dtype] : llvm::zip_equal(planes.pointers, planes.dtypes))
      values.push_back(
          emitter.fromMemory(builder.load(emitter.memoryType(dtype), pointer, lane), dtype));
    return values;
  }

  void write(const Planes &planes, Value lane, ValueRange values) {
    for (auto [pointer, value] : llvm::zip_equal(planes.pointers, values))
      builder.store(emitter.toMemory(value), pointer, lane);
  }

  /// The columns, if there are any, are all held.
  void emitHeld(const Patch &row) {
    llvm::SmallVector<Point> own = emitter.pointsOf(row);
    Patch column = emitter.newPatch();
    for (const Sweep &sweep : form.sweeps.overColumns)
      emitter.finishAll(
          sweep.reductions, own,
          emitter.visit(sweep, emitter.identities(sweep.reductions, own.size()), own, column));
    emitter.storeAll(form.sweeps.rowStores, own);
  }

  void emitStripOfRows(const Patch &strip) {
    llvm::SmallVector<Planes, 2> finished;
    auto resume = [&](const Patch &row, Value lane) {
      llvm::SmallVector<Point> own = emitter.pointsOf(row);
      for (auto [sweep, planes] : llvm::zip(form.sweeps.overColumns, finished))
        emitter.finishAll(sweep.reductions, own, read(planes, lane));
      return own;
    };
    for (const Sweep &sweep : form.sweeps.overColumns) {
      Planes planes = startPlanes(sweep, emitter.pointsOf(strip).size());
      forEachColumn([&](const Patch &column) {
        forLanes(strip, [&](const Patch &row, Value lane) {
          write(planes, lane, emitter.visit(sweep, read(planes, lane), resume(row, lane), column));
        });
      });
      finished.push_back(std::move(planes));
    }
    forLanes(strip, [&](const Patch &row, Value lane) {
      emitter.storeAll(form.sweeps.rowStores, resume(row, lane));
    });
  }

  void emitRow(const Patch &row) {
    llvm::SmallVector<Point> own = emitter.pointsOf(row);
    for (const Sweep &sweep : form.sweeps.overColumns) {
      emitter.hoist(sweep, own);
      Planes planes = startPlanes(sweep, own.size());
      forEachColumn([&](const Patch &strip) {
        forLanes(strip, [&](const Patch &column, Value lane) {
          write(planes, lane, emitter.visit(sweep, read(planes, lane), own, column));
        });
      });
      Values totals =
          builder.loop(one, length, one, read(planes, zero), [&](Value lane, ValueRange running) {
            Values next = read(planes, lane), combined;
            ValueRange rest = next;
            for (const Combiner &combiner : emitter.combiners(sweep.reductions, own.size()))
              combined.append(combiner.combine(combiner.take(running), combiner.take(rest)));
            return combined;
          });
      emitter.finishAll(sweep.reductions, own, totals);
    }
    emitter.storeAll(form.sweeps.rowStores, own);
  }

  KernelBuilder &builder;
  const Form &form;
  SweepEmitter emitter;
  Value zero, one;
  /// Of a strip.
  Value length;
  int64_t planeCount = 0;
};

} // namespace

void emitForCpu(KernelBuilder &builder, const Form &form) { CpuEmitter(builder, form).emit(); }

} // namespace fusec::compiler
