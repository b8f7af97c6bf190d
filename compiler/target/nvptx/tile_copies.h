// Tensor maps, tile copies and mbarriers, as PTX for sm_90 and later.
#pragma once

#include "compiler/target/lowering.h"

namespace fusec::compiler {

/// Replaces the copies and the ops on mbarriers, whose pointers must already be LLVM's.
void lowerTileCopiesToPtx(mlir::Operation *root, int arch);

} // namespace fusec::compiler
