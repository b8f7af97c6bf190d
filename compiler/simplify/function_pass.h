// What the simplify passes share: their boilerplate, and the check that their input is theirs.
#pragma once

#include "dialects/fuse/ops.h"

#include "mlir/Pass/Pass.h"

namespace fusec::compiler {

/// Reports a function that is not one block of array ops on arrays.
llvm::LogicalResult checkIsProgram(mlir::func::FuncOp function);
/// The same, and reports a shape that is not static.
llvm::LogicalResult checkIsBound(mlir::func::FuncOp function);
/// Reports a complex value.
llvm::LogicalResult checkIsReal(mlir::func::FuncOp function);

/// The body of a function of one block, and those of its loops and branches.
llvm::SmallVector<mlir::Block *> blocksOf(mlir::func::FuncOp function);

/// Erases the ops that no result depends on.
void eraseDeadOps(mlir::func::FuncOp function);

/// A pass on bound functions. `Derived` has kFlag, kSummary and `rewrite(FuncOp)`.
template <class Derived>
struct BoundFunctionPass : mlir::PassWrapper<Derived, mlir::OperationPass<mlir::func::FuncOp>> {
  static constexpr bool kTakesComplex = false;

  llvm::StringRef getArgument() const final { return Derived::kFlag; }
  llvm::StringRef getDescription() const final { return Derived::kSummary; }
  void getDependentDialects(mlir::DialectRegistry &registry) const final {
    registry.insert<fuse::FuseDialect>();
  }
  void runOnOperation() final {
    mlir::func::FuncOp function = this->getOperation();
    if (failed(checkIsBound(function)) ||
        (!Derived::kTakesComplex && failed(checkIsReal(function))))
      return this->signalPassFailure();
    static_cast<Derived *>(this)->rewrite(function);
  }
};

} // namespace fusec::compiler
