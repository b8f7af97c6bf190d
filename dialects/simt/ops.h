// The simt dialect; see ops.td.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialects/simt/dialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/simt/types.h.inc"

#define GET_OP_CLASSES
#include "dialects/simt/ops.h.inc"

namespace fusec::simt {

inline constexpr int kWarpThreads = 32;

/// The attribute of a gpu.func that bounds the registers of each thread.
inline constexpr llvm::StringLiteral kRegistersAttr = "simt.registers";
/// Its launch bounds: the most threads in a block, and the fewest blocks on a multiprocessor.
inline constexpr llvm::StringLiteral kThreadsAttr = "simt.threads", kBlocksAttr = "simt.blocks";
/// Marks a gpu.module whose kernel the user wrote, and which therefore needs all of LLVM's passes.
inline constexpr llvm::StringLiteral kOwnAttr = "simt.own";
/// Marks an scf.for whose turns do not depend on each other. They are the SIMD lanes of a `cpu`.
inline constexpr llvm::StringLiteral kLanesAttr = "simt.lanes";
/// Marks an scf.for that a GPU's assembler must not unroll.
inline constexpr llvm::StringLiteral kRolledAttr = "simt.rolled";
/// The shared memory of a block on `cpu`, which lies on its stack.
inline constexpr int kCpuSharedBytes = 128 * 1024;

} // namespace fusec::simt
