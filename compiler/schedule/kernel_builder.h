// A builder with short names for the integer arithmetic and control flow that kernels are made of.
// It folds as it goes, so that a compiled-in zero or one costs nothing.
#pragma once

#include "mlir/IR/Builders.h"

namespace fusec::compiler {

using Values = llvm::SmallVector<mlir::Value>;

inline Values joined(mlir::ValueRange first, mlir::ValueRange second) {
  return llvm::to_vector_of<mlir::Value, 6>(llvm::concat<mlir::Value>(first, second));
}

class KernelBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  using Value = mlir::Value;

  /// Gives what follows this line, which is of another context, if lines are kept and it is not
  /// null.
  void standAt(mlir::FileLineColLoc line) {
    if (keepsLines && line)
      setLoc(mlir::FileLineColLoc::get(getContext(), line.getFilename().getValue(), line.getLine(),
                                       0));
  }
  bool keepsLines = false;

  /// The low bits of `value`.
  Value integer(mlir::Type type, int64_t value);
  Value like(Value model, int64_t value) { return integer(model.getType(), value); }
  /// Sign-extends or truncates.
  Value resize(Value value, mlir::Type type);
  /// An integer's low bits as another type, and a value's bits zero-extended.
  Value fromBits(Value bits, mlir::Type type);
  Value toBits(Value value, mlir::Type type);

  /// These three may overflow only in lanes that are masked off.
  Value add(Value a, Value b);
  Value subtract(Value a, Value b);
  Value multiply(Value a, Value b);
  Value add(Value a, int64_t b) { return add(a, like(a, b)); }
  Value multiply(Value a, int64_t b) { return multiply(a, like(a, b)); }
  Value shiftLeft(Value a, Value bits);
  Value shiftRight(Value a, Value bits);
  Value bitAnd(Value a, Value b);
  Value bitOr(Value a, Value b);
  Value bitXor(Value a, Value b);
  Value countBits(Value a);
  Value multiplyHigh(Value a, Value b);

  /// These take their operands as unsigned.
  Value divide(Value a, Value b);
  Value remainder(Value a, int64_t b);
  Value min(Value a, Value b);
  Value max(Value a, Value b);
  Value less(Value a, Value b);
  Value equal(Value a, Value b);
  /// A null condition is true. `second` is not looked at where `first` is false.
  Value both(Value first, Value second);
  Value negate(Value condition) { return equal(condition, like(condition, 0)); }
  Value select(Value condition, Value a, Value b);

  /// The four words of Philox for a block, a draw and a seed.
  Values philox(Value block, Value draw, Value seed);

  /// As i32.
  Value threadId(int axis = 0);
  Value blockThreads(int axis = 0);
  Value blockId(int axis);
  Value gridBlocks(int axis);
  void barrier();
  /// The value of the lane whose number differs from this one's in `bits`.
  Value exchange(Value value, Value bits);

  /// The value of lane number `lane`, modulo the warp's size.
  Value fromLane(Value value, Value lane);
  /// A bit for each lane whose condition holds.
  Value ballot(Value condition);
  void warpBarrier();

  /// The address so many bytes into the shared memory of this block, or of block `rank`.
  Value shared(Value offset, Value rank = nullptr);
  Value load(mlir::Type type, Value pointer, Value offset);
  void store(Value value, Value pointer, Value offset);

  Value lane(Value vector, int position);
  /// One value stays a scalar.
  Value pack(mlir::ValueRange lanes);

  /// Runs `body` for begin, begin + step, ... below end, passing values from each turn to the next.
  Values loop(Value begin, Value end, Value step, mlir::ValueRange carried,
              llvm::function_ref<Values(Value, mlir::ValueRange)> body);
  /// Runs `body` for each number below `count`, in turns that do not depend on each other.
  void lanes(Value count, llvm::function_ref<void(Value)> body);
  /// What `body` gives where the condition holds, and `otherwise` elsewhere.
  Values when(Value condition, mlir::ValueRange otherwise, llvm::function_ref<Values()> body);

  /// Creates a gpu.module with an empty kernel, both called `name`, and moves into the kernel.
  mlir::Operation *beginKernel(llvm::StringRef name, mlir::TypeRange parameters, int registers);

  /// Where the code that is being emitted stands in its launch. Without `block` and `blocks`, it
  /// has the whole grid.
  struct Seat {
    Values parameters;
    Value block, blocks;
  };
  Seat seat;

private:
  /// Moves a value of any size as words of 32 bits.
  Value inWords(Value value, llvm::function_ref<Value(Value)> shuffle);
};

} // namespace fusec::compiler
