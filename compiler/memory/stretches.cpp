// An op runs with its first reader, with which it may fuse. One that is much smaller than an
// operand runs as soon as it can, so that a loop may then overwrite the operand.
#include "compiler/memory/stretches.h"

namespace fusec::compiler {
namespace {

using mlir::Operation;
using mlir::Value;

bool shrinks(Operation *op) {
  return llvm::any_of(op->getOperands(), [&](Value operand) {
    return 2 * fuse::sizeOf(op->getResult(0)) <= fuse::sizeOf(operand);
  });
}

} // namespace

bool Stretches::isFree(Operation *op) {
  if (llvm::isa<fuse::ConstantOp, fuse::EmptyOp, fuse::IotaOp>(op))
    return true;
  return llvm::isa<fuse::BroadcastOp, fuse::ReshapeOp, fuse::SliceOp, fuse::TransposeOp>(op) &&
         !shrinks(op);
}

Stretches::Stretches(mlir::Block &block)
    : loops_(block.getOps<fuse::ControlOp>()), ops_(loops_.size() + 1) {
  // For each op, the first stretch that has its result. The block's arguments count as null ops.
  llvm::DenseMap<Operation *, size_t> earliest;
  llvm::DenseMap<Operation *, size_t> stretches = {{block.getTerminator(), loops_.size()}};
  for (auto [number, loop] : llvm::enumerate(loops_)) {
    earliest[loop] = number + 1;
    stretches[loop] = number;
  }
  for (Operation &op : block.without_terminator()) {
    size_t first = earliest.lookup(&op);
    for (Value operand : op.getOperands())
      first = std::max(first, earliest.lookup(operand.getDefiningOp()));
    earliest[&op] = first;
  }
  for (Operation &op : llvm::reverse(block.without_terminator())) {
    if (llvm::isa<fuse::ControlOp>(op))
      continue;
    size_t stretch = shrinks(&op) ? earliest[&op] : loops_.size();
    for (Operation *user : op.getUsers())
      stretch = std::min(stretch, stretches.at(user));
    stretches[&op] = stretch;
  }

  for (Operation &op : block) {
    if (isFree(&op))
      continue;
    size_t stretch = stretches[&op];
    bool isLoop = llvm::isa<fuse::ControlOp>(op);
    for (Value operand : op.getOperands()) {
      noteUse(operand, timeOfStretch(stretch));
      if (isLoop)
        lastUses_[operand] = std::max(lastUse(operand), timeOfLoop(stretch));
    }
    if (!isLoop && &op != block.getTerminator())
      ops_[stretch].push_back(&op);
  }
}

void Stretches::noteUse(Value value, int time) {
  Operation *op = value.getDefiningOp();
  if (!op || !isFree(op)) {
    lastUses_[value] = std::max(lastUse(value), time);
    return;
  }
  for (Value operand : op->getOperands())
    noteUse(operand, time);
}

} // namespace fusec::compiler
