// Turns values back into memory. A value and those that update it in place form a chain, which
// lives in one place: an argument, a result, or a range of the arena that is free again after the
// chain's last use. Where writing in place could be seen by a reader of the old value, a copy is
// inserted, so that the plan is right whatever fusion decided.

#include "compiler/analysis/layouts.h"
#include "compiler/memory/arena.h"
#include "compiler/memory/passes.h"
#include "dialects/fuse/turns.h"
#include "runtime/core/shapes.h"

#include <deque>

namespace fusec::compiler {
namespace {

using mlir::Operation;
using mlir::Value;

struct Chain {
  Value first, last;
  fuse::HomeAttr home;
};

int64_t bytesOf(Value value) { return fuse::sizeOf(value) * itemsize(fuse::dtypeOf(value)); }

bool isUsedAfter(Value value, Operation *op) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) { return op->isBeforeInBlock(user); });
}

class Planner {
public:
  explicit Planner(mlir::func::FuncOp function)
      : function(function), builder(function.getContext()),
        terminator(function.front().getTerminator()) {}

  void run() {
    for (unsigned result : llvm::seq(function.getNumResults()))
      if (std::optional<int> into = fuse::intoOf(function, result))
        writable.insert(function.getArgument(*into));
    for (mlir::BlockArgument argument : function.getArguments())
      startChain(argument).home = home(rt::Space::Argument, argument.getArgNumber());
    for (auto fusion : llvm::to_vector(function.getOps<fuse::FusionOp>()))
      for (mlir::OpResult result : fusion->getResults())
        chainUp(fusion, result);

    for (mlir::OpOperand &result : terminator->getOpOperands())
      moveOutOfArgument(result);
    for (mlir::OpOperand &result : terminator->getOpOperands())
      placeResult(result);
    placeTemporaries();
  }

private:
  fuse::HomeAttr home(rt::Space space, int64_t position) {
    return fuse::HomeAttr::get(builder.getContext(), space, position);
  }

  Chain &startChain(Value value) {
    return *(chainOf[value] = &chains.emplace_back(Chain{value, value}));
  }

  /// Redirects a use to a copy, which is made just before `position`.
  Chain &copy(mlir::OpOperand &use, Operation *position, llvm::StringRef why) {
    Value value = use.get();
    builder.setInsertionPoint(position);
    mlir::AffineMap row = mlir::AffineMap::get(2, 0, builder.getAffineDimExpr(kRow));
    auto fusion =
        fuse::FusionOp::create(builder, value.getLoc(), value.getType(), value, fuse::sizeOf(value),
                               1, builder.getAffineMapArrayAttr(row), why, nullptr);
    mlir::Block *block =
        builder.createBlock(&fusion.getRegion(), {}, value.getType(), value.getLoc());
    fuse::YieldOp::create(builder, value.getLoc(), block->getArguments());
    use.set(fusion.getResult(0));
    return startChain(use.get());
  }

  void chainUp(fuse::FusionOp fusion, mlir::OpResult result) {
    mlir::OpOperand *destination =
        destinationOf(fusion, fusion.getYielded()[result.getResultNumber()]);
    Chain *chain = destination ? chainOf.lookup(destination->get()) : nullptr;
    if (!chain) {
      startChain(result);
      return;
    }
    Value old = destination->get();
    if (chain->last != old || (!old.getDefiningOp() && !writable.contains(old)) ||
        isUsedAfter(old, fusion) || !mayOverwrite(fusion, result.getResultNumber(), old))
      chain = &copy(*destination, fusion, "the array is updated while its old value is needed");
    chain->last = result;
    chainOf[result] = chain;
  }

  std::optional<int> intoOf(mlir::OpOperand &result) {
    return fuse::intoOf(function, result.getOperandNumber());
  }

