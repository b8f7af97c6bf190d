// The rules of the ops in linear.td.
#include "dialects/fuse/rules.h"

namespace fusec::fuse {

Checked<ArraySpec> MatmulOp::infer(Adaptor) { return Fault{"is not supported."}; }
Checked<ArraySpec> GemmOp::infer(Adaptor) { return Fault{"is not supported."}; }

} // namespace fusec::fuse
