// Computes each matrix product in the cheaper of two ways. As a sum, it fuses with its neighbours:
//
//   a @ b  ->  sum(a[..., None] * b[..., None, :, :], -2)
//
// As a library's call it is a step of its own, but takes in the views before it, and the few ops
// after it that the library knows:
//
//   maximum(view(a) @ view(b) + bias, 0)  ->  gemm(a, b, bias, relu)

#include "compiler/analysis/cost_model.h"
#include "compiler/fusion/matrix_operands.h"
#include "compiler/fusion/pad_products.h"
#include "compiler/fusion/passes.h"
#include "compiler/simplify/formula.h"
#include "compiler/simplify/function_pass.h"
#include "dialects/fuse/linear_shapes.h"
#include "fusec/settings.h"
#include "runtime/core/matrices.h"

namespace fusec::compiler {
namespace {

using namespace fuse;
using llvm::ArrayRef;
using mlir::Operation;
using mlir::Value;

/// A library works on whole tiles: so many rows and columns, so deep.
constexpr int64_t kLibraryTile = 32, kLibraryTileDepth = 8;

bool isOneMatrix(Value operand) { return elementCount(batchOf(shapeOf(operand))) == 1; }

/// One matrix on the right meets all the rows on the left, whichever batch they are in.
ProductSizes sizesOf(MatmulOp op, bool joinBatches) {
  ArrayRef<int64_t> shape = shapeOf(op.getResult());
  int64_t batches = joinBatches ? 1 : elementCount(batchOf(shape));
  return {batches, sizeOf(op) / batches / shape.back(), shape.back(), shapeOf(op.getLeft()).back()};
}

bool gainsFromLibrary(MatmulOp op, const CostModel &cost) {
  auto [batches, rows, columns, depth] = sizesOf(op, isOneMatrix(op.getRight()));
  DType dtype = dtypeOf(op.getResult());
  if (!is_float(dtype) || batches > rt::kMaxBlasBatches || std::min({rows, columns, depth}) == 1 ||
      std::max({rows, columns, depth}) > rt::kMaxBlasExtent)
    return false;
  // Before sm_80, cuBLASLt may have no algorithm for bfloat16, and that would be an error.
  if (dtype == DType::BFloat16 && cost.target.kind == rt::TargetKind::Cuda && cost.target.arch < 80)
    return false;
  auto padded = [](int64_t extent, int64_t tile) { return 1.0 * llvm::alignTo(extent, tile); };
  double moving = cost.move(1.0 * (sizeOf(op.getLeft()) + sizeOf(op.getRight()) + sizeOf(op)) *
                            itemsize(dtype));
  // A sum loads both factors of each product, where a library finds them in registers.
  double bySum = cost.compute(1.0 * sizeOf(op) * depth * (1 + 2 * kAccessInstructions));
  double byLibrary = cost.compute(batches * padded(rows, kLibraryTile) *
                                  padded(columns, kLibraryTile) * padded(depth, kLibraryTileDepth));
  return std::max(moving, byLibrary) + cost.launch() < bySum;
}

Value sumOfProducts(Formula &formula, MatmulOp op) {
  DType dtype = dtypeOf(op.getResult());
  auto withNewAxis = [&](Value operand, int64_t axesAfter) {
    Shape shape = shapeOf(operand);
    shape.insert(shape.end() - axesAfter, 1);
    return formula.reshape(formula.cast(formula.of(operand), computeType(dtype)), shape);
  };
  Operand products = withNewAxis(op.getLeft(), 0) * withNewAxis(op.getRight(), 2);
  ReduceKind kind = dtype == DType::Bool ? ReduceKind::Max : ReduceKind::Sum;
  int64_t depthAxis = std::ssize(shapeOf(products.value)) - 2;
  products = formula.cast(products, accumulatorType(kind, dtypeOf(products.value)));
  return formula.conform(formula.create<ReduceOp>(kind, products.value, depthAxis, false), op);
}

/// The ops after a product that the library can do too. Each is the only user of the one before.
struct Epilogue {
  explicit Epilogue(MatmulOp op) : result(op), columns(shapeOf(result).back()) {
    while (takeReshape() || takeBias() || takeRelu()) {
    }
  }

