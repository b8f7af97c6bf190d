// What each primitive op of the fuse dialect computes.
#pragma once

#include "compiler/reference/elements.h"

#include <functional>

namespace mlir {
class Operation;
} // namespace mlir

namespace fusec::compiler {

using Operands = std::span<const Elements *const>;
/// An op's result, from its operands. It holds nothing of MLIR's.
using Semantics = std::function<Elements(Operands)>;

/// Empty for an op that fuse-decompose would not have left.
Semantics semanticsOf(mlir::Operation *op);

} // namespace fusec::compiler
