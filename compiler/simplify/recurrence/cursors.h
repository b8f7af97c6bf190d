// Reads and writes, in the body of a for_loop, that move along an axis as the turns go by.
#pragma once

#include "dialects/fuse/ops.h"

namespace fusec::compiler::recurrence {

/// A slab, one element thick along `axis`, that moves by `stride` at each turn and stays in range.
struct Cursor {
  /// Where it is in the first turn.
  llvm::SmallVector<fuse::Range> box;
  int64_t axis = 0, stride = 0;

  /// All that it covers in so many turns.
  [[nodiscard]] llvm::SmallVector<fuse::Range> trail(int64_t turns) const;
  [[nodiscard]] Cursor after(int64_t turns) const;
  bool operator==(const Cursor &) const = default;
};

struct Access {
  mlir::Value array;
  Cursor cursor;
  /// Null for a read.
  mlir::Value written;
};

/// What `value` reads, or writes to make a new version of the array, if it is one of
///
///   gather(x, i)    gather(x[r], i)    scatter(x, i, v)    x[r] = scatter(x[r], i, v)
///
/// where `i` is a multiple of the turn, plus a constant.
std::optional<Access> accessOf(fuse::ForLoopOp loop, mlir::Value value);

} // namespace fusec::compiler::recurrence