  Value result, bias;
  bool relu = false;

private:
  template <class Op>
  static Op onlyUser(Value value) {
    return value && value.hasOneUse() ? llvm::dyn_cast<Op>(*value.user_begin()) : nullptr;
  }

  /// The only user of `value` if it is this map and does not broadcast it, and its other operand.
  static std::pair<Value, Value> onlyMap(Value value, MapKind kind) {
    auto map = onlyUser<MapOp>(value);
    if (!map || map.getKind() != kind || sizeOf(map) != sizeOf(value))
      return {};
    return {map, map.getInputs()[map.getInputs()[0] == value ? 1 : 0]};
  }

  static Value onlyCast(Value value, DType dtype) {
    auto cast = onlyUser<CastOp>(value);
    return cast && dtypeOf(cast.getResult()) == dtype ? cast.getResult() : Value();
  }

  bool takeReshape() {
    auto reshape = onlyUser<ReshapeOp>(result);
    if (reshape)
      result = reshape;
    return static_cast<bool>(reshape);
  }

  bool takeBias() {
    auto [sum, addend] = onlyMap(result, MapKind::Add);
    if (bias || relu || !sum || sizeOf(addend) != columns || shapeOf(addend).back() != columns)
      return false;
    result = sum;
    bias = addend;
    while (auto reshape = bias.getDefiningOp<ReshapeOp>())
      bias = reshape.getInput();
    return true;
  }

  /// As a composite, relu widens a 16-bit float and narrows it again, which changes nothing.
  bool takeRelu() {
    Value widened = onlyCast(result, computeType(dtypeOf(result)));
    auto [maximum, floor] = onlyMap(widened ? widened : result, MapKind::Maximum);
    Value last = widened ? onlyCast(maximum, dtypeOf(result)) : maximum;
    if (!last || constantBits(floor) != Bits{0})
      return false;
    result = last;
    return relu = true;
  }

  int64_t columns;
};

/// A broadcast is stored by a kernel of its own, even if it changes nothing.
Value copy(Formula &formula, Value value, ArrayRef<int64_t> shape) {
  return formula.create<BroadcastOp>(value, shape).value;
}

class Lowering {
public:
  explicit Lowering(mlir::func::FuncOp function)
      : builder(function.getContext()), operands(function) {}

  void toSum(MatmulOp op) {
    Formula formula(builder, op);
    operands.replace(op, sumOfProducts(formula, op));
  }

  void toGemm(MatmulOp op) {
    Epilogue epilogue(op);
    // The bias may be computed after the product.
    Formula formula(builder, epilogue.result.getDefiningOp());
    auto [batches, rows, columns, depth] = sizesFor(op);
    MatrixOperand left = operandFor(op, op.getLeft(), {batches, rows, depth});
    MatrixOperand right = operandFor(op, op.getRight(), {batches, depth, columns});
    Value gemm = formula
                     .create<GemmOp>(left.array, right.array, plain(formula, epilogue.bias),
                                     ArrayRef(left.view), ArrayRef(right.view),
                                     ArrayRef{batches, rows, columns, depth},
                                     shapeOf(epilogue.result), epilogue.relu, op.getReduced())
                     .value;
    gemm.setLoc(op.getLoc());
    deliver(formula, gemm, epilogue.result);
  }

  /// A gemm that was in the program already has views that know nothing of strides.
  void secure(GemmOp op) {
    Formula formula(builder, op);
    auto secured =
        llvm::map_to_vector(op->getOperands(), [&](Value v) { return plain(formula, v); });
    deliver(formula,
            formula.create<GemmOp>(op->getResultTypes(), secured, op.getProperties()).value, op);
  }

private:
  /// The shape of `operand` once it is broadcast to the batches of the product.
  static Shape batched(MatmulOp op, Value operand) {
    Shape shape = shapeOf(op.getResult()).drop_back(2);
    llvm::append_range(shape, shapeOf(operand).take_back(2));
    return shape;
  }

