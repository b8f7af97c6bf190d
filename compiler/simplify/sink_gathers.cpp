// Kernels gather only from memory, so this moves a gather above the pointwise ops that feed it,
// whose results then need not be stored:
//
//   gather(cast(x))       ->  cast(gather(x))
//   gather(map(x, y))     ->  map(gather(x), gather(y))
//   gather(broadcast(x))  ->  broadcast(gather(x))
//   gather(reshape(x))    ->  reshape(gather(x)), if x has the same axis
//
// An operand that does not vary along the axis is not gathered. The ops stay for their other users,
// and are copied after fuse-relax and fuse-contract, so that both copies give the same bits.
#include "compiler/simplify/formula.h"
#include "compiler/simplify/function_pass.h"
#include "compiler/simplify/passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"

namespace fusec::compiler {
namespace {

using namespace mlir;
using namespace fuse;

/// The most ops that are copied for one gather. The result of more is stored.
constexpr size_t kMostCopies = 64;
/// Each reshape on the way takes two.
constexpr int kMostRounds = 5;

class Sinker {
public:
  Sinker(OpBuilder &builder, GatherOp gather)
      : formula(builder, gather), indices(gather.getIndices()),
        axis(*normalizeAxis(gather.getAxis(), shapeOf(indices).size())) {}

  /// Finds the ops to copy for `value`. False if they are too many.
  bool plan(Value value) {
    if (!movesBelow(value) || !copied.insert(value).second)
      return true;
    return copied.size() <= kMostCopies &&
           llvm::all_of(value.getDefiningOp()->getOperands(),
                        [&](Value operand) { return plan(operand); });
  }

  [[nodiscard]] bool copies(Value value) const { return copied.contains(value); }

  /// A value that broadcasts to the gather of `value`.
  Value gathered(Value value) {
    if (!varies(value))
      return value;
    if (Value known = built.lookup(value))
      return known;
    Value result = build(value).value;
    return built[value] = result;
  }

private:
  /// The shape of `value`, with the leading axes that broadcasting gives it.
  [[nodiscard]] Shape alignedShape(Value value) const {
    Shape shape = shapeOf(value);
    shape.insert(shape.begin(), shapeOf(indices).size() - shape.size(), 1);
    return shape;
  }

  [[nodiscard]] bool varies(Value value) const { return alignedShape(value)[axis] != 1; }

  /// An op that moves has an operand that varies, so a gather is always left to check the indices.
  [[nodiscard]] bool movesBelow(Value value) const {
    if (!varies(value))
      return false;
    if (auto broadcast = value.getDefiningOp<BroadcastOp>())
      return broadcast.getSources().empty() && varies(broadcast.getInput());
    return isa_and_present<MapOp, CastOp>(value.getDefiningOp()) &&
           elementCount(*gatherShape(alignedShape(value), shapeOf(indices), axis)) <= sizeOf(value);
  }

  Operand build(Value value) {
    if (!copies(value)) {
      Value source = formula.reshape(formula.of(value), alignedShape(value)).value;
      return formula.create<GatherOp>(source, indices, axis);
    }
    Operation *op = value.getDefiningOp();
    SmallVector<Value> operands =
        llvm::map_to_vector(op->getOperands(), [&](Value operand) { return gathered(operand); });
    if (auto map = dyn_cast<MapOp>(op))
      return formula.create<MapOp>(map.getKind(), ValueRange(operands), map.getApproximate());
    return formula.cast(formula.of(operands.front()), dtypeOf(value));
  }

  Formula formula;
  Value indices;
  int64_t axis;
  DenseSet<Value> copied;
  DenseMap<Value, Value> built;
};

/// Returns whether it did.
bool sink(OpBuilder &builder, GatherOp gather) {
  Sinker sinker(builder, gather);
  if (!sinker.plan(gather.getInput()) || !sinker.copies(gather.getInput()))
    return false;
  Formula formula(builder, gather);
  gather.replaceAllUsesWith(
      formula.conform(formula.of(sinker.gathered(gather.getInput())), gather));
  return true;
}

/// The axis of `to` that holds the same elements as `axis` of `from`, if there is one.
std::optional<int64_t> sameAxis(ArrayRef<int64_t> from, int64_t axis, ArrayRef<int64_t> to) {
  for (int64_t other = 0; other < std::ssize(to); ++other)
    if (to[other] == from[axis] &&
        elementCount(to.drop_front(other)) == elementCount(from.drop_front(axis)))
      return other;
  return std::nullopt;
}

bool sinkBelowReshape(OpBuilder &builder, GatherOp gather) {
  auto reshape = gather.getInput().getDefiningOp<ReshapeOp>();
  if (!reshape || !isa_and_present<MapOp, CastOp>(reshape.getInput().getDefiningOp()))
    return false;
  Shape from = shapeOf(reshape.getResult()), to = shapeOf(reshape.getInput());
  const int64_t axis = *normalizeAxis(gather.getAxis(), from.size());
  const std::optional<int64_t> below = sameAxis(from, axis, to);
  const int64_t picked = shapeOf(gather.getResult())[axis];
  if (!below || picked >= from[axis])
    return false;
  from[axis] = to[*below] = picked;
  if (shapeOf(gather.getResult()) != ArrayRef(from))
    return false;
  Formula formula(builder, gather);
  Value indices = gather.getIndices();
  indices = formula.conform(formula.of(indices), dtypeOf(indices), from);
  indices = formula.reshape(formula.of(indices), to).value;
  gather.replaceAllUsesWith(
      formula.reshape(formula.create<GatherOp>(reshape.getInput(), indices, *below), from).value);
  return true;
}

struct SinkGathersPass : BoundFunctionPass<SinkGathersPass> {
  static constexpr StringLiteral kFlag = "fuse-sink-gathers";
  static constexpr StringLiteral kSummary = "Gather first, and run pointwise ops on what is picked";

  static void rewrite(func::FuncOp function) {
    IRRewriter rewriter(function.getContext());
    auto sinkAll = [&] {
      bool changed = false;
      for (Block *block : blocksOf(function))
        for (GatherOp gather : block->getOps<GatherOp>())
          changed |= sink(rewriter, gather) || sinkBelowReshape(rewriter, gather);
      if (changed)
        eraseDeadOps(function);
      return changed;
    };
    int rounds = 0;
    while (rounds < kMostRounds && sinkAll())
      ++rounds;
    if (rounds == 0)
      return;
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, function);
  }
};

} // namespace

std::unique_ptr<Pass> createSinkGathersPass() { return std::make_unique<SinkGathersPass>(); }

} // namespace fusec::compiler
