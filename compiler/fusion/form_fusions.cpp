// Replaces a function's ops by one fuse.fusion for each group that decide.cpp finds.

#include "compiler/fusion/decide.h"
#include "compiler/fusion/passes.h"

#include "mlir/IR/IRMapping.h"

#include <queue>

namespace fusec::compiler {
namespace {

using mlir::Operation;
using mlir::Value;

/// Each result needs memory of its own, and so an op of its own to be stored by.
void copySharedResults(mlir::func::FuncOp function) {
  Operation *terminator = function.front().getTerminator();
  mlir::OpBuilder builder(terminator);
  llvm::DenseSet<Value> seen;
  for (mlir::OpOperand &result : terminator->getOpOperands()) {
    Value value = result.get();
    std::optional<int> into = fuse::intoOf(function, result.getOperandNumber());
    if (into && value == function.getArgument(*into))
      continue;
    if (fuse::sizeOf(value) == 0)
      result.set(fuse::EmptyOp::create(builder, terminator->getLoc(), value.getType()));
    else if (!value.getDefiningOp() || !takesAnAccess(value) || !seen.insert(value).second)
      result.set(fuse::BroadcastOp::create(builder, value.getLoc(), value, fuse::shapeOf(value)));
  }
  function.setType(
      builder.getFunctionType(function.getArgumentTypes(), terminator->getOperandTypes()));
}

/// Producers first, and otherwise in the program's order. An update in place waits for the other
/// readers of its destination where it can, since it would otherwise have to work on a copy.
llvm::SmallVector<Group *> inExecutionOrder(Groups &groups, mlir::Block &body) {
  llvm::DenseMap<Operation *, int64_t> positions;
  for (Operation &op : body)
    positions.try_emplace(&op, positions.size());

  llvm::SmallVector<Group *> all = groups.all();
  llvm::DenseMap<Value, int64_t> lastRead;
  for (Group *group : all) {
    llvm::sort(group->members, [&](auto *a, auto *b) { return positions[a] < positions[b]; });
    group->members.erase(llvm::unique(group->members), group->members.end());
    for (Operation *member : group->members)
      for (Value operand : member->getOperands())
        lastRead[operand] = std::max(lastRead[operand], positions[group->members.back()]);
  }

  using Rank = std::tuple<int64_t, bool, size_t>;
  auto rankOf = [&](size_t number) {
    Rank rank{positions[all[number]->members.back()], false, number};
    for (const Root &root : all[number]->roots)
      if (Operation *writer = writerOf(root.value))
        rank = std::max(rank, {lastRead[writer->getOperand(0)], true, number});
    return rank;
  };
  std::priority_queue<Rank, std::vector<Rank>, std::greater<>> ready;
  llvm::DenseMap<Group *, llvm::SmallVector<size_t>> consumers;
  llvm::SmallVector<size_t> awaited;
  for (auto [number, group] : llvm::enumerate(all)) {
    auto producers = Groups::producersOf(*group);
    for (Group *producer : producers)
      consumers[producer].push_back(number);
    if (awaited.emplace_back(producers.size()) == 0)
      ready.push(rankOf(number));
  }

  llvm::SmallVector<Group *> ordered;
  while (!ready.empty()) {
    ordered.push_back(all[std::get<size_t>(ready.top())]);
    ready.pop();
    for (size_t consumer : consumers[ordered.back()])
      if (--awaited[consumer] == 0)
        ready.push(rankOf(consumer));
  }
  return ordered;
}

class Outliner {
public:
  Outliner(mlir::Block &body, const Decisions &decisions)
      : outer(body.getTerminator()), decisions(decisions) {
    stored.map(body.getArguments(), body.getArguments());
  }

  void outline(Group &group) {
    if (llvm::isa<fuse::FusionOp>(group.members.front())) {
      outer.clone(*group.members.front(), stored);
      return;
    }
    llvm::sort(group.roots, [](const Root &a, const Root &b) {
      return a.value.getDefiningOp()->isBeforeInBlock(b.value.getDefiningOp());
    });
    llvm::SmallVector<mlir::Type> types;
    llvm::SmallVector<mlir::AffineMap> placements;
    for (const Root &root : group.roots) {
      types.push_back(root.value.getType());
      placements.push_back(mlir::AffineMap::get(2, 0, root.placement.toAffine(outer.getContext())));
    }
    auto fusion =
        fuse::FusionOp::create(outer, group.members.back()->getLoc(), types, mlir::ValueRange(),
                               group.rows, group.columns, outer.getAffineMapArrayAttr(placements),
                               group.cut.empty() ? "it is a result" : group.cut, nullptr);
    fill(fusion, group);
    for (auto [root, result] : llvm::zip_equal(group.roots, fusion.getResults()))
      stored.map(root.value, result);
  }