  /// Joins the batches, unless only that would take a copy, and each has enough rows by itself.
  ProductSizes sizesFor(MatmulOp op) const {
    auto fits = [&](ProductSizes sizes) {
      return operands.inPlace(op.getLeft(), batched(op, op.getLeft()),
                              {sizes.batches, sizes.rows, sizes.depth});
    };
    ProductSizes apart = sizesOf(op, false), joined = sizesOf(op, true);
    bool avoidsCopy = apart.rows >= kLibraryTile && apart.batches <= rt::kMaxBlasBatches &&
                      fits(apart) && !fits(joined);
    return !isOneMatrix(op.getRight()) || avoidsCopy ? apart : joined;
  }

  MatrixOperand operandFor(MatmulOp op, Value operand, MatrixShape shape) {
    auto [batches, rows, columns] = shape;
    // Where the batches were joined, the one matrix on the right is not repeated for them.
    Shape whole = batches * rows * columns == sizeOf(operand) ? Shape(shapeOf(operand))
                                                              : batched(op, operand);
    if (std::optional<MatrixOperand> found = operands.inPlace(operand, whole, shape))
      return *found;
    Formula formula(builder, op);
    if (!isOneMatrix(operand) && ArrayRef(whole) != shapeOf(operand))
      return {copy(formula, operand, whole), {0, rows * columns, columns, 1}};
    // The library transposes for nothing, so a matrix and its transpose share one copy.
    Value turned = shapeOf(operand).end()[-2] == rows ? beforeTranspose(operand) : nullptr;
    Value source = turned ? turned : operand;
    Value &stored = copies[source];
    if (!stored)
      stored = copy(formula, source, shapeOf(source));
    const int64_t batchStride = isOneMatrix(operand) ? 0 : rows * columns;
    return {stored, {0, batchStride, turned ? 1 : columns, turned ? rows : 1}};
  }

  Value plain(Formula &formula, Value value) const {
    return !value || operands.isPlain(value) ? value : copy(formula, value, shapeOf(value));
  }

  void deliver(Formula &formula, Value gemm, Value old) {
    Value result = operands.isPlain(old) ? gemm : copy(formula, gemm, shapeOf(gemm));
    operands.replace(old, result);
  }

  mlir::OpBuilder builder;
  MatrixOperands operands;
  llvm::DenseMap<Value, Value> copies;
};

class LowerMatmul : public mlir::PassWrapper<LowerMatmul, mlir::OperationPass<mlir::func::FuncOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerMatmul)

  explicit LowerMatmul(const rt::Target &target) : cost(target) {}

  llvm::StringRef getArgument() const override { return "fuse-lower-matmul"; }
  llvm::StringRef getDescription() const override {
    return "Turn each matrix product into a sum, or into a library's gemm";
  }

  void runOnOperation() override {
    mlir::func::FuncOp function = getOperation();
    auto products = llvm::to_vector(function.getOps<MatmulOp>());
    auto given = llvm::to_vector(function.getOps<GemmOp>());
    if (products.empty() && given.empty())
      return;
    if (failed(checkIsBound(function)) || !llvm::all_of(products, checkDecomposed))
      return signalPassFailure();

    const bool hasLibrary = settings().blas && cost.target.hasBlas();
    if (hasLibrary)
      padProducts(function, cost);
    Lowering lowering(function);
    for (GemmOp op : given)
      lowering.secure(op);
    for (MatmulOp op : llvm::to_vector(function.getOps<MatmulOp>())) {
      if (hasLibrary && gainsFromLibrary(op, cost))
        lowering.toGemm(op);
      else
        lowering.toSum(op);
    }
    eraseDeadOps(function);
  }

private:
  static bool checkDecomposed(MatmulOp op) {
    ArrayRef<int64_t> left = shapeOf(op.getLeft());
    if (left.size() > 1 && shapeOf(op.getRight()).size() > 1 && left.back() > 1 && sizeOf(op) > 0)
      return true;
    op.emitOpError("is not in its one form; run fuse-decompose first");
    return false;
  }

  CostModel cost;
};

} // namespace

std::unique_ptr<mlir::Pass> createLowerMatmulPass(const rt::Target &target) {
  return std::make_unique<LowerMatmul>(target);
}

} // namespace fusec::compiler
