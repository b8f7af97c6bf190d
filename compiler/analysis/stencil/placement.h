// Decides where on the grid each value of a stencil is computed.
#pragma once

#include "compiler/analysis/stencil/stencil.h"

namespace fusec::compiler::stencil {

/// A need for a window of a value.
struct Request : Choice {
  /// The evaluation that meets it, and how far from each point that has the element.
  int evaluation = -1;
  Offset distance{};
};

/// A value, computed or loaded once at each point of a window.
struct Evaluation {
  Window window;
  /// The requests that its op makes.
  llvm::SmallVector<int, 3> reads;
};

struct Placement {
  Grid grid;
  std::vector<Request> requests;
  /// Users come before their operands.
  std::vector<Evaluation> evaluations;
  /// For each output, its requests: one, unless it is longer than a period.
  std::vector<llvm::SmallVector<int, 1>> outputs;
};

/// As for buildStencil.
std::optional<Placement> place(llvm::ArrayRef<mlir::Operation *> ops, mlir::ValueRange inputs,
                               llvm::ArrayRef<Output> outputs);

} // namespace fusec::compiler::stencil
