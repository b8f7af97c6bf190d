// What loops, branches and launches have in common.
#pragma once

#include "dialects/fuse/ops.h"

namespace fusec::fuse {

/// A for_loop, a while_loop, a cond or a launch: a step that nothing fuses across. Each region is
/// one block, which sees only the op's inputs and yields a value for each result.
class ControlOp : public mlir::Op<ControlOp> {
public:
  using Op::Op;
  static bool classof(mlir::Operation *op) {
    return llvm::isa<ForLoopOp, WhileLoopOp, CondOp, LaunchOp>(op);
  }

  /// All the operands, but for the predicate of a cond, which is the last.
  mlir::OperandRange getInputs();
  /// How many of the inputs, the first, are the state of a loop, or written by a launch.
  unsigned getNumCarried();
  /// What one of its regions knows each input as.
  mlir::Block::BlockArgListType getParameters(mlir::Region &region);

  /// The operand of which a result is a later version: the first state of a loop, or what a side of
  /// a cond passes on or updates. Null if there is none.
  mlir::OpOperand *getSource(unsigned result);

  /// The same op on other operands. Its blocks have their arguments, and no ops yet.
  ControlOp cloneEmpty(mlir::OpBuilder &builder, mlir::ValueRange operands);

  /// Gives the parameters the types that follow from the operands'.
  void inferParameters();
  /// Then, once the blocks have their types, gives the results theirs. Reports a predicate or a
  /// yielded value that does not fit.
  llvm::LogicalResult inferResults();
};

} // namespace fusec::fuse
