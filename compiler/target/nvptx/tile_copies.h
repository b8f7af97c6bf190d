// Tensor maps, tile copies and mbarriers, as PTX for sm_90 and later.
#pragma once

#include "compiler/target/lowering.h"

namespace fusec::compiler {

/// Makes each parameter of a kernel that is a generic pointer, as only a tensor map is, stand for
/// bytes that are passed by value. This must follow the conversion of gpu.func, which would drop
/// the attributes.
void passTensorMapsByValue(mlir::LLVM::LLVMFuncOp function);

/// Replaces the copies and the ops on mbarriers, whose pointers must already be LLVM's.
void lowerTileCopiesToPtx(mlir::Operation *root);

} // namespace fusec::compiler
