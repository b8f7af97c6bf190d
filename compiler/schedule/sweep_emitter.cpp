// Emits loads, reductions and stores over sets of points.

#include "compiler/schedule/sweep_emitter.h"

#include "llvm/ADT/BitVector.h"

#include <numeric>

namespace fusec::compiler {

using llvm::ArrayRef;
using mlir::Value;
using mlir::ValueRange;

llvm::SmallVector<int> SweepEmitter::neededBy(const Sweep &sweep) const {
  llvm::BitVector needed(form.nodes.size());
  for (int root : llvm::concat<const int>(sweep.reductions, sweep.crossings, sweep.stores))
    for (int operand : form.nodes[root].op.operands)
      needed.set(operand);
  for (int id = needed.find_last(); id >= 0; id = needed.find_prev(id))
    for (int operand : form.nodes[id].op.operands)
      if (!form.nodes[operand].op.sweeps())
        needed.set(operand);
  return llvm::to_vector_of<int>(needed.set_bits());
}

// A gather has to wait for its position, so it would hold up the loads behind it.
void SweepEmitter::loadAll(Nodes nodes, Points points, bool gathers) {
  auto wave = [&](bool looksUp) {
    for (const Point &point : points)
      for (int id : nodes)
        if (form.nodes[id].op.kind == NodeKind::Load && form.nodes[id].op.looksUp() == looksUp)
          value(id, point);
  };
  wave(false);
  if (gathers)
    wave(true);
}

llvm::SmallVector<int> SweepEmitter::ofRowsAlone(const Sweep &sweep) const {
  DimSet columns = 0;
  for (int dim : llvm::concat<const int>(form.columns.dims, form.columns.held))
    columns |= dimBit(dim);
  return llvm::filter_to_vector(neededBy(sweep),
                                [&](int id) { return !(form.nodes[id].dims & columns); });
}

void SweepEmitter::hoist(const Sweep &sweep, Points rows) {
  for (int id : ofRowsAlone(sweep))
    for (const Point &row : rows)
      value(id, row);
}

void SweepEmitter::storeAll(Nodes stores, Points points) {
  llvm::SmallVector<int> needed = neededBy({.stores = llvm::to_vector(stores)});
  auto samePatches = [&](const Point &p) {
    return p.row == points.front().row && p.column == points.front().column;
  };
  while (!points.empty()) {
    Points together = points.take_while(samePatches);
    loadAll(needed, together);
    for (int id : stores)
      store(id, together);
    points = points.drop_front(together.size());
  }
}

std::vector<Combiner> SweepEmitter::combiners(Nodes reductions, size_t points) {
  std::vector<Combiner> all;
  for (int reduction : reductions)
    std::fill_n(std::back_inserter(all), points, Combiner(builder, form, reduction));
  return all;
}

Values SweepEmitter::identities(Nodes reductions, size_t points) {
  return identitiesOf(combiners(reductions, points));
}

Batch SweepEmitter::batchOf(int reduction, Points points, Value valid) {
  const Operation &op = form.nodes[reduction].op, &term = form.nodes[op.operands.front()].op;
  Batch batch{.valid = valid};
  for (const Point &point : points)
    batch.operands.push_back(
        llvm::map_to_vector<6>(addsProduct(op.reduceKind(), term) ? term.operands : op.operands,
                               [&](int id) { return value(id, point); }));
  return batch;
}

Values SweepEmitter::visit(const Sweep &sweep, ValueRange totals, Points rows,
                           ArrayRef<Patch> columns) {
  if (form.scans())
    return scanInOrder(sweep, totals, rows, columns);
  Values next;
  for (int reduction : sweep.reductions) {
    Combiner combiner(builder, form, reduction);
    for (const Point &row : rows) {
      auto batches = llvm::map_to_vector(columns, [&](const Patch &column) {
        return batchOf(reduction, pointsOf(row, column), column.valid);
      });
      next.append(combiner.accumulate(combiner.take(totals), batches));
    }
  }
  storeAll(sweep.stores, pointsOf(rows, columns));
  return next;
}

Values SweepEmitter::cross(const Sweep &sweep, ValueRange &totals, Points rows,
                           ArrayRef<Patch> columns) {
  Values next;
  for (int reduction : sweep.crossings) {
    Combiner combiner(builder, form, reduction);
    for (const Point &column : pointsOf(Point{}, columns)) {
      auto points = llvm::map_to_vector(rows, [&](const Point &row) {
        return Point{row.row, column.column, row.offsets | column.offsets};
      });
      next.append(combiner.accumulate(combiner.take(totals),
                                      batchOf(reduction, points, rows.front().row->valid)));
    }
  }
  return next;
}

void SweepEmitter::finishAll(Nodes reductions, Points points, ValueRange totals) {
  for (int reduction : reductions)
    for (const Point &point : points) {
      ValueRange tuple = Combiner(builder, form, reduction).take(totals);
      if (form.nodes[reduction].op.kind == NodeKind::Reduce)
        finish(reduction, point, tuple);
      for (auto [id, node] : llvm::enumerate(form.nodes))
        if (node.op.kind == NodeKind::Last && node.op.operands.front() == reduction)
          adopt(static_cast<int>(id), point, tuple[node.op.variant]);
    }
}

Values SweepEmitter::elementAt(int reduction, const Point &point) {
  const Operation &op = form.nodes[reduction].op;
  Combiner combiner(builder, form, reduction);
  if (op.kind == NodeKind::Reduce)
    return combiner.accumulate(combiner.identity(), batchOf(reduction, point, nullptr));
  Values tuple = llvm::map_to_vector<6>(op.operands, [&](int id) { return value(id, point); });
  tuple.resize(combiner.tuple().size(), builder.integer(builder.getI1Type(), 1));
  return tuple;
}

Values SweepEmitter::scanInOrder(const Sweep &sweep, ValueRange totals, Points rows,
                                 ArrayRef<Patch> columns) {
  Values next;
  for (int reduction : sweep.reductions) {
    Combiner combiner(builder, form, reduction);
    for (const Point &row : rows) {
      Values total = combiner.take(totals);
      for (const Point &point : pointsOf(row, columns)) {
        total = combiner.combine(total, elementAt(reduction, point));
        if (form.nodes[reduction].op.kind == NodeKind::Scan)
          finish(reduction, point, total);
      }
      next.append(total);
    }
  }
  storeAll(sweep.stores, pointsOf(rows, columns));
  return next;
}

size_t SweepEmitter::packedLanes(int load, size_t points) const {
  return std::gcd<size_t>(points, rt::kVectorBytes / itemsize(form.nodes[load].op.dtype));
}

llvm::SmallVector<mlir::Type> SweepEmitter::packedTypes(Nodes loads, size_t points) {
  llvm::SmallVector<mlir::Type> types;
  for (int id : loads) {
    auto lanes = static_cast<int64_t>(packedLanes(id, points));
    mlir::Type element = memoryType(form.nodes[id].op.dtype);
    types.append(points / lanes, lanes > 1 ? mlir::VectorType::get(lanes, element) : element);
  }
  return types;
}

Values SweepEmitter::pack(Nodes loads, Points points) {
  loadAll(loads, points);
  Values vectors;
  for (int id : loads) {
    size_t lanes = packedLanes(id, points.size());
    for (size_t first = 0; first < points.size(); first += lanes)
      vectors.push_back(builder.pack(llvm::map_to_vector(
          points.slice(first, lanes), [&](const Point &p) { return toMemory(value(id, p)); })));
  }
  return vectors;
}

void SweepEmitter::unpack(Nodes loads, Points points, ValueRange vectors) {
  for (int id : loads) {
    size_t lanes = packedLanes(id, points.size());
    for (auto [k, point] : llvm::enumerate(points))
      adopt(id, point,
            fromMemory(builder.lane(vectors[k / lanes], static_cast<int>(k % lanes)),
                       form.nodes[id].op.dtype));
    vectors = vectors.drop_front(points.size() / lanes);
  }
}

} // namespace fusec::compiler
