// A library's fast kernels for tensor cores need each line of a matrix to start on 16 bytes. Zeros
// at the ends of the lines change no sum, and are written by the fusion that makes the operand:
//
//   a @ b  ->  (pad(a) @ pad(b))[..., :rows, :columns]

#include "compiler/fusion/pad_products.h"

#include "compiler/fusion/matrix_operands.h"
#include "compiler/simplify/formula.h"
#include "dialects/fuse/linear_shapes.h"

#include <map>
#include <numeric>

namespace fusec::compiler {
namespace {

using namespace fuse;
using llvm::ArrayRef;
using mlir::Value;

/// What each multiplication loses in the slower kernels, in ordinary instructions.
constexpr double kUnalignedLoss = 0.3;

bool takesTensorCores(MatmulOp op) {
  DType dtype = dtypeOf(op.getResult());
  return is_float(dtype) && (itemsize(dtype) == 2 || (dtype == DType::Float32 && op.getReduced()));
}

Shape withMatrices(Value value, int64_t rows, int64_t columns) {
  Shape shape = shapeOf(value).drop_back(2);
  shape.insert(shape.end(), {rows, columns});
  return shape;
}

Value swapLastAxes(Formula &formula, Value value) {
  if (Value known = beforeTranspose(value))
    return known;
  Shape order(shapeOf(value).size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.back(), order[order.size() - 2]);
  return formula.create<TransposeOp>(value, ArrayRef(order)).value;
}

class Padder {
public:
  Padder(mlir::func::FuncOp function, const CostModel &cost)
      : builder(function.getContext()), operands(function), cost(cost) {}

  void consider(MatmulOp op) {
    const Value left = op.getLeft(), right = op.getRight(), result = op.getResult();
    const int size = itemsize(dtypeOf(result));
    const Lines ofLeft = linesOf(left), ofRight = linesOf(right);
    auto isOdd = [&](int64_t stride) { return stride * size % rt::kVectorBytes != 0; };
    auto padded = [&](int64_t extent, bool wanted) {
      return wanted ? static_cast<int64_t>(llvm::alignTo(extent, rt::kVectorBytes / size)) : extent;
    };
    const int64_t rows = padded(shapeOf(left).end()[-2], ofLeft.areColumns && isOdd(ofLeft.stride));
    const int64_t depth =
        padded(shapeOf(left).back(), (!ofLeft.areColumns && isOdd(ofLeft.stride)) ||
                                         (ofRight.areColumns && isOdd(ofRight.stride)));
    const int64_t columns = padded(shapeOf(right).back(), true);

    const Shape shapes[] = {withMatrices(left, rows, depth), withMatrices(right, depth, columns),
                            withMatrices(result, rows, columns)};
    double copying = 0;
    for (auto [value, shape] : llvm::zip_equal(std::array{left, right, result}, shapes))
      if (shapeOf(value) != ArrayRef(shape))
        copying += cost.launch() + cost.move(2.0 * sizeOf(value) * size);
    if (copying == 0 || copying >= cost.compute(kUnalignedLoss * sizeOf(result) * depth))
      return;

    Formula formula(builder, op);
    const Value wider =
        formula
            .create<MatmulOp>(mlir::ValueRange{pad(formula, left, shapes[0], ofLeft.areColumns),
                                               pad(formula, right, shapes[1], ofRight.areColumns)},
                              op->getAttrDictionary().getValue())
            .value;
    llvm::SmallVector<Range> wanted;
    for (int64_t extent : shapeOf(result))
      wanted.push_back({.start = 0, .step = 1, .count = extent});
    const bool isWider = shapeOf(wider) != shapeOf(result);
    operands.replace(result,
                     isWider ? formula.create<SliceOp>(wider, ArrayRef(wanted)).value : wider);
    op.erase();
  }

private:
  /// The runs of neighbours in memory, and the distance from one to the next.
  struct Lines {
    bool areColumns;
    int64_t stride;
  };

  Lines linesOf(Value operand) const {
    ArrayRef<int64_t> shape = shapeOf(operand);
    const auto found = operands.inPlace(
        operand, shape, {elementCount(batchOf(shape)), shape.end()[-2], shape.back()});
    if (!found)
      return {false, shape.back()};
    return {found->rowStride < found->columnStride,
            std::max(found->rowStride, found->columnStride)};
  }

  /// The lines stay lines, so the products of a matrix and of its transpose share one copy.
  Value pad(Formula &formula, Value operand, Shape shape, bool byColumns) {
    if (shapeOf(operand) == ArrayRef(shape))
      return operand;
    if (byColumns) {
      std::swap(shape.back(), shape[shape.size() - 2]);
      return swapLastAxes(formula, pad(formula, swapLastAxes(formula, operand), shape, false));
    }
    Value &known = padded[{operand.getAsOpaquePointer(), shape}];
    if (!known) {
      for (auto [more, extent] : llvm::zip_equal(shape, shapeOf(operand)))
        more -= extent;
      known = formula
                  .create<PadOp>(operand, formula.constant(dtypeOf(operand), Bits{0}).value,
                                 ArrayRef<int64_t>(Shape(shape.size())), ArrayRef(shape))
                  .value;
    }
    return known;
  }

  mlir::OpBuilder builder;
  MatrixOperands operands;
  const CostModel &cost;
  std::map<std::pair<void *, Shape>, Value> padded;
};

} // namespace

void padProducts(mlir::func::FuncOp function, const CostModel &cost) {
  Padder padder(function, cost);
  for (MatmulOp op : llvm::to_vector(function.getOps<MatmulOp>()))
    if (cost.target.kind != rt::TargetKind::Cpu && takesTensorCores(op))
      padder.consider(op);
}

} // namespace fusec::compiler
