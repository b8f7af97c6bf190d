// A kernel's accesses to memory, as instructions of PTX.
#pragma once

#include "compiler/target/lowering.h"

namespace fusec::compiler {

/// LLVM's numbers for the state spaces of PTX.
inline constexpr unsigned kGlobalSpace = 1, kSharedSpace = 3, kClusterSpace = 7;

/// Inline PTX. `result` may be null.
mlir::Value assembly(mlir::ImplicitLocOpBuilder &builder, mlir::Type result,
                     mlir::ValueRange operands, llvm::StringRef text, llvm::StringRef constraints,
                     bool keepsItsPlace);

/// Replaces the loads, stores, atomics, awaits and prefetches, whose pointers must already be
/// LLVM's.
void lowerAccessesToPtx(mlir::Operation *root);

} // namespace fusec::compiler