  /// What stands for an original value outside the fusions.
  Value outside(Value value) {
    if (!stored.contains(value))
      outer.clone(*value.getDefiningOp<fuse::EmptyOp>(), stored);
    return stored.lookup(value);
  }

private:
  void fill(fuse::FusionOp fusion, const Group &group) {
    mlir::Block &block = fusion.getRegion().emplaceBlock();
    auto inner = mlir::OpBuilder::atBlockEnd(&block);
    llvm::SmallVector<Value> operands;
    auto pass = [&](Value value) {
      operands.push_back(value);
      return block.addArgument(value.getType(), value.getLoc());
    };

    mlir::IRMapping inside;
    for (Operation *member : group.members) {
      bool writes = writerOf(member->getResult(0)) != nullptr;
      for (Value operand : member->getOperands().drop_front(writes ? 1 : 0)) {
        if (inside.contains(operand))
          continue;
        // What is neither computed here nor stored is an alternative that is never picked.
        if (stored.contains(operand) && !operand.getDefiningOp<fuse::EmptyOp>())
          inside.map(operand, pass(stored.lookup(operand)));
        else if (fuse::isScalar(operand))
          inner.clone(*operand.getDefiningOp(), inside);
        else
          inside.map(operand, fuse::EmptyOp::create(inner, member->getLoc(), operand.getType()));
      }
      Operation *copy = inner.clone(*member, inside);
      if (decisions.unrolled.contains(member))
        copy->setAttr(kUnrolledAttr, inner.getUnitAttr());
      else if (llvm::is_contained(group.acrossRows, member))
        copy->setAttr(kAcrossRowsAttr, inner.getUnitAttr());
      // A destination is an operand of its own, which memory planning may replace by a copy.
      if (writes) {
        mlir::OpBuilder::InsertionGuard guard(outer);
        outer.setInsertionPoint(fusion);
        copy->setOperand(0, pass(outside(member->getOperand(0))));
      }
    }
    auto yielded =
        llvm::map_to_vector(group.roots, [&](auto &root) { return inside.lookup(root.value); });
    fuse::YieldOp::create(inner, fusion.getLoc(), yielded);
    fusion->setOperands(operands);
  }

  mlir::OpBuilder outer;
  const Decisions &decisions;
  /// From an original value to the argument or the fusion's result that holds it.
  mlir::IRMapping stored;
};

class FormFusions : public mlir::PassWrapper<FormFusions, mlir::OperationPass<mlir::func::FuncOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FormFusions)

  explicit FormFusions(const rt::Target &target) : cost(target) {}

  llvm::StringRef getArgument() const override { return "fuse-form-fusions"; }
  llvm::StringRef getDescription() const override { return "Group the ops into kernels"; }

  void runOnOperation() override {
    if (failed(checkSimplified()))
      return signalPassFailure();
    copySharedResults(getOperation());
    mlir::Block &body = getOperation().front();
    auto originals = llvm::to_vector(llvm::make_pointer_range(body.without_terminator()));

    Decisions decisions = decideFusions(body, cost);
    Outliner outliner(body, decisions);
    for (Group *group : inExecutionOrder(decisions.groups, body))
      outliner.outline(*group);
    for (mlir::OpOperand &result : body.getTerminator()->getOpOperands())
      result.set(outliner.outside(result.get()));
    for (Operation *op : llvm::reverse(originals))
      op->erase();
  }

private:
  mlir::LogicalResult checkSimplified() {
    mlir::func::FuncOp function = getOperation();
    if (!function.getBody().hasOneBlock())
      return function.emitOpError("must have exactly one block to be fused");
    for (Operation &op : function.front().without_terminator())
      if (!isFusable(&op) && !llvm::isa<fuse::FusionOp>(op))
        return op.emitOpError("cannot be fused: only primitives with static shapes can, as "
                              "fuse-infer-shapes, fuse-decompose and fuse-simplify leave them");
    return mlir::success();
  }

  CostModel cost;
};

} // namespace

std::unique_ptr<mlir::Pass> createFormFusionsPass(const rt::Target &target) {
  return std::make_unique<FormFusions>(target);
}

} // namespace fusec::compiler
