// Builds a stepwise fuse.scan, one member at a time.
#pragma once

#include "compiler/simplify/recurrence/stacks.h"

namespace fusec::compiler::recurrence {

/// The values of one turn stand in the combiner as single elements. So all must have one shape,
/// once axes of extent 1 are left out, or else have only one element.
class Stepper {
public:
  /// The scan's inputs, and the scan, are built by `formula`.
  Stepper(Formula &formula, mlir::Location location, int64_t turns);

  /// Whether a value of this shape can stand in the combiner, beside those so far.
  bool admits(llvm::ArrayRef<int64_t> shape);
  [[nodiscard]] size_t size() const { return members.size(); }

  /// The element of this turn of a stack, whose values have been admitted.
  mlir::Value read(mlir::Value stack);
  /// The element of a state before this turn. Its stack repeats the first state.
  mlir::Value carry(mlir::Value stack);
  /// Gives that state its value after this turn.
  void advance(mlir::Value state, mlir::Value next);
  /// Makes an element of the combiner available to `stackOf`.
  void expose(mlir::Value element);

  /// Once all the members are complete: the stack of an exposed element, whose values have this
  /// shape. With `last`, it has the last turn alone.
  mlir::Value stackOf(mlir::Value element, llvm::ArrayRef<int64_t> shape, bool last);

private:
  struct Member {
    mlir::Value stack;
    mlir::BlockArgument earlier, later;
    mlir::Value next;
  };

  Member &add(mlir::Value stack);

  Formula &formula;
  int64_t turns;
  Shape lanes;
  mlir::Region combiner;
  llvm::SmallVector<Member> members;
  llvm::SmallVector<mlir::Value> inputs;

public:
  /// It stands at the end of the combiner.
  mlir::ImplicitLocOpBuilder inside;
};

} // namespace fusec::compiler::recurrence
