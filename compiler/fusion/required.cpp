// Results, what is gathered from or written into, the operands of a library or a stencil, and what
// must be complete before a write in place begins.

#include "compiler/fusion/required.h"

#include "compiler/fusion/groups.h"
#include "runtime/core/shapes.h"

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

Value memoryOf(Value table) {
  auto reshape = table.getDefiningOp<fuse::ReshapeOp>();
  if (!reshape || fuse::isScalar(reshape.getInput()) || !takesAnAccess(reshape.getInput()))
    return table;
  auto function = reshape->getParentOfType<mlir::func::FuncOp>();
  auto isDense = [&](unsigned argument) {
    rt::Parameter parameter = fuse::parameterOf(function, argument);
    return parameter.strides == rt::rowMajorStrides(parameter.shape);
  };
  // A computed value may be given the memory of any argument that is overwritten.
  auto argument = llvm::dyn_cast<mlir::BlockArgument>(reshape.getInput());
  bool dense = argument ? isDense(argument.getArgNumber())
                        : llvm::all_of(llvm::seq(function.getNumResults()), [&](unsigned result) {
                            std::optional<int> into = fuse::intoOf(function, result);
                            return !into || isDense(*into);
                          });
  return dense ? reshape.getInput() : table;
}

llvm::DenseSet<Value> requiredValues(mlir::Block &body) {
  llvm::DenseSet<Value> required;
  required.insert_range(body.getTerminator()->getOperands());
  for (mlir::Operation &op : body.without_terminator()) {
    if (auto gather = llvm::dyn_cast<fuse::GatherOp>(op))
      required.insert(memoryOf(gather.getInput()));
    if (llvm::isa<fuse::GemmOp, fuse::FusionOp>(op))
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
