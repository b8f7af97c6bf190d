// Finding the turns of an unrolled loop in a run of ops.
#pragma once

#include "compiler/simplify/recurrence/cursors.h"

#include "llvm/ADT/MapVector.h"

#include <map>

namespace fusec::compiler::recurrence {

/// How many turns back an op may reach for an operand. The turn with this number is the model.
inline constexpr int64_t kMaxLag = 4;

/// Ops that each have one result, and differ from turn to turn only in scalars and in where their
/// slices lie. An op's place in its turn is its slot.
struct Repeat {
  [[nodiscard]] mlir::Operation *at(int64_t turn, size_t slot) const {
    return ops[turn * period + slot];
  }

  llvm::ArrayRef<mlir::Operation *> ops;
  size_t period = 0;
  int64_t turns = 0;
  /// By slot and lag: what stands for the result of so many turns before the first.
  llvm::MapVector<std::pair<size_t, int64_t>, mlir::Value> firsts;
  /// For the model's operands from before the run, and its constants: what each turn has instead.
  llvm::MapVector<mlir::Value, llvm::SmallVector<mlir::Value, 0>> given;
  /// By slot, for the slices and the updates that move.
  std::map<size_t, Cursor> cursors;
};

class RepeatFinder {
public:
  /// It looks at the ops from `first` to the end of its block.
  explicit RepeatFinder(mlir::Operation *first);

  /// The next repeat that has at least kMinTurns turns, and a slice or an update that moves.
  std::optional<Repeat> next();

private:
  std::optional<Repeat> within(size_t begin, size_t end, size_t period) const;
  size_t quietestCut(size_t begin, size_t period) const;

  llvm::SmallVector<mlir::Operation *, 0> ops;
  llvm::DenseMap<mlir::Operation *, size_t> positions;
  /// Equal for ops that may be one op of different turns.
  llvm::SmallVector<size_t, 0> tokens;
  /// The position of the next op with the same token.
  llvm::SmallVector<size_t, 0> successors;
  size_t cursor = 0, floor = 0;
};

} // namespace fusec::compiler::recurrence
