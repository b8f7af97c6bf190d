// The custom directives that the assembly formats of ops.td name.
#pragma once

#include "mlir/IR/OpImplementation.h"

namespace fusec::fuse {

using ParsedOperands = llvm::SmallVectorImpl<mlir::OpAsmParser::UnresolvedOperand>;

/// `subtract`
mlir::ParseResult parseMapKind(mlir::OpAsmParser &parser, mlir::IntegerAttr &kind);
void printMapKind(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::IntegerAttr kind);

/// `argmax`
mlir::ParseResult parseReduceKind(mlir::OpAsmParser &parser, mlir::IntegerAttr &kind);
void printReduceKind(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::IntegerAttr kind);

/// `add`
mlir::ParseResult parseScatterKind(mlir::OpAsmParser &parser, mlir::IntegerAttr &kind);
void printScatterKind(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::IntegerAttr kind);

/// `uniform`
mlir::ParseResult parseRandomKind(mlir::OpAsmParser &parser, mlir::IntegerAttr &kind);
void printRandomKind(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::IntegerAttr kind);

/// A type for each operand, or one for all.
mlir::ParseResult parseSharedTypes(mlir::OpAsmParser &parser, const ParsedOperands &operands,
                                   llvm::SmallVectorImpl<mlir::Type> &types);
void printSharedTypes(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::OperandRange,
                      mlir::TypeRange types);

/// `[4, %y[1]]`
mlir::ParseResult parseExtents(mlir::OpAsmParser &parser, mlir::DenseI64ArrayAttr &extents,
                               ParsedOperands &sources, mlir::DenseI64ArrayAttr &sourceAxes);
void printExtents(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::DenseI64ArrayAttr extents,
                  mlir::OperandRange sources, mlir::DenseI64ArrayAttr sourceAxes);

/// `[1:-1, ::2]`
mlir::ParseResult parseSlices(mlir::OpAsmParser &parser, mlir::DenseI64ArrayAttr &bounds);
void printSlices(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::DenseI64ArrayAttr bounds);

} // namespace fusec::fuse
