// What each primitive op of the fuse dialect computes.
#pragma once

#include "compiler/reference/elements.h"

#include <functional>

namespace mlir {
class Operation;
} // namespace mlir

namespace fusec::rt {
struct Fault;
} // namespace fusec::rt

namespace fusec::compiler {

struct Operands {
  const Elements &operator[](size_t position) const { return *values[position]; }

  std::span<const Elements *const> values;
  /// Where to report an index that is out of range, or null.
  rt::Fault *fault = nullptr;
};

/// An op's result, from its operands. It holds nothing of MLIR's.
using Semantics = std::function<Elements(Operands)>;

/// Empty for an op that fuse-decompose would not have left.
Semantics semanticsOf(mlir::Operation *op);

} // namespace fusec::compiler
