// How dtypes, shapes and a program's arguments are written in MLIR.
#pragma once

#include "dialects/fuse/evaluate.h"
#include "dialects/fuse/shape_rules.h"
#include "runtime/core/plan.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinTypes.h"

#include <optional>

namespace fusec::fuse {

inline constexpr llvm::StringLiteral kIntoAttr = "fuse.into";
inline constexpr llvm::StringLiteral kStridesAttr = "fuse.strides";
inline constexpr llvm::StringLiteral kAlignmentAttr = "fuse.alignment";

/// For messages.
inline constexpr llvm::StringLiteral kArrayTypeText =
    "a ranked tensor or a scalar of i1, i8 to i64, ui8 to ui64, f16, bf16, f32, f64, complex<f32> "
    "or complex<f64>";

mlir::Type elementType(mlir::MLIRContext *context, DType dtype);
mlir::RankedTensorType arrayType(mlir::MLIRContext *context, DType dtype,
                                 llvm::ArrayRef<int64_t> shape);
/// The dtype that a plain element type stands for, if any.
std::optional<DType> dtypeOfElement(mlir::Type type);
/// Whether `type` is a scalar or a ranked tensor of a dtype. The functions below need that.
bool isArrayType(mlir::Type type);

llvm::ArrayRef<int64_t> shapeOf(mlir::Type type);
DType dtypeOf(mlir::Type type);
inline llvm::ArrayRef<int64_t> shapeOf(mlir::Value value) { return shapeOf(value.getType()); }
inline DType dtypeOf(mlir::Value value) { return dtypeOf(value.getType()); }
/// The number of elements, or kUnknown.
inline int64_t sizeOf(mlir::Value value) { return elementCount(shapeOf(value)); }
/// Whether `value` has a plain element type: it is a constant, or an argument passed by value.
inline bool isScalar(mlir::Value value) { return !llvm::isa<mlir::TensorType>(value.getType()); }

/// The attribute that holds a real element, and the element that such an attribute holds.
mlir::TypedAttr elementAttr(mlir::MLIRContext *context, DType dtype, Bits bits);
Bits bitsOf(mlir::Attribute element);

/// An argument of a function whose shapes are bound.
rt::Parameter parameterOf(mlir::func::FuncOp function, unsigned argument);
/// Gives the arguments these types and layouts. The caller updates the function's own type.
void setParameters(mlir::func::FuncOp function, llvm::ArrayRef<rt::Parameter> parameters);
/// The argument that a result overwrites.
std::optional<int> intoOf(mlir::func::FuncOp function, unsigned result);

} // namespace fusec::fuse
