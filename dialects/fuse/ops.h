// The fuse dialect: array operations on values, and the fusions that group them into kernels.
#pragma once

#include "dialects/fuse/types.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinAttributeInterfaces.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace fusec::fuse {

/// What an op's rule says of its result.
struct ArraySpec {
  DType dtype = DType::Float32;
  Shape shape;
};

/// The `bounds` of a slice or an update that picks these ranges from `shape`. Equal ranges give
/// equal bounds.
llvm::SmallVector<int64_t> boundsOf(llvm::ArrayRef<Range> ranges, llvm::ArrayRef<int64_t> shape);

/// The element that `value` repeats, if it is a constant or a broadcast of one.
std::optional<Bits> constantBits(mlir::Value value);

namespace detail {
bool isRowNumber(mlir::Attribute attribute, size_t rows);
/// Applies an op's rule, and reports its fault at `location`.
llvm::LogicalResult inferResult(mlir::MLIRContext *context, std::optional<mlir::Location> location,
                                llvm::StringRef opName, mlir::ValueRange operands,
                                llvm::function_ref<Checked<ArraySpec>()> rule,
                                llvm::SmallVectorImpl<mlir::Type> &types);
} // namespace detail

} // namespace fusec::fuse

#include "dialects/fuse/dialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/fuse/attributes.h.inc"

#define GET_OP_CLASSES
#include "dialects/fuse/ops.h.inc"

#define GET_OP_CLASSES
#include "dialects/fuse/fusion.h.inc"
