// What the lowerings to `sim` and to `cpu` share.
#pragma once

#include "compiler/target/lowering.h"

#include <variant>

namespace fusec::compiler {

/// The slot that each of a kernel's parameters is read from.
using Slots = llvm::DenseMap<mlir::Value, std::variant<int, mlir::Value>>;

/// Replaces each kernel by an rt::HostEntry.
Slots lowerSignatures(mlir::gpu::GPUModuleOp module);
/// Reads a slot of the entry that the builder stands in.
mlir::Value readSlot(mlir::ImplicitLocOpBuilder &builder, mlir::Type type, int slot);

/// Lets `perform` make the access where its mask holds.
mlir::Value underMask(mlir::ImplicitLocOpBuilder &builder, const Access &access,
                      llvm::function_ref<mlir::Value()> perform);

/// Replaces the simt ops that only compute.
void lowerHostArithmetic(mlir::Operation *root);
/// The last step: convertToLlvm, after which no bfloat16 is left.
mlir::LogicalResult convertForHost(mlir::gpu::GPUModuleOp module);

} // namespace fusec::compiler
