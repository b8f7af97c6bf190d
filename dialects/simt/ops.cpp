// The simt dialect's registration and verifiers.

#include "dialects/simt/ops.h"

#include "runtime/core/tensor_maps.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "dialects/simt/dialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/simt/types.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/simt/ops.cpp.inc"

namespace fusec::simt {

void SimtDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "dialects/simt/types.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/simt/ops.cpp.inc"
      >();
}

mlir::LogicalResult CopyTileOp::verify() {
  if (getCoordinates().empty() || getCoordinates().size() > rt::kMaxTileRank)
    return emitOpError("needs 1 to ") << rt::kMaxTileRank << " coordinates";
  if (getBytes() % rt::kTileUnitBytes != 0)
    return emitOpError("needs a multiple of ") << rt::kTileUnitBytes << " bytes";
  return mlir::success();
}

mlir::LogicalResult ReduceOp::verifyRegions() {
  mlir::Block &body = getCombiner().front();
  llvm::SmallVector<mlir::Type> twice(getResultTypes());
  llvm::append_range(twice, getResultTypes());
  if (!llvm::equal(body.getArgumentTypes(), twice))
    return emitOpError("needs a region that takes two tuples of the inputs' types");
  auto yield = llvm::dyn_cast<YieldOp>(body.back());
  if (!yield || !llvm::equal(yield.getOperandTypes(), getResultTypes()))
    return emitOpError("needs a region that yields a tuple of the inputs' types");
  return mlir::success();
}

} // namespace fusec::simt
