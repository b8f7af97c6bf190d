// The shape of every kernel for one-thread blocks. All work happens in loops of independent lanes
// along a strip, which LLVM turns into SIMD code. To keep the lanes of a reduction independent,
// each has accumulators of its own in the block's shared memory:
//
//   strips of rows:      for each sweep:  for each column:  lanes{ accumulate }
//   strips of columns:   for each sweep:  for each strip:   lanes{ accumulate };  combine the lanes
//
// A scan has all its sweeps in one pass. Along a strip of columns only the combining is serial:
//
//   for each strip:  for each sweep:  lanes{ store; find the elements };  scan them in order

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
        form.scans() ? scanStripOfRows(row) : emitStripOfRows(row);
      else
        form.scans() ? scanRow(row) : emitRow(row);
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
    auto turn = [&](Value number) {
      PointEmitter::Scope scope(emitter);
      Patch lane = emitter.newPatch();
      lane.first = strip.first;
      lane.first[form.strip->dim] = builder.add(start, number);
      body(lane, number);
    };
    if (llvm::none_of(form.nodes, [](const NodeForm &node) { return node.op.accumulation(); }))
      return builder.lanes(lanesIn(strip), turn);
    builder.loop(zero, lanesIn(strip), one, {}, [&](Value number, ValueRange) {
      turn(number);
      return Values();
    });
  }

  Value lanesIn(const Patch &strip) {
    Value start = builder.multiply(strip.first[form.strip->dim], length);
    return builder.min(length, builder.subtract(emitter.number(form.strip->extent), start));
  }

  Planes newPlanes(const Sweep &sweep, size_t points) {
    Planes planes;
    for (const Combiner &combiner : emitter.combiners(sweep.reductions, points))
      llvm::append_range(planes.dtypes, combiner.tuple());
    while (planes.pointers.size() < planes.dtypes.size())
      planes.pointers.push_back(
          builder.shared(builder.multiply(length, sizeof(double) * planeCount++)));
    return planes;
  }

  /// New planes for a sweep's accumulators, set to their identities.
  Planes startPlanes(const Sweep &sweep, size_t points) {
    Planes planes = newPlanes(sweep, points);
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
            Values next = read(planes, lane);
            return combineAll(emitter.combiners(sweep.reductions, own.size()), running, next);
          });
      emitter.finishAll(sweep.reductions, own, totals);
    }
    emitter.storeAll(form.sweeps.rowStores, own);
  }

  void scanStripOfRows(const Patch &strip) {
    auto carried = llvm::map_to_vector<2>(form.sweeps.overColumns, [&](const Sweep &sweep) {
      return startPlanes(sweep, emitter.pointsOf(strip).size());
    });
    forEachColumn([&](const Patch &column) {
      forLanes(strip, [&](const Patch &row, Value lane) {
        for (auto [sweep, planes] : llvm::zip_equal(form.sweeps.overColumns, carried))
          write(planes, lane,
                emitter.visit(sweep, read(planes, lane), emitter.pointsOf(row), column));
      });
    });
    forLanes(strip, [&](const Patch &row, Value lane) {
      llvm::SmallVector<Point> own = emitter.pointsOf(row);
      for (auto [sweep, planes] : llvm::zip_equal(form.sweeps.overColumns, carried))
        emitter.finishAll(sweep.reductions, own, read(planes, lane));
      emitter.storeAll(form.sweeps.rowStores, own);
    });
  }

  void scanRow(const Patch &row) {
    llvm::SmallVector<Point> own = emitter.pointsOf(row);
    size_t along = emitter.pointsOf(Point{}, emitter.newPatch()).size();
    llvm::SmallVector<int> reductions;
    llvm::SmallVector<Planes, 2> tuples;
    for (const Sweep &sweep : form.sweeps.overColumns) {
      emitter.hoist(sweep, own);
      reductions.append(sweep.reductions);
      tuples.push_back(newPlanes(sweep, own.size() * along));
    }
    // Visits each tuple of a sweep's planes, at one lane.
    auto forEachTuple = [&](const Sweep &sweep, const Patch &column, auto visit) {
      for (int id : sweep.reductions)
        for (const Point &first : own)
          for (const Point &point : emitter.pointsOf(first, column))
            visit(id, point);
    };
    auto sweepStrip = [&](size_t number, const Patch &column, Value lane) {
      for (size_t earlier : llvm::seq(number)) {
        Values scanned = read(tuples[earlier], lane);
        ValueRange rest = scanned;
        forEachTuple(form.sweeps.overColumns[earlier], column, [&](int id, const Point &point) {
          if (ValueRange tuple = Combiner(builder, form, id).take(rest);
              form.nodes[id].op.kind == NodeKind::Scan)
            emitter.finish(id, point, tuple);
        });
      }
      Values elements;
      const Sweep &sweep = form.sweeps.overColumns[number];
      forEachTuple(sweep, column, [&](int id, const Point &point) {
        elements.append(emitter.elementAt(id, point));
      });
      write(tuples[number], lane, elements);
      emitter.storeAll(sweep.stores, emitter.pointsOf(own, column));
    };

    Values totals = builder.loop(
        zero, emitter.number(form.columns.vectors), one, emitter.identities(reductions, own.size()),
        [&](Value position, ValueRange earlier) {
          PointEmitter::Scope scope(emitter);
          Patch strip = emitter.patchAt(kColumn, position);
          Values next;
          for (auto [number, sweep] : llvm::enumerate(form.sweeps.overColumns)) {
            forLanes(strip,
                     [&](const Patch &column, Value lane) { sweepStrip(number, column, lane); });
            next.append(scanPlanes(emitter.combiners(sweep.reductions, own.size()), along,
                                   tuples[number], lanesIn(strip), earlier));
          }
          return next;
        });
    emitter.finishAll(reductions, own, totals);
    emitter.storeAll(form.sweeps.rowStores, own);
  }

  /// Replaces the elements in the planes by their running totals. A lane has `along` of them for
  /// each combiner. The totals so far are taken off the front of `earlier`.
  Values scanPlanes(llvm::ArrayRef<Combiner> combiners, size_t along, const Planes &planes,
                    Value count, ValueRange &earlier) {
    size_t members = planes.dtypes.size() / along;
    ValueRange start = std::exchange(earlier, earlier.drop_front(members)).take_front(members);
    return builder.loop(zero, count, one, start, [&](Value lane, ValueRange running) {
      Values elements = read(planes, lane), scanned, next;
      ValueRange rest = elements;
      for (const Combiner &combiner : combiners) {
        Values total = combiner.take(running);
        for (size_t k = 0; k < along; ++k)
          scanned.append(total = combiner.combine(total, combiner.take(rest)));
        next.append(total);
      }
      write(planes, lane, scanned);
      return next;
    });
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
