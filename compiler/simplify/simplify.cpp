// Folds, merges equal ops, drops dead ones, and applies the rewrites below, on the output of
// fuse-decompose. Every rewrite keeps each bit of the result, but for two that stand in for a
// library function, within its accuracy: small powers, and functions of constants.
#include "compiler/simplify/formula.h"
#include "compiler/simplify/function_pass.h"
#include "compiler/simplify/passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <cmath>

namespace fusec::compiler {
namespace {

using namespace mlir;
using namespace fuse;

/// What replaces an op, once cast and broadcast to its type; or nothing, and then nothing was
/// built.
using Rewrite = std::optional<Operand>;

template <class Op, Rewrite (*rule)(Formula &, Op)>
LogicalResult apply(Op op, PatternRewriter &rewriter) {
  Formula formula(rewriter, op);
  Rewrite replacement = rule(formula, op);
  if (replacement)
    rewriter.replaceOp(op, formula.conform(*replacement, op.getResult()));
  return success(replacement.has_value());
}

Value unbroadcast(Value value) {
  while (auto broadcast = value.getDefiningOp<BroadcastOp>())
    value = broadcast.getInput();
  return value;
}

/// Whether a pointwise op would run on fewer elements, or none, if it were built again.
bool shrinks(ValueRange inputs) {
  return llvm::any_of(inputs, [](Value input) { return input.getDefiningOp<BroadcastOp>(); }) ||
         llvm::all_of(inputs, [](Value input) { return input.getDefiningOp<ConstantOp>(); });
}

// map(broadcast(x), y)  ->  broadcast(map(x, y))
// map(constants)        ->  constant
Rewrite shrinkMap(Formula &formula, MapOp op) {
  if (!shrinks(op.getInputs()))
    return std::nullopt;
  return formula.map(op.getKind(), llvm::map_to_vector(op.getInputs(), [&](Value input) {
                       return formula.of(unbroadcast(input));
                     }));
}

// cast(broadcast(x))  ->  broadcast(cast(x))
// cast(constant)      ->  constant
Rewrite shrinkCast(Formula &formula, CastOp op) {
  return shrinks(op.getInput()) ? Rewrite(formula.of(unbroadcast(op.getInput()))) : std::nullopt;
}

// view(broadcast(x))  ->  broadcast(x), where x is one element of rank 0
template <class View>
Rewrite viewOfOneElement(Formula &formula, View op) {
  Value source = unbroadcast(op.getInput());
  return shapeOf(source).empty() ? Rewrite(formula.of(source)) : std::nullopt;
}

// broadcast(broadcast(x))  ->  broadcast(x)
Rewrite composeBroadcasts(Formula &formula, BroadcastOp op) {
  auto inner = op.getInput().getDefiningOp<BroadcastOp>();
  return inner ? Rewrite(formula.of(inner.getInput())) : std::nullopt;
}

// reshape(reshape(x))  ->  reshape(x)
Rewrite composeReshapes(Formula &formula, ReshapeOp op) {
  auto inner = op.getInput().getDefiningOp<ReshapeOp>();
  if (!inner)
    return std::nullopt;
  return formula.reshape(formula.of(inner.getInput()), shapeOf(op.getResult()));
}

/// Whether `value` is made by maps, with no other use, from scalars and reshapes of this shape.
bool followsFromReshapes(Value value, ArrayRef<int64_t> shape, int depth = 0) {
  constexpr int kMaxDepth = 8;
  if (auto reshape = value.getDefiningOp<ReshapeOp>())
    return shapeOf(reshape.getInput()) == shape;
  auto map = value.getDefiningOp<MapOp>();
  return map && map->hasOneUse() && depth < kMaxDepth &&
         llvm::all_of(
             map.getInputs(),
             [&](Value input) {
               return shapeOf(input).empty() || (shapeOf(input) == shapeOf(value) &&
                                                 followsFromReshapes(input, shape, depth + 1));
             });
}

// reshape(map(reshape(x)))  ->  map(x), so that an assignment under a mask keeps a stencil's axes
Rewrite cancelReshapes(Formula &formula, ReshapeOp op) {
  auto map = op.getInput().getDefiningOp<MapOp>();
  ArrayRef<int64_t> shape = shapeOf(op.getResult());
  if (!map || shapeOf(op.getInput()).empty() || !followsFromReshapes(map, shape))
    return std::nullopt;
  return formula.map(map.getKind(), llvm::map_to_vector(map.getInputs(), [&](Value input) {
                       return shapeOf(input).empty() ? formula.of(input)
                                                     : formula.reshape(formula.of(input), shape);
                     }));
}

// transpose(transpose(x, p), q)  ->  transpose(x, p[q])
Rewrite composeTransposes(Formula &formula, TransposeOp op) {
  auto inner = op.getInput().getDefiningOp<TransposeOp>();
  if (!inner)
    return std::nullopt;
  Axes outer = *normalizeAxes(op.getPermutation(), op.getPermutation().size());
  for (int64_t &axis : outer)
    axis = inner.getPermutation()[axis];
  return formula.create<TransposeOp>(inner.getInput(), ArrayRef<int64_t>(outer));
}

// x[a::s][b::t]  ->  x[a + b * s :: s * t]
Rewrite composeSlices(Formula &formula, SliceOp op) {
  auto inner = op.getInput().getDefiningOp<SliceOp>();
  if (!inner)
    return std::nullopt;
  SmallVector<Range> ranges;
  for (auto [first, second] : llvm::zip_equal(inner.getRanges(), op.getRanges()))
    ranges.push_back(
        {first.start + second.start * first.step, first.step * second.step, second.count});
  return formula.create<SliceOp>(inner.getInput(), ArrayRef<Range>(ranges));
}

// roll(roll(x, s), t)  ->  roll(x, s + t), along one axis
Rewrite composeRolls(Formula &formula, RollOp op) {
  auto inner = op.getInput().getDefiningOp<RollOp>();
  if (!inner || inner.getAxis() != op.getAxis() || op.getAxis() < 0 || sizeOf(op) == 0)
    return std::nullopt;
  int64_t extent = shapeOf(op.getInput())[op.getAxis()];
  int64_t shift = (op.getShift() % extent + inner.getShift() % extent) % extent;
  return formula.create<RollOp>(inner.getInput(), op.getAxis(), shift);
}

// (x[r] = v)[r]  ->  v, unless other slices are read too: then the whole is stored for them, and v
// would have to be stored beside it
Rewrite readBack(Formula &formula, SliceOp op) {
  auto update = op.getInput().getDefiningOp<UpdateOp>();
  if (!update || update.getRanges() != op.getRanges() ||
      update.getValue().getType() != op.getType())
    return std::nullopt;
  auto readsElsewhere = [&](Operation *user) {
    auto other = dyn_cast<SliceOp>(user);
    return other && other.getRanges() != op.getRanges();
  };
  if (llvm::any_of(update->getUsers(), readsElsewhere))
    return std::nullopt;
  return formula.of(update.getValue());
}

// (x[r] = v)[r] = w  ->  x[r] = w, where nothing else reads the first update
Rewrite overwrite(Formula &formula, UpdateOp op) {
  auto first = op.getDestination().getDefiningOp<UpdateOp>();
  if (!first || !first->hasOneUse() || first.getRanges() != op.getRanges())
    return std::nullopt;
  return formula.create<UpdateOp>(first.getDestination(), op.getValue(),
                                  ArrayRef<Range>(op.getRanges()));
}

// reduce(x)  ->  reshape(reduce(x, keepdims)), where the program has that too
Rewrite shareReduction(Formula &formula, ReduceOp op) {
  auto isTwin = [&](Operation *user) {
    auto other = dyn_cast<ReduceOp>(user);
    return other && other.getKeepdims() && other.getKind() == op.getKind() &&
           other.resolveAxes() == op.resolveAxes();
  };
  if (op.getKeepdims() || !isPrimitive(op.getKind()) ||
      llvm::none_of(op.getInput().getUsers(), isTwin))
    return std::nullopt;
  // The twin may come later, so this is a copy, which is merged with it afterwards.
  Axes axes = op.resolveAxes();
  Operand kept =
      formula.create<ReduceOp>(op.getKind(), op.getInput(), ArrayRef<int64_t>(axes), true);
  return formula.reshape(kept, shapeOf(op.getResult()));
}

/// The second operand of a map of this kind, if it is a constant.
std::optional<double> literalOperand(MapOp op, MapKind kind) {
  std::optional<Bits> bits = op.getKind() == kind ? constantBits(op.getInputs()[1]) : std::nullopt;
  return bits ? std::optional(toDouble(*bits, op.getOperandDType())) : std::nullopt;
}

// x / 2^n  ->  x * 2^-n, where the dtype holds 2^-n
Rewrite divideByPowerOfTwo(Formula &formula, MapOp op) {
  double divisor = literalOperand(op, MapKind::Divide).value_or(0);
  int exponent = 0;
  if (std::fabs(std::frexp(divisor, &exponent)) != 0.5)
    return std::nullopt;
  DType dtype = op.getOperandDType();
  if (toDouble(fromDouble(1 / divisor, dtype), dtype) * divisor != 1)
    return std::nullopt;
  return formula.of(op.getInputs()[0]) * (1 / divisor);
}

// x ** n          ->  x * ... * x
// x ** -n         ->  (1 / x) ** n
// x ** (n + 1/2)  ->  |x| ** n * sqrt(x), and likewise below 0
Rewrite smallPower(Formula &formula, MapOp op) {
  // Each step rounds, so on floats the steps are few enough to stay as accurate as pow.
  constexpr double kLowestFloat = -2, kHighestFloat = 4, kHighestInteger = 64;
  DType dtype = op.getOperandDType();
  double exponent = literalOperand(op, MapKind::Pow).value_or(NAN);
  bool small = is_float(dtype) ? exponent >= kLowestFloat && exponent <= kHighestFloat
                               : exponent >= 0 && exponent <= kHighestInteger;
  if (!small || std::fmod(exponent, 0.5) != 0)
    return std::nullopt;
  if (exponent == 0)
    return Operand(1);

  Operand x = formula.cast(formula.of(op.getInputs()[0]), computeType(dtype));
  auto whole = static_cast<int>(std::fabs(exponent));
  auto power = [&](Operand base) { return raise(exponent < 0 ? 1 / base : base, whole); };
  if (whole == std::fabs(exponent))
    return power(x);
  // Unlike sqrt, pow gives +0 for -0 and +inf for -inf.
  Operand root = formula.where(x == -INFINITY, INFINITY, formula.abs(formula.sqrt(x)));
  if (whole == 0)
    return exponent < 0 ? 1 / root : root;
  return exponent < 0 ? power(formula.abs(x)) / root : power(formula.abs(x)) * root;
}

// cond(true, a, b)  ->  a
LogicalResult pickSide(CondOp op, PatternRewriter &rewriter) {
  std::optional<Bits> known = constantBits(op.getPredicate());
  if (!known)
    return failure();
  Block &side = (*known != 0 ? op.getIfTrue() : op.getIfFalse()).front();
  Operation *exit = side.getTerminator();
  rewriter.inlineBlockBefore(&side, op, op.getInputs());
  rewriter.replaceOp(op, exit->getOperands());
  rewriter.eraseOp(exit);
  return success();
}

struct SimplifyPass : BoundFunctionPass<SimplifyPass> {
  static constexpr StringLiteral kFlag = "fuse-simplify";
  static constexpr StringLiteral kSummary = "Fold, merge equal ops, and compose views";

