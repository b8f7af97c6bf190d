// Builds a fusion from a list of ops.

#include "compiler/fusion/stencil/outline.h"

#include "compiler/analysis/reads.h"

#include "mlir/IR/IRMapping.h"

#include <deque>

namespace fusec::compiler::stencil {

using mlir::Operation;
using mlir::Value;

llvm::SetVector<Value> inputsOf(llvm::ArrayRef<Operation *> members) {
  llvm::DenseSet<Operation *> inside(llvm::from_range, members);
  llvm::SetVector<Value> inputs;
  for (Operation *op : members)
    for (Value operand : op->getOperands())
      if (!inside.contains(operand.getDefiningOp()))
        inputs.insert(operand);
  return inputs;
}

fuse::FusionOp copyIntoFusion(llvm::ArrayRef<Operation *> members, mlir::ValueRange results,
                              int64_t rows, llvm::StringRef cut) {
  mlir::OpBuilder builder(members.back()->getNextNode());
  llvm::SmallVector<mlir::AffineMap> placements(
      results.size(), mlir::AffineMap::get(2, 0, builder.getAffineDimExpr(kRow)));
  auto fusion = fuse::FusionOp::create(builder, members.back()->getLoc(), results.getTypes(),
                                       inputsOf(members).getArrayRef(), rows, 1,
                                       builder.getAffineMapArrayAttr(placements), cut, nullptr);
  mlir::Block *body = builder.createBlock(&fusion.getRegion());
  mlir::IRMapping inside;
  for (Value input : fusion.getInputs())
    inside.map(input, body->addArgument(input.getType(), input.getLoc()));
  for (Operation *member : members)
    builder.clone(*member, inside);
  fuse::YieldOp::create(builder, fusion.getLoc(),
                        llvm::map_to_vector(results, [&](Value v) { return inside.lookup(v); }));
  return fusion;
}

void eraseUnused(llvm::ArrayRef<Operation *> ops) {
  for (Operation *op : llvm::reverse(ops))
    if (op->use_empty())
      op->erase();
}

void restoreOrder(mlir::Block &body) {
  llvm::DenseSet<Operation *> placed;
  llvm::DenseMap<Operation *, llvm::SmallVector<Operation *, 1>> waiting;
  auto ops = llvm::to_vector(llvm::make_pointer_range(body.without_terminator()));
  for (std::deque<Operation *> pending(ops.begin(), ops.end()); !pending.empty();) {
    Operation *op = pending.front();
    pending.pop_front();
    auto missing = llvm::find_if(op->getOperands(), [&](Value operand) {
      return operand.getDefiningOp() && !placed.contains(operand.getDefiningOp());
    });
    if (missing != op->operand_end()) {
      waiting[(*missing).getDefiningOp()].push_back(op);
      continue;
    }
    op->moveBefore(body.getTerminator());
    placed.insert(op);
    auto freed = waiting.lookup(op);
    pending.insert(pending.begin(), freed.begin(), freed.end());
  }
}

} // namespace fusec::compiler::stencil
