// Threads, patches and teams.

#include "compiler/schedule/block_emitter.h"

#include "dialects/simt/ops.h"

namespace fusec::compiler {

using mlir::Value;

BlockEmitter::BlockEmitter(KernelBuilder &builder, const Form &form)
    : builder(builder), form(form), emitter(builder, form), zero(emitter.number({})) {
  Value id = builder.threadId(), bits = count(form.adjacentBits);
  Value far = sharesRows() ? builder.shiftRight(id, bits) : builder.like(id, 0);
  Value near = builder.subtract(id, builder.shiftLeft(far, bits));
  threads[kRow] = toIndex(form.rowsAdjacent ? near : far);
  threads[kColumn] = toIndex(form.rowsAdjacent ? far : near);
  for (Variable axis : {kRow, kColumn})
    vectors[axis] = emitter.number(form.along(axis).vectors);
}

Value BlockEmitter::reach(Variable axis) {
  return builder.multiply(emitter.number(form.along(axis).threads), form.along(axis).unroll);
}

BlockEmitter::Patches BlockEmitter::patchesFrom(Variable axis, Value start, Value spacing) {
  Patches found;
  for (int turn : llvm::seq(form.along(axis).unroll)) {
    Value position = builder.add(start, builder.multiply(spacing, turn));
    Patch &patch = found.emplace_back(emitter.patchAt(axis, position));
    if (axis == kRow || sharesRows())
      patch.valid = builder.less(position, vectors[axis]);
  }
  return found;
}

llvm::SmallVector<int> BlockEmitter::streamedLoads() const {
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

void BlockEmitter::storeRows(Value block) {
  if (form.sweeps.rowStores.empty())
    return;
  Value leads = builder.both(block, builder.equal(threads[kColumn], zero));
  builder.when(sharesRows() ? leads : nullptr, {}, [&] {
    emitter.storeAll(form.sweeps.rowStores, emitter.pointsOf(rows));
    return Values();
  });
}

void BlockEmitter::inBatches(Combiners combiners, ValueRange tuples,
                             llvm::function_ref<void(Combiners, ValueRange)> visit) {
  while (!combiners.empty()) {
    int bytes = 0;
    size_t members = 0;
    Combiners batch = combiners.take_while([&](const Combiner &next) {
      bytes += scratchBytesOf(next.tuple());
      bool fits = members == 0 || bytes <= kScratchBytes;
      members += fits ? next.tuple().size() : 0;
      return fits;
    });
    visit(batch, tuples.take_front(members));
    combiners = combiners.drop_front(batch.size());
    tuples = tuples.drop_front(members);
  }
}

} // namespace fusec::compiler
