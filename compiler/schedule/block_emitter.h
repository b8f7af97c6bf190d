// What the kernels for a GPU share: where a thread stands, and how it meets the others of its row.
#pragma once

#include "compiler/schedule/sweep_emitter.h"

namespace fusec::compiler {

class BlockEmitter {
protected:
  using Value = mlir::Value;
  using ValueRange = mlir::ValueRange;
  using Patches = llvm::SmallVector<Patch, 0>;
  using Combiners = llvm::ArrayRef<Combiner>;

  /// Places the thread in its block.
  BlockEmitter(KernelBuilder &builder, const Form &form);

  bool sharesRows() const { return !form.columns.dims.empty(); }
  Value toIndex(Value id) { return builder.resize(id, emitter.indexType()); }
  Value count(const Number &number) { return emitter.number(number, builder.getI32Type()); }
  llvm::SmallVector<Point> points(llvm::ArrayRef<Patch> along) {
    return emitter.pointsOf(emitter.pointsOf(rows), along);
  }

  /// The vectors of an axis that a block covers at once.
  Value reach(Variable axis);
  /// The thread's patches along an axis: the vector `start`, and the others `spacing` apart.
  Patches patchesFrom(Variable axis, Value start, Value spacing);
  /// The loads that should start before the first sweep. Those that repeat along the rows will hit
  /// the cache, and are not worth registers until they are needed.
  llvm::SmallVector<int> streamedLoads() const;
  /// The row's results are stored by one of its threads, if `block` is the one for that.
  void storeRows(Value block);

  /// Passes on as many tuples at once as fit in the scratch, so that they share its barriers.
  static void inBatches(Combiners combiners, ValueRange tuples,
                        llvm::function_ref<void(Combiners, ValueRange)> visit);

  KernelBuilder &builder;
  const Form &form;
  SweepEmitter emitter;
  Value zero;
  /// Along each axis: the thread's place in its block, and the vectors.
  std::array<Value, 2> threads, vectors;
  Patches rows;
};

} // namespace fusec::compiler
