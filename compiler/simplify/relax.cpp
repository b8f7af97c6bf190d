// Marks an f32 map `approximate` where it is only seen after rounding to a 16-bit float:
//
//   cast(exp(x) / sum(exp(x)), bf16)  ->  the same, with the exp and the divide approximate
//
// A value's gain bounds how much its relative error has grown by the time that it is rounded.
// Products, quotients and views pass a relative error on as it is. So does a sum whose terms are
// not negative, since nothing cancels. Any other use may magnify it without limit, but for
// 1 + erf(x), since the cheaper erf cancels no worse than the exact one.
#include "compiler/simplify/function_pass.h"
#include "compiler/simplify/passes.h"

#include <cmath>

namespace fusec::compiler {
namespace {

using namespace mlir;
using namespace fuse;

/// An approximation errs by under 2^-15, so this keeps it within a quarter of an f16 ULP.
constexpr double kHighestGain = 4;

/// Whether each element of the result is an element of an operand.
bool onlyMoves(Operation *op) {
  return isa<BroadcastOp, ReshapeOp, TransposeOp, SliceOp, RollOp, GatherOp, PadOp, ConcatOp,
             UpdateOp>(op);
}

/// Finds the float values that have no element below zero.
class Signs {
public:
  explicit Signs(Block &body) {
    for (Operation &op : body.without_terminator())
      if (is_float(dtypeOf(op.getResult(0))) && keepsSign(&op))
        known.insert(op.getResult(0));
  }

  [[nodiscard]] bool nonNegative(ValueRange values) const {
    return llvm::all_of(values, [&](Value value) { return known.contains(value); });
  }

private:
  bool keepsSign(Operation *op) const {
    if (auto constant = dyn_cast<ConstantOp>(op))
      return !std::signbit(toDouble(constant.getBits(), dtypeOf(constant.getResult())));
    auto map = dyn_cast<MapOp>(op);
    if (!map)
      return (onlyMoves(op) || isa<ReduceOp, CastOp>(op)) && nonNegative(op->getOperands());
    switch (map.getKind()) {
    case MapKind::Abs:
    case MapKind::Exp:
    case MapKind::Exp2:
      return true;
    case MapKind::Multiply:
      return llvm::all_equal(map.getInputs()) || nonNegative(map.getInputs());
    case MapKind::Add:
    case MapKind::Divide:
    case MapKind::Sqrt:
      return nonNegative(map.getInputs());
    case MapKind::Where:
      return nonNegative(map.getInputs().drop_front());
    default:
      return false;
    }
  }

  DenseSet<Value> known;
};

/// Whether the op is 1 + erf(x) or 1 - erf(x).
bool complementsErf(MapOp op) {
  if (op.getKind() != MapKind::Add && op.getKind() != MapKind::Subtract)
    return false;
  auto isErf = [](Value input) {
    auto map = input.getDefiningOp<MapOp>();
    return map && map.getKind() == MapKind::Erf;
  };
  auto isOne = [](Value input) { return constantBits(input) == fromInteger(1, dtypeOf(input)); };
  return llvm::any_of(op.getInputs(), isErf) && llvm::any_of(op.getInputs(), isOne);
}

/// Whether the relative error of the result is at most the sum of those of the operands.
bool passesErrorOn(Operation *op, const Signs &signs) {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return reduce.getKind() == ReduceKind::Sum && signs.nonNegative(reduce.getInput());
  auto map = dyn_cast<MapOp>(op);
  if (!map)
    return onlyMoves(op);
  if (complementsErf(map))
    return true;
  if (map.getKind() == MapKind::Add)
    return signs.nonNegative(map.getInputs());
  return llvm::is_contained({MapKind::Multiply, MapKind::Divide, MapKind::Negative, MapKind::Abs,
                             MapKind::Sqrt, MapKind::Rsqrt, MapKind::Where},
                            map.getKind());
}

bool roundsToShortFloat(Operation *op) {
  auto cast = dyn_cast<CastOp>(op);
  return cast && computeType(dtypeOf(cast.getResult())) != dtypeOf(cast.getResult());
}

struct RelaxPass : BoundFunctionPass<RelaxPass> {
  static constexpr StringLiteral kFlag = "fuse-relax";
  static constexpr StringLiteral kSummary =
      "Allow cheaper forms where the result is rounded to 16 bits";

  static void rewrite(func::FuncOp function) {
    for (Block *block : blocksOf(function))
      rewrite(*block);
  }

  static void rewrite(Block &block) {
    Signs signs(block);
    DenseMap<Value, double> gains;
    for (Operation &op : llvm::reverse(block)) {
      double passed = INFINITY;
      if (roundsToShortFloat(&op))
        passed = 1;
      else if (passesErrorOn(&op, signs))
        passed = gains.lookup(op.getResult(0));
      for (Value operand : op.getOperands())
        gains[operand] += passed;

      auto map = dyn_cast<MapOp>(op);
      if (map && map.getOperandDType() == DType::Float32 && hasApproximation(map.getKind()) &&
          gains.lookup(map) <= kHighestGain)
        map.setApproximate(true);
    }
  }
};

} // namespace

std::unique_ptr<Pass> createRelaxPass() { return std::make_unique<RelaxPass>(); }

} // namespace fusec::compiler
