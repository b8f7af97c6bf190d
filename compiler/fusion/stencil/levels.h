// Finds the chains of values that are read at constant distances, and puts their ops in levels. A
// level reads the neighbours of earlier levels only, so a time step is one, or one for each of its
// staggered halves, and a kernel can take any run of them.
#pragma once

#include "mlir/IR/Block.h"
#include "llvm/ADT/DenseMap.h"

namespace fusec::compiler::stencil {

struct Level {
  /// The ops whose results cover the grid, and the totals of such results, in order.
  llvm::SmallVector<mlir::Operation *> ops;
  /// Equal for levels that repeat one body.
  size_t signature = 0;
};

using Chain = std::vector<Level>;

/// Whether a kernel may compute for itself an op that is in no level.
enum class Copying : uint8_t {
  Never,
  IfOnlyUser,
  /// It is a view, a few points such as an edge or a source, or cheaper than its own load.
  Always,
};

struct Levels {
  explicit Levels(mlir::Block &body);

  /// No chain needs a later one.
  std::vector<Chain> chains;
  llvm::DenseMap<mlir::Operation *, Copying> copying;
  llvm::DenseMap<mlir::Operation *, int64_t> positions;
};

/// Whether a slice takes so little of its operand that it is worth storing apart.
bool isProbe(mlir::Operation *op);

} // namespace fusec::compiler::stencil
