// Results, what is gathered from or written into, a library's operands, and what must be complete
// before a write in place begins.

#include "compiler/fusion/required.h"

#include "compiler/fusion/groups.h"

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using mlir::Value;

bool overlapsUnevenly(ArrayRef<fuse::Range> a, ArrayRef<fuse::Range> b) {
  bool same = true;
  for (auto [x, y] : llvm::zip_equal(a, b)) {
    Index first = Index::variable(kRow, x.count) * x.step + x.start;
    Index second = Index::variable(kRow, y.count) * y.step + y.start;
    if (first.max() < second.min() || second.max() < first.min())
      return false;
    same &= first == second;
  }
  return !same;
}

/// Whether a writer's operands may come from elements of its destination that other points write.
/// The alternative to storing them is a copy of the destination, which suits a large scatter.
bool readsNearby(mlir::Operation *writer) {
  Value destination = writer->getOperand(0);
  if (auto scatter = llvm::dyn_cast<fuse::ScatterOp>(writer))
    return !destination.hasOneUse() && takesAnAccess(destination) &&
           2 * fuse::sizeOf(scatter.getValues()) <= fuse::sizeOf(destination);
  return llvm::any_of(destination.getUsers(), [&](auto *user) {
    auto slice = llvm::dyn_cast<fuse::SliceOp>(user);
    return slice &&
           overlapsUnevenly(slice.getRanges(), llvm::cast<fuse::UpdateOp>(writer).getRanges());
  });
}

} // namespace

llvm::DenseSet<Value> requiredValues(mlir::Block &body) {
  llvm::DenseSet<Value> required;
  required.insert_range(body.getTerminator()->getOperands());
  for (mlir::Operation &op : body.without_terminator()) {
    if (auto gather = llvm::dyn_cast<fuse::GatherOp>(op))
      required.insert(gather.getInput());
    if (llvm::isa<fuse::GemmOp>(op))
      required.insert_range(op.getOperands());
    if (!writerOf(op.getResult(0)))
      continue;
    required.insert_range(std::array<Value, 2>{op.getResult(0), op.getOperand(0)});
    if (!readsNearby(&op))
      continue;
    for (Value operand : op.getOperands().drop_front())
      if (operand.getDefiningOp() && takesAnAccess(operand))
        required.insert(operand);
  }
  return required;
}

} // namespace fusec::compiler
