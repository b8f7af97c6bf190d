// Sorts and searches.
#include "compiler/simplify/decompose.h"

namespace fusec::compiler {

Operand decompose(Formula &formula, fuse::SortOp op) { return formula.of(op); }
Operand decompose(Formula &formula, fuse::SearchOp op) { return formula.of(op); }

} // namespace fusec::compiler
