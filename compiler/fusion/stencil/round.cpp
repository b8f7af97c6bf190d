// What a round computes, loads and stores, what that costs, and its fusion.

#include "compiler/fusion/stencil/round.h"

#include "compiler/analysis/layouts.h"
#include "compiler/analysis/stencil/tile.h"

#include "mlir/IR/IRMapping.h"

#include <map>
#include <set>

namespace fusec::compiler::stencil {
namespace {

using mlir::Operation;
using mlir::Value;

/// A kernel for each level goes through memory each time, and loads every neighbour.
double secondsApart(const Stencil &stencil, size_t levels, const CostModel &cost) {
  double bytes = 0, instructions = 0;
  std::set<std::pair<int, Offset>> neighbours;
  for (const Node &node : stencil.nodes) {
    if (node.op.isAccess())
      bytes += static_cast<double>(volumeOf(node.box) * itemsize(node.op.dtype));
    instructions +=
        node.op.kind == NodeKind::Map ? fuse::instructionCost(node.op.mapKind(), node.op.dtype) : 0;
    for (auto [operand, distance] : llvm::zip_equal(node.op.operands, node.distances))
      if (distance != Offset{} && neighbours.insert({operand, distance}).second)
        instructions += 1.5 * kAccessInstructions;
  }
  auto count = static_cast<double>(levels);
  return count * cost.launch() +
         std::max(cost.move(count * bytes),
                  cost.compute(instructions * static_cast<double>(volumeOf(stencil.domain))));
}

/// Memory is not planned yet, but only an argument can be other than row-major.
ArrayLayout likelyLayout(Value value) {
  if (auto argument = llvm::dyn_cast<mlir::BlockArgument>(value))
    return argumentLayout(llvm::cast<mlir::func::FuncOp>(argument.getOwner()->getParentOp()),
                          static_cast<int>(argument.getArgNumber()));
  return arenaLayout(0, fuse::dtypeOf(value), fuse::shapeOf(value));
}

llvm::SmallVector<fuse::Range> rangesOf(const Output &output) {
  return llvm::map_to_vector(output.part,
                             [](Interval part) { return fuse::Range{part.begin, 1, part.size()}; });
}

} // namespace

Round::Round(const Levels &levels, llvm::ArrayRef<Level> run) : depth(run.size()) {
  for (const Level &level : run)
    owned.insert_range(level.ops);
  findMembers(levels);
  findResults();
}

void Round::findMembers(const Levels &levels) {
  // By position, so that an op's users are decided before it is.
  std::map<int64_t, Operation *> pending;
  for (Operation *op : owned)
    pending[levels.positions.at(op)] = op;
  llvm::DenseSet<Operation *> taken;
  while (!pending.empty()) {
    Operation *op = pending.extract(std::prev(pending.end())).mapped();
    Copying copying = owned.contains(op) ? Copying::Always : levels.copying.lookup(op);
    if (copying == Copying::Never ||
        (copying == Copying::IfOnlyUser &&
         !llvm::all_of(op->getUsers(), [&](Operation *user) { return taken.contains(user); })))
      continue;
    taken.insert(op);
    members.push_back(op);
    for (Value operand : op->getOperands())
      if (auto position = levels.positions.find(operand.getDefiningOp());
          position != levels.positions.end())
        pending[position->second] = position->first;
  }
  std::ranges::reverse(members);
  for (Operation *op : members)
    for (Value operand : op->getOperands())
      if (!taken.contains(operand.getDefiningOp()))
        inputs.insert(operand);
}

void Round::findResults() {
  // The members that will be gone once the fusion stands for them.
  llvm::DenseSet<Operation *> gone;
  for (Operation *op : llvm::reverse(members)) {
    auto staying = llvm::filter_to_vector(op->getUsers(),
                                          [&](Operation *user) { return !gone.contains(user); });
    if (owned.contains(op) || staying.empty())
      gone.insert(op);
    if (!owned.contains(op))
      continue;
    for (Operation *probe : llvm::make_filter_range(staying, isProbe))
      results.push_back(probe->getResult(0));
    if (!llvm::all_of(staying, isProbe))
      results.push_back(op->getResult(0));
  }
  std::ranges::reverse(results);
}

std::optional<Round::Times> Round::estimate(const CostModel &cost) const {
  auto outputs = llvm::map_to_vector(results, Output::of);
  std::optional<Stencil> stencil = buildStencil(members, inputs.getArrayRef(), outputs);
  if (!stencil)
    return std::nullopt;
  llvm::append_range(stencil->arrays, llvm::map_range(inputs, likelyLayout));
  llvm::append_range(stencil->arrays, llvm::map_range(results, likelyLayout));
  std::optional<Tiling> tiling = chooseTiling(*stencil, Interior(*stencil), cost);
  if (!tiling)
    return std::nullopt;
  return Times{tiling->seconds, secondsApart(*stencil, depth, cost)};
}

void Round::outline(llvm::StringRef cut) const {
  mlir::Location location = members.back()->getLoc();
  mlir::OpBuilder builder(location.getContext());
  mlir::Region region;
  mlir::Block *body = builder.createBlock(&region);
  mlir::IRMapping inside;
  for (Value input : inputs)
    inside.map(input, body->addArgument(input.getType(), input.getLoc()));
  for (Operation *member : members)
    builder.clone(*member, inside);
  // A probe is stored with the elements that its steps pass over.
  auto yielded = llvm::map_to_vector(results, [&](Value result) -> Value {
    if (owned.contains(result.getDefiningOp()))
      return inside.lookup(result);
    Output part = Output::of(result);
    return fuse::SliceOp::create(builder, result.getLoc(), inside.lookup(part.value),
                                 rangesOf(part));
  });
  fuse::YieldOp::create(builder, location, yielded);

  builder.setInsertionPointAfter(members.back());
  llvm::SmallVector<mlir::AffineMap> placements(
      results.size(), mlir::AffineMap::get(2, 0, builder.getAffineDimExpr(kRow)));
  auto fusion = fuse::FusionOp::create(builder, location, mlir::ValueRange(yielded).getTypes(),
                                       inputs.getArrayRef(), 1, 1,
                                       builder.getAffineMapArrayAttr(placements), cut, nullptr);
  fusion->setAttr(kStreamedAttr, builder.getUnitAttr());
  fusion.getRegion().takeBody(region);

  for (auto [result, stored] : llvm::reverse(llvm::zip_equal(results, fusion.getResults()))) {
    Value old = result, replacement = stored;
    if (auto probe = old.getDefiningOp<fuse::SliceOp>(); probe && !isLocal(probe)) {
      auto ranges = probe.getRanges();
      for (auto [range, part] : llvm::zip_equal(ranges, Output::of(old).part))
        range.start -= part.begin;
      replacement = fuse::SliceOp::create(builder, old.getLoc(), stored, ranges);
    }
    old.replaceAllUsesWith(replacement);
  }
  for (Value result : results)
    if (!llvm::is_contained(members, result.getDefiningOp()))
      result.getDefiningOp()->erase();
  for (Operation *member : llvm::reverse(members))
    if (member->use_empty())
      member->erase();
}

} // namespace fusec::compiler::stencil
