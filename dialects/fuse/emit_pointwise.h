// The code for one element of a map or a cast, in the arith, math, scf and simt dialects.
//
// Operands are values of registerType, or all vectors of it with one shape (the vector dialect must
// then be loaded too). No input traps or gives poison, so masked lanes may compute on anything.
#pragma once

#include "dialects/fuse/kinds.h"

#include "mlir/IR/Builders.h"

namespace fusec::fuse {

/// i1, a signless integer, or the float type itself.
mlir::Type registerType(mlir::MLIRContext *context, DType dtype);

/// Emits a primitive kind. `dtype` is that of the operands, the condition of `where` aside.
mlir::Value emitMap(mlir::OpBuilder &builder, mlir::Location location, MapKind kind, DType dtype,
                    mlir::ValueRange operands, bool approximate = false);

/// Emits what castElement computes. A 16-bit float is only ever converted from or to f32.
mlir::Value emitCast(mlir::OpBuilder &builder, mlir::Location location, mlir::Value value,
                     DType from, DType to);

} // namespace fusec::fuse
