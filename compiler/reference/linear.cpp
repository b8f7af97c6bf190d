// Matrix products.
#include "compiler/reference/definitions.h"

namespace fusec::compiler {

Semantics define(fuse::MatmulOp) { return nullptr; }
Semantics define(fuse::GemmOp) { return nullptr; }

} // namespace fusec::compiler
