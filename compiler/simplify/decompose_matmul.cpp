// Matrix products.
#include "compiler/simplify/decompose.h"

namespace fusec::compiler {

Operand decompose(Formula &formula, fuse::MatmulOp op) { return formula.of(op); }

} // namespace fusec::compiler
