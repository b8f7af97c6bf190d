// Shows fusion many turns of a loop at once, so that it can take several in one kernel:
//
//   for 999 { body(i) }  ->  body(0) ... body(38); for 20 { body(39 + 48i) ... body(86 + 48i) }
//
// The odd turns, or else one trip, come first, where they carry the state out of memory that the
// loop may not write. A loop that would be left with one trip disappears. This runs after
// fuse-contract and folds nothing, so a turn gives the same bits wherever it falls.
#include "compiler/simplify/formula.h"
#include "compiler/simplify/function_pass.h"
#include "compiler/simplify/passes.h"
#include "dialects/fuse/control.h"
#include "dialects/fuse/turns.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"

namespace fusec::compiler {
namespace {

using namespace mlir;
using namespace fuse;

/// Nothing fuses across a loop or a branch, so copies of a body that holds one would gain nothing.
int64_t factorFor(ForLoopOp loop) {
  Block &body = *loop.getBody();
  if (!body.getOps<ControlOp>().empty())
    return 1;
  int64_t most = turnsAtOnce(llvm::count_if(body.without_terminator(),
                                            [](Operation &op) { return !isa<ConstantOp>(op); }));
  // Odd turns need kernels of their own. A slightly smaller factor that leaves none is better.
  constexpr int64_t kRound = 4;
  for (int64_t factor = most; 4 * factor >= 3 * most; factor -= kRound)
    if (loop.getCount() % factor == 0)
      return factor;
  return most;
}

/// Copies the body of `loop` `count` times, before `position`, as the turns from `first` on.
/// `inputs` stand for the loop's operands, and the state among them is advanced.
void copyTurns(ForLoopOp loop, Operand first, int64_t count, Operation *position,
               MutableArrayRef<Value> inputs) {
  OpBuilder builder(position);
  Formula formula(builder, position);
  for (int64_t turn = 0; turn < count; ++turn) {
    IRMapping copies;
    copies.map(loop.getTurn(),
               (turn == 0 ? first : first + formula.constant(DType::Int64, turn)).value);
    copies.map(loop.getParameters(), inputs);
    for (Operation &op : loop.getBody()->without_terminator())
      builder.clone(op, copies);
    for (auto [state, next] : llvm::zip(inputs, loop.getYielded()))
      state = copies.lookup(next);
  }
}

/// `trip * factor + offset`, which is not folded.
Operand firstTurnOf(Formula &formula, Value trip, int64_t factor, int64_t offset) {
  auto with = [&](MapKind kind, Value value, int64_t number) {
    return formula.create<MapOp>(kind,
                                 ValueRange{value, formula.constant(DType::Int64, number).value});
  };
  return with(MapKind::Add, with(MapKind::Multiply, trip, factor).value, offset);
}

/// 0, worked out from a run-time scalar as the loop's turns are, so that the turns before the loop
/// share their kernels. Its constants are equal only where the loop's are, as that shapes the code.
Operand zeroAsTurn(Formula &formula, int64_t factor, int64_t peeled) {
  int64_t back = peeled == factor ? 1 : 2;
  Value trip = formula.constant(DType::Int64, -back).value;
  trip.getDefiningOp()->setAttr(kPassedAttr, UnitAttr::get(trip.getContext()));
  return firstTurnOf(formula, trip, factor, back * factor);
}

void unroll(ForLoopOp loop) {
  int64_t factor = factorFor(loop);
  int64_t trips = loop.getCount() / factor > 1 ? loop.getCount() / factor : 0;
  if (factor > 1 && trips > 2 && trips * factor == loop.getCount())
    --trips;
  int64_t peeled = loop.getCount() - trips * factor;
  if (factor == 1 && trips > 0)
    return;

  OpBuilder builder(loop);
  Formula outside(builder, loop);
  SmallVector<Value> inputs(loop.getInputs());
  copyTurns(loop,
            trips > 0 ? zeroAsTurn(outside, factor, peeled) : outside.constant(DType::Int64, 0),
            peeled, loop, inputs);
  ValueRange state = ValueRange(inputs).take_front(loop.getNumResults());

  if (trips > 0) {
    auto unrolled = ForLoopOp::create(builder, loop.getLoc(), trips, state,
                                      ValueRange(inputs).drop_front(state.size()));
    builder.setInsertionPointToEnd(unrolled.getBody());
    auto yield = YieldOp::create(builder, loop.getLoc(), ValueRange());
    Formula inside(builder, yield);
    SmallVector<Value> parameters(unrolled.getParameters());
    copyTurns(loop, firstTurnOf(inside, unrolled.getTurn(), factor, peeled), factor, yield,
              parameters);
    yield->setOperands(ValueRange(parameters).take_front(state.size()));
    state = unrolled.getResults();
  }
  loop.replaceAllUsesWith(state);
  loop.erase();
}

struct UnrollLoopsPass : BoundFunctionPass<UnrollLoopsPass> {
  static constexpr StringLiteral kFlag = "fuse-unroll-loops";
  static constexpr StringLiteral kSummary = "Put many turns of a loop in its body";

  static void rewrite(func::FuncOp function) {
    if (function.getOps<ControlOp>().empty())
      return;
    // Inner loops come first, and may make room for unrolling the outer ones by disappearing.
    function.walk<WalkOrder::PostOrder>([](ForLoopOp loop) { unroll(loop); });
    // What does not depend on the turn is then computed once for all the copies.
    IRRewriter rewriter(function.getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, function);
    eraseDeadOps(function);
  }
};

} // namespace

std::unique_ptr<Pass> createUnrollLoopsPass() { return std::make_unique<UnrollLoopsPass>(); }

} // namespace fusec::compiler
