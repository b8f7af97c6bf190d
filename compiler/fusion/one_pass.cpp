// Frees a sum from the reduction that it waits for, so that the two can share one read of x:
//
//   sum(exp(x - max(x)))                  ->  sum_exp(x)
//   sum((x - mean(x)) * (x - mean(x)))    ->  sum_squared_deviations(x)
//
// Each element then pays for a running correction, so the cost model decides. The subtraction is
// never an fma: x has a second use, and the mean has fewer elements than the difference.

#include "compiler/analysis/cost_model.h"
#include "compiler/analysis/reads.h"
#include "compiler/fusion/passes.h"
#include "compiler/simplify/function_pass.h"

namespace fusec::compiler {
namespace {

using fuse::MapKind;
using fuse::MapOp;
using fuse::ReduceKind;
using fuse::ReduceOp;
using mlir::Value;

MapOp mapOf(MapKind kind, Value value) {
  auto map = value.getDefiningOp<MapOp>();
  return map && map.getKind() == kind ? map : nullptr;
}

Value beforeReshapes(Value value) {
  while (auto reshape = value.getDefiningOp<fuse::ReshapeOp>())
    value = reshape.getInput();
  return value;
}

/// Matches statistics of `x` over the axes of a sum. A reshape keeps the order of the rows, so only
/// the shape in which a statistic meets `x` says whether each row gets its own.
class Rows {
public:
  Rows(ReduceOp sum, Value x) : sum(sum), x(x) {}

  bool isMax(Value value) { return linesUp(value) && isReduction(ReduceKind::Max, value); }

  bool isMean(Value value) {
    if (!linesUp(value))
      return false;
    auto count = static_cast<double>(sweptExtent(sum));
    auto scales = [&](Value total, Value factor, double expected) {
      return isReduction(ReduceKind::Sum, total) &&
             fuse::constantBits(factor) == fuse::fromDouble(expected, fuse::dtypeOf(x));
    };
    if (MapOp quotient = mapOf(MapKind::Divide, beforeReshapes(value)))
      return scales(quotient.getInputs()[0], quotient.getInputs()[1], count);
    MapOp product = mapOf(MapKind::Multiply, beforeReshapes(value));
    return product && (scales(product.getInputs()[0], product.getInputs()[1], 1 / count) ||
                       scales(product.getInputs()[1], product.getInputs()[0], 1 / count));
  }

private:
  bool linesUp(Value value) {
    if (x.getType() != sum.getInput().getType())
      return false;
    Shape shape = fuse::shapeOf(value);
    shape.insert(shape.begin(), fuse::shapeOf(x).size() - shape.size(), 1);
    return shape == *fuse::reduceShape(ReduceKind::Sum, fuse::shapeOf(x), sum.getAxes(), true);
  }

  bool isReduction(ReduceKind kind, Value value) {
    auto reduce = beforeReshapes(value).getDefiningOp<ReduceOp>();
    return reduce && reduce.getKind() == kind && reduce.getInput() == x &&
           reduce.getAxes() == sum.getAxes();
  }

  ReduceOp sum;
  Value x;
};

/// A sum that equals the reduction `kind` of `x`. Its terms are a function of `centred`.
struct Match {
  ReduceKind kind;
  Value x;
  MapOp centred;
};

std::optional<Match> match(ReduceOp sum) {
  auto terms = sum.getInput().getDefiningOp<MapOp>();
  MapOp centred = terms ? mapOf(MapKind::Subtract, terms.getInputs()[0]) : nullptr;
  if (!centred)
    return std::nullopt;
  Value left = centred.getInputs()[0], right = centred.getInputs()[1];
  if (terms.getKind() == MapKind::Exp && Rows(sum, left).isMax(right))
    return Match{ReduceKind::SumExp, left, centred};
  if (terms.getKind() == MapKind::Multiply && llvm::all_equal(terms.getInputs()))
    for (auto [x, mean] : {std::pair(left, right), std::pair(right, left)})
      if (Rows(sum, x).isMean(mean))
        return Match{ReduceKind::SumSquares, x, centred};
  return std::nullopt;
}

/// Whether this is a sum of floats over two or more elements, as fuse-decompose leaves it.
bool isCandidate(ReduceOp op) {
  DType dtype = fuse::dtypeOf(op.getInput());
  return op.getKind() == ReduceKind::Sum && is_float(dtype) && fuse::computeType(dtype) == dtype &&
         fuse::sizeOf(op.getInput()) > 0 && sweptExtent(op) > 1 &&
         llvm::equal(op.getAxes(), op.resolveAxes());
}

class OnePass : public BoundFunctionPass<OnePass> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(OnePass)

  static constexpr llvm::StringLiteral kFlag = "fuse-one-pass";
  static constexpr llvm::StringLiteral kSummary =
      "Let a sum run beside the max or the mean that it depends on";

  explicit OnePass(const rt::Target &target) : cost(target) {}

  void rewrite(mlir::func::FuncOp function) const {
    for (ReduceOp sum : function.getOps<ReduceOp>()) {
      std::optional<Match> found = isCandidate(sum) ? match(sum) : std::nullopt;
      if (!found)
        continue;
      bool revisited = !sum.getInput().hasOneUse() || !llvm::all_equal(found->centred->getUsers());
      if (!cost.prefersOnePass(sweptShape(sum), revisited))
        continue;
      sum.setKind(found->kind);
      sum.getInputMutable().assign(found->x);
    }
    eraseDeadOps(function);
  }

private:
  CostModel cost;
};

} // namespace

std::unique_ptr<mlir::Pass> createOnePassPass(const rt::Target &target) {
  return std::make_unique<OnePass>(target);
}

} // namespace fusec::compiler
