// What a round computes, loads and stores, what that costs, and its fusion.

#include "compiler/fusion/stencil/round.h"

#include "compiler/analysis/layouts.h"
#include "compiler/analysis/stencil/tile.h"
#include "compiler/fusion/stencil/gathers.h"
#include "compiler/fusion/stencil/outline.h"

#include <map>
#include <set>

namespace fusec::compiler::stencil {
namespace {

using mlir::Operation;
using mlir::Value;

/// A kernel for each level goes through memory each time, and loads every neighbour. The more axes
/// those lie along, the fewer of them the first-level cache holds. One that is read through a pad
/// takes a test as well.
double secondsApart(const Stencil &stencil, size_t levels, bool pads, const CostModel &cost) {
  double bytes = 0, instructions = 0;
  std::set<std::pair<int, Offset>> neighbours;
  for (const Node &node : stencil.nodes) {
    if (node.op.isAccess() && !stencil.repeatsLoad(node))
      bytes += static_cast<double>(volumeOf(node.box) * itemsize(node.op.dtype));
    instructions +=
        node.op.kind == NodeKind::Map ? fuse::instructionCost(node.op.mapKind(), node.op.dtype) : 0;
    for (auto [operand, distance] : llvm::zip_equal(node.op.operands, node.distances))
      if (distance != Offset{} && neighbours.insert({operand, distance}).second)
        instructions += stencil.grid.rank * (0.75 * kAccessInstructions + (pads ? 1 : 0));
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

/// Whether the function must leave the value in the memory of one of `inputs`.
bool overwritesOneOf(Value value, llvm::ArrayRef<Value> inputs) {
  return llvm::any_of(value.getUses(), [&](mlir::OpOperand &use) {
    auto exit = llvm::dyn_cast<mlir::func::ReturnOp>(use.getOwner());
    std::optional<int> into =
        exit ? fuse::intoOf(exit.getParentOp(), use.getOperandNumber()) : std::nullopt;
    return into && llvm::is_contained(inputs, exit.getParentOp().getArgument(*into));
  });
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
  inputs = inputsOf(members);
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
  // Blocks read each other's points, so a kernel cannot work in place. Two can take turns.
  double copies = 0;
  for (Value result : results)
    if (overwritesOneOf(result, inputs.getArrayRef()))
      copies += cost.launch() + cost.move(2.0 * static_cast<double>(fuse::sizeOf(result)) *
                                          itemsize(fuse::dtypeOf(result)));
  bool pads = llvm::any_of(owned, [](Operation *op) {
    return llvm::isa<fuse::PadOp, fuse::ConcatOp>(op) &&
           llvm::any_of(op->getUsers(), llvm::IsaPred<fuse::SliceOp>);
  });
  return Times{tiling->seconds + copies,
               secondsApart(*stencil, depth, pads, cost) + (depth == 1 ? copies : 0)};
}

void Round::outline(llvm::StringRef cut) const {
  // A probe is stored with the elements that its steps pass over, and is then taken from those.
  llvm::SmallVector<Operation *> ops = members;
  auto stored = llvm::map_to_vector(results, [&](Value result) -> Value {
    auto probe = result.getDefiningOp<fuse::SliceOp>();
    if (!probe)
      return result;
    mlir::OpBuilder builder(ops.back()->getNextNode());
    ops.push_back(fuse::SliceOp::create(builder, probe.getLoc(), probe.getInput(),
                                        rangesOf(Output::of(probe))));
    return ops.back()->getResult(0);
  });
  fuse::FusionOp fusion = copyIntoFusion(ops, stored, 1, cut);
  mlir::OpBuilder builder(fusion->getNextNode());
  fusion->setAttr(kStreamedAttr, builder.getUnitAttr());

  for (auto [old, replacement] : llvm::zip_equal(results, fusion.getResults())) {
    auto probe = old.getDefiningOp<fuse::SliceOp>();
    if (!probe) {
      Value(old).replaceAllUsesWith(replacement);
      continue;
    }
    auto ranges = probe.getRanges();
    for (auto [range, part] : llvm::zip_equal(ranges, Output::of(old).part))
      range.start -= part.begin;
    probe.replaceAllUsesWith(
        builder.createOrFold<fuse::SliceOp>(probe.getLoc(), replacement, ranges));
    if (!llvm::is_contained(members, probe))
      ops.push_back(probe);
  }
  eraseUnused(ops);
  outlineGathers(fusion);
}

} // namespace fusec::compiler::stencil
