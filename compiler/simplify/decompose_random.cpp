// Random numbers.
#include "compiler/simplify/decompose.h"

namespace fusec::compiler {

Operand decompose(Formula &formula, fuse::RandomOp op) { return formula.of(op); }

} // namespace fusec::compiler
