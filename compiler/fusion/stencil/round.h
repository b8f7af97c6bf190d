// A run of levels as one kernel: one round trip through memory.
#pragma once

#include "compiler/analysis/stencil/stencil.h"
#include "compiler/fusion/stencil/levels.h"

#include "llvm/ADT/SetVector.h"

namespace fusec::compiler::stencil {

class Round {
public:
  /// The later levels of the chain must be settled, as their uses decide what this one stores.
  Round(const Levels &levels, llvm::ArrayRef<Level> run);

  struct Times {
    double streamed = 0, apart = 0;

    /// Other fusions join with more kinds of work, and compile sooner, so it must gain a fifth.
    bool pays() const { return 1.2 * streamed < apart; }
  };
  /// As one kernel, and as a kernel for each level. Nothing if it cannot be one.
  std::optional<Times> estimate(const CostModel &cost) const;

  /// Replaces its ops by a fusion, which may stand after some of its users.
  void outline(llvm::StringRef cut) const;

private:
  void findMembers(const Levels &levels);
  void findResults();

  size_t depth;
  llvm::DenseSet<mlir::Operation *> owned;
  /// Those and the ones that it copies, in order.
  llvm::SmallVector<mlir::Operation *> members;
  llvm::SetVector<mlir::Value> inputs;
  /// Values of its own ops, and small slices of them.
  llvm::SmallVector<mlir::Value> results;
};

} // namespace fusec::compiler::stencil
