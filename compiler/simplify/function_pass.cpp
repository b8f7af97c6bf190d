// What the passes share. Text from a user may hold any func.func, so each checks for a program.
#include "compiler/simplify/function_pass.h"

#include "dialects/fuse/control.h"

#include "mlir/IR/Iterators.h"

namespace fusec::compiler {

using namespace mlir;

LogicalResult checkIsProgram(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return emitError(function.getLoc())
           << "@" << function.getName() << " needs a body of one block.";
  for (BlockArgument argument : function.getArguments()) {
    auto error = [&] {
      return emitError(argument.getLoc()) << "argument " << argument.getArgNumber() << ": ";
    };
    if (!fuse::isArrayType(argument.getType()))
      return error() << argument.getType() << " is not " << fuse::kArrayTypeText << ".";
    if (fuse::Checked<Shape> shape = fuse::checkShape(fuse::shapeOf(argument)); !shape)
      return error() << shape.error();
    if (auto fault = fuse::checkRoomForParts(fuse::dtypeOf(argument), fuse::shapeOf(argument)))
      return error() << fault->message;
  }
  for (Block *block : blocksOf(function))
    for (Operation &op : *block)
      if (!isa<func::ReturnOp>(op) &&
          (!isa_and_present<fuse::FuseDialect>(op.getDialect()) || isa<fuse::FusionOp>(op)))
        return emitError(op.getLoc())
               << op.getName() << " is not one of the fuse dialect's array ops.";
  return success();
}

LogicalResult checkIsBound(func::FuncOp function) {
  if (failed(checkIsProgram(function)))
    return failure();
  // Every other shape follows from those of the arguments.
  for (BlockArgument argument : function.getArguments())
    if (llvm::is_contained(fuse::shapeOf(argument), fuse::kUnknown))
      return emitError(argument.getLoc()) << "argument " << argument.getArgNumber() << " is a "
                                          << argument.getType() << ". Run fuse-infer-shapes first.";
  return success();
}

LogicalResult checkIsReal(func::FuncOp function) {
  auto isComplex = [](Value value) { return is_complex(fuse::dtypeOf(value)); };
  auto usesComplex = [&](Operation *op) {
    return llvm::any_of(op->getOperands(), isComplex) ? WalkResult::interrupt()
                                                      : WalkResult::advance();
  };
  if (function.walk(usesComplex).wasInterrupted())
    return emitError(function.getLoc())
           << "@" << function.getName() << " has complex values. Run fuse-split-complex first.";
  return success();
}

SmallVector<Block *> blocksOf(func::FuncOp function) {
  SmallVector<Block *> blocks{&function.front()};
  for (size_t next = 0; next < blocks.size(); ++next)
    for (fuse::ControlOp control : blocks[next]->getOps<fuse::ControlOp>())
      for (Region &region : control->getRegions())
        blocks.push_back(&region.front());
  return blocks;
}

void eraseDeadOps(func::FuncOp function) {
  function.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != function && isOpTriviallyDead(op))
      op->erase();
  });
}

} // namespace fusec::compiler
