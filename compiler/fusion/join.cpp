// A group that has columns already must have the op's own. A plain loop can visit its points in any
// order, so it is rewritten into the op's rows and columns.

#include "compiler/fusion/join.h"

#include "compiler/fusion/merge.h"

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using mlir::Value;

/// Turns a loop round along the digits on which it reads `value` backwards.
void readForwards(Groups &groups, Value value, const Demand &demand) {
  Group &group = *demand.group;
  Index row, element = flatten(demand.at, fuse::shapeOf(value));
  int64_t covered = 1;
  for (const auto &[digit, coefficient] : element.terms()) {
    row = row +
          (coefficient < 0 ? Index(digit.extent - 1) - Index(digit) : Index(digit)) * digit.stride;
    covered *= digit.extent;
  }
  if (element.depth() == 0 && covered == group.rows && row != group.row())
    groups.relayout(group, group.rows, 1, row);
}

/// Whether the group reduces down the columns of what needs this reduction of the rows, and one
/// kernel can do both.
bool readsAcross(const Demand &demand, mlir::Operation *op, const CostModel &cost) {
  const Group &group = *demand.group;
  const ReductionShape shape = sweptShape(op);
  return llvm::isa<fuse::ReduceOp>(op) && !demand.inMemory && group.rows == shape.columns &&
         group.columns == shape.rows && group.acrossRows.empty() && group.traits.reduces &&
         !group.traits.revisits && !group.traits.scans && cost.reducesBothWays(shape) &&
         cost.keepsRowsWhole(shape) &&
         flatten(demand.at, fuse::shapeOf(op->getResult(0))) == group.column();
}

} // namespace

bool maySupply(const Demand &own, ArrayRef<Demand> demands) {
  return !own.inMemory && llvm::all_of(demands, [&](const Demand &other) {
    return &other == &own || !Groups::mayDependOn(*own.group, *other.group);
  });
}

bool endsRows(mlir::Operation *op) {
  auto scan = llvm::dyn_cast<fuse::ScanOp>(op);
  return scan ? scan.getLast() : llvm::isa<fuse::ReduceOp>(op);
}

Traits traitsOf(mlir::Operation *op, bool perColumn) {
  return {.revisits = perColumn && endsRows(op),
          .reduces = llvm::isa<fuse::ReduceOp>(op),
          .scans = llvm::isa<fuse::ScanOp>(op),
          .sorted = llvm::isa<fuse::SortOp>(op) ? op->getOperand(0) : nullptr};
}

Group *join(Groups &groups, mlir::Operation *op, const CostModel &cost, std::string &refusal) {
  Value value = op->getResult(0);
  ReductionShape shape = sweptShape(op);
  Index row = Index::variable(kRow, shape.rows), column = Index::variable(kColumn, shape.columns);
  Index element = endsRows(op) ? row : flatten(sweptElement(op, row, column), fuse::shapeOf(value));

  ArrayRef<Demand> demands = groups.demandsOn(value);
  auto candidates = llvm::to_vector(llvm::make_pointer_range(demands.take_back(kMaxTries)));
  llvm::sort(candidates, [](const Demand *a, const Demand *b) {
    return std::pair(b->group->points(), a) < std::pair(a->group->points(), b);
  });
  for (const Demand *demand : candidates) {
    Group &group = *demand->group;
    if (readsAcross(*demand, op, cost) && maySupply(*demand, demands))
      groups.transpose(group);
    bool fits = group.sweeps()
                    ? group.rows == shape.rows && group.columns == shape.columns &&
                          flatten(demand->at, fuse::shapeOf(value)) == element
                    : group.rows == fuse::sizeOf(value) || group.rows == shape.rows * shape.columns;
    if (!fits || !maySupply(*demand, demands))
      continue;
    if (!group.sweeps() && !endsRows(op))
      readForwards(groups, value, *demand);
    auto digits = coveringDigits(value, *demand);
    if (!digits)
      continue;
    Traits traits = traitsOf(op, group.sweeps() ? demand->perColumn : group.rows != shape.rows);
    if (!group.traits.with(traits) || (traits.scans && !group.acrossRows.empty())) {
      refusal = "its reader needs another kind of kernel";
      continue;
    }
    if (traits.revisits && !cost.keepsRowsWhole(shape)) {
      refusal = "its rows are too few and too long to keep each within one block";
      continue;
    }
    if (group.sweeps())
      return &group;
    Index old = rowFrom(*digits, group.rows, element, column);
    if (!endsRows(op) && old.depth() > 0)
      continue;
    groups.relayout(group, shape.rows, shape.columns, old);
    return &group;
  }
  return nullptr;
}

} // namespace fusec::compiler