  /// A value that was built up in one argument's memory, but is wanted elsewhere, must leave before
  /// that argument gets its own final value.
  void moveOutOfArgument(mlir::OpOperand &result) {
    Chain *chain = chainOf.lookup(result.get());
    if (!chain || !chain->home || intoOf(result) == chain->home.getPosition())
      return;
    Operation *definition = result.get().getDefiningOp();
    copy(result, definition ? definition->getNextNode() : &function.front().front(),
         "it is a result");
  }

  void placeResult(mlir::OpOperand &result) {
    Chain *chain = chainOf.lookup(result.get());
    if (!chain || chain->home)
      return;
    std::optional<int> into = intoOf(result);
    if (!into) {
      chain->home = home(rt::Space::Result, result.getOperandNumber());
      return;
    }
    Value occupant = chainOf[function.getArgument(*into)]->last;
    auto first = llvm::cast<mlir::OpResult>(chain->first);
    auto writer = llvm::cast<fuse::FusionOp>(first.getOwner());
    if (isUsedAfter(occupant, writer) || !mayOverwrite(writer, first.getResultNumber(), occupant))
      chain = mayAlternate(*into)
                  ? &settle(result)
                  : &copy(result, terminator, "the argument's old value was needed to compute it");
    chain->home = home(rt::Space::Argument, *into);
  }

  /// Whether the kernels could take a spare buffer for an argument, and the other way round.
  bool mayAlternate(int argument) {
    const rt::Parameter parameter = fuse::parameterOf(function, argument);
    return function->hasAttr(fuse::kAlternatesAttr) && parameter.alignment == rt::kVectorBytes &&
           rt::isRowMajor(parameter.shape, parameter.strides);
  }

  /// Leaves a result in its spare buffer, and gives the copy that the loop may need at its end.
  Chain &settle(mlir::OpOperand &result) {
    chainOf[result.get()]->home = home(rt::Space::Result, result.getOperandNumber());
    Chain &settled = copy(result, terminator, "the loop has ended with this in its spare buffer");
    settled.first.getDefiningOp()->setAttr(fuse::kSettlesAttr, builder.getUnitAttr());
    return settled;
  }

  void placeTemporaries() {
    Arena arena;
    llvm::DenseMap<Value, unsigned> usesLeft;
    for (auto fusion : function.getOps<fuse::FusionOp>()) {
      llvm::SmallVector<mlir::Attribute> homes;
      for (Value result : fusion->getResults()) {
        Chain &chain = *chainOf[result];
        if (!chain.home)
          chain.home = home(rt::Space::Arena, arena.allocate(bytesOf(result)));
        homes.push_back(chain.home);
        usesLeft[result] = result.getNumUses();
      }
      fusion.setHomesAttr(builder.getArrayAttr(homes));
      for (Value operand : fusion->getOperands()) {
        Chain *chain = chainOf.lookup(operand);
        if (chain && chain->home.getSpace() == rt::Space::Arena && --usesLeft[operand] == 0 &&
            chain->last == operand)
          arena.release(chain->home.getPosition(), bytesOf(operand));
      }
    }
    function->setAttr(kArenaBytesAttr, builder.getI64IntegerAttr(arena.size()));
  }

  mlir::func::FuncOp function;
  mlir::OpBuilder builder;
  Operation *terminator;
  llvm::DenseSet<Value> writable;
  std::deque<Chain> chains;
  /// Empty arrays are in no chain: the first update of one starts it.
  llvm::DenseMap<Value, Chain *> chainOf;
};

class PlanMemory : public mlir::PassWrapper<PlanMemory, mlir::OperationPass<mlir::func::FuncOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PlanMemory)

  llvm::StringRef getArgument() const override { return "fuse-plan-memory"; }
  llvm::StringRef getDescription() const override {
    return "Give each fusion's results a place in an argument, a result or the arena";
  }

  void runOnOperation() override {
    if (!getOperation().isExternal())
      Planner(getOperation()).run();
  }
};

} // namespace

std::unique_ptr<mlir::Pass> createPlanMemoryPass() { return std::make_unique<PlanMemory>(); }

} // namespace fusec::compiler