  LogicalResult initialize(MLIRContext *context) final {
    RewritePatternSet set(context);
    set.add(apply<MapOp, shrinkMap>);
    set.add(apply<MapOp, divideByPowerOfTwo>);
    set.add(apply<MapOp, smallPower>);
    set.add(apply<CastOp, shrinkCast>);
    set.add(apply<ReduceOp, shareReduction>);
    set.add(apply<BroadcastOp, composeBroadcasts>);
    set.add(apply<ReshapeOp, viewOfOneElement>);
    set.add(apply<ReshapeOp, composeReshapes>);
    set.add(apply<ReshapeOp, cancelReshapes>);
    set.add(apply<TransposeOp, viewOfOneElement>);
    set.add(apply<TransposeOp, composeTransposes>);
    set.add(apply<SliceOp, viewOfOneElement>);
    set.add(apply<SliceOp, composeSlices>);
    set.add(apply<SliceOp, readBack>);
    set.add(apply<RollOp, viewOfOneElement>);
    set.add(apply<RollOp, composeRolls>);
    set.add(apply<UpdateOp, overwrite>);
    set.add(pickSide);
    patterns = std::move(set);
    return success();
  }

  void rewrite(func::FuncOp function) {
    IRRewriter rewriter(function.getContext());
    DominanceInfo dominance;
    GreedyRewriteConfig config;
    config.setUseTopDownTraversal().setRegionSimplificationLevel(
        GreedySimplifyRegionLevel::Disabled);
    eliminateCommonSubExpressions(rewriter, dominance, function);
    // The program is right after any number of rewrites, so it does not matter if more could apply.
    (void)applyPatternsGreedily(function, patterns, config);
    eliminateCommonSubExpressions(rewriter, dominance, function);
  }

  FrozenRewritePatternSet patterns;
};

} // namespace

std::unique_ptr<Pass> createSimplifyPass() { return std::make_unique<SimplifyPass>(); }

} // namespace fusec::compiler
