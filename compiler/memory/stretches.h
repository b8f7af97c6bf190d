// Which ops of a block run between which of its loops, and how long each value is needed. A branch
// counts as a loop here.
#pragma once

#include "dialects/fuse/control.h"

namespace fusec::compiler {

/// Stretch `s` is the straight-line code before loop `s`, and the last one follows all the loops.
class Stretches {
public:
  explicit Stretches(mlir::Block &block);

  [[nodiscard]] llvm::ArrayRef<fuse::ControlOp> loops() const { return loops_; }
  /// The ops that belong to a stretch, in the block's order. Those that are free belong to none.
  [[nodiscard]] llvm::ArrayRef<mlir::Operation *> opsOf(size_t stretch) const {
    return ops_[stretch];
  }

  /// Moments in a run of the block.
  static int timeOfStretch(size_t stretch) { return 2 * static_cast<int>(stretch); }
  static int timeOfLoop(size_t loop) { return timeOfStretch(loop) + 1; }
  /// When the value's memory is last read, or -1. The last stretch reads what the block gives.
  [[nodiscard]] int lastUse(mlir::Value value) const { return lastUses_.lookup_or(value, -1); }

  /// Whether each stretch that needs the op computes it again: it is a source, or a view.
  static bool isFree(mlir::Operation *op);

private:
  void noteUse(mlir::Value value, int time);

  llvm::SmallVector<fuse::ControlOp> loops_;
  llvm::SmallVector<llvm::SmallVector<mlir::Operation *>> ops_;
  llvm::DenseMap<mlir::Value, int> lastUses_;
};

} // namespace fusec::compiler
