// Contracts a product into the sum that is its only use, on f32 and f64:
//
//   a * b + c  ->  fma(a, b, c)
//   a * b - c  ->  fma(a, b, -c)
//   c - a * b  ->  fma(-a, b, c)
//
// This is the only place that contracts, and every device runs its output, so a value has the same
// bits wherever it is used or recomputed. A product with a second use stays rounded for both:
// otherwise `p - max(p)` would not be 0 at the maximum. Two products that meet both stay rounded:
// otherwise `a * a - b * b` would not be 0 where a == b, and its square root could be NaN.
// But a product that is kept for other uses, and is no square, counts as any other value there. It
// may be a field that the last step damped, and where steps fuse must not change their bits.
#include "compiler/simplify/formula.h"
#include "compiler/simplify/function_pass.h"
#include "compiler/simplify/passes.h"

namespace fusec::compiler {
namespace {

using namespace mlir;
using namespace fuse;

bool isProduct(Value value) {
  auto op = value.getDefiningOp<MapOp>();
  while (op && op.getKind() == MapKind::Negative)
    op = op.getInputs()[0].getDefiningOp<MapOp>();
  return op && op.getKind() == MapKind::Multiply &&
         (op->hasOneUse() || op.getInputs()[0] == op.getInputs()[1]);
}

/// The product that `sum` may absorb as its operand on this side. One that is broadcast stays,
/// since it is computed for fewer elements than the sum.
MapOp absorbable(MapOp sum, unsigned side) {
  auto product = sum.getInputs()[side].getDefiningOp<MapOp>();
  bool absorbs = product && product.getKind() == MapKind::Multiply && product->hasOneUse() &&
                 sizeOf(product) == sizeOf(sum);
  return absorbs ? product : MapOp();
}

void contract(OpBuilder &builder, MapOp sum) {
  if (llvm::all_of(sum.getInputs(), isProduct))
    return;
  unsigned side = absorbable(sum, 1) ? 1 : 0;
  MapOp product = absorbable(sum, side);
  if (!product)
    return;

  Formula formula(builder, sum);
  Operand a = formula.of(product.getInputs()[0]), b = formula.of(product.getInputs()[1]);
  Operand c = formula.of(sum.getInputs()[1 - side]);
  if (sum.getKind() == MapKind::Subtract) {
    Operand &smallerFactor = sizeOf(b.value) < sizeOf(a.value) ? b : a;
    Operand &negated = side == 0 ? c : smallerFactor;
    negated = -negated;
  }
  sum.replaceAllUsesWith(formula.conform(formula.fma(a, b, c), sum));
  sum.erase();
  product.erase();
}

struct ContractPass : BoundFunctionPass<ContractPass> {
  static constexpr StringLiteral kFlag = "fuse-contract";
  static constexpr StringLiteral kSummary = "Contract a product and its one sum into an fma";

  static void rewrite(func::FuncOp function) {
    for (Block *block : blocksOf(function))
      rewrite(*block);
  }

  static void rewrite(Block &block) {
    OpBuilder builder(block.getParentOp()->getContext());
    for (MapOp op : llvm::make_early_inc_range(block.getOps<MapOp>()))
      if (llvm::is_contained({MapKind::Add, MapKind::Subtract}, op.getKind()) &&
          llvm::is_contained({DType::Float32, DType::Float64}, op.getOperandDType()))
        contract(builder, op);
    // A constant that was negated may have no use left.
    for (ConstantOp op : llvm::make_early_inc_range(block.getOps<ConstantOp>()))
      if (op->use_empty())
        op.erase();
  }
};

} // namespace

std::unique_ptr<Pass> createContractPass() { return std::make_unique<ContractPass>(); }

} // namespace fusec::compiler
