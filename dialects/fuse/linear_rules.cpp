// The rules of the ops in linear.td.
#include "dialects/fuse/linear_shapes.h"
#include "dialects/fuse/rules.h"

#include "llvm/Support/CheckedArithmetic.h"

namespace fusec::fuse {

using namespace mlir;

namespace {

/// A view, and the list of sizes, have this many numbers.
constexpr size_t kGemmNumbers = 4;

/// Whether matrices of this shape, seen through `view`, lie within `operand`.
bool liesWithin(Value operand, ArrayRef<int64_t> view, ArrayRef<int64_t> shape) {
  if (view.size() != kGemmNumbers || *llvm::min_element(view) < 0)
    return false;
  std::optional<int64_t> last = view.front();
  for (auto [extent, step] : llvm::zip_equal(shape, view.drop_front()))
    last = last ? llvm::checkedMulAdd(extent - 1, step, *last) : last;
  return last && *last < sizeOf(operand);
}

} // namespace

Checked<ArraySpec> MatmulOp::infer(Adaptor op) {
  Checked<DType> dtype = commonDType(op.getOperands());
  if (!dtype)
    return dtype.fault();
  return array(*dtype, matmulShape(shapeOf(op.getLeft()), shapeOf(op.getRight())));
}

Checked<ArraySpec> GemmOp::infer(Adaptor op) {
  Checked<DType> dtype = commonDType(op.getOperands());
  if (!dtype)
    return dtype.fault();
  if (!is_float(*dtype))
    return Fault{"takes floats, not " + elementText(op.getLeft(), *dtype) + ". Use fuse.matmul."};
  ArrayRef<int64_t> sizes = op.getSizes();
  if (sizes.size() != kGemmNumbers || *llvm::min_element(sizes) < 1)
    return Fault{"takes four positive sizes, not " + shapeText(sizes) + "."};
  auto [batches, rows, columns, depth] = sizesOf(sizes);
  if (!liesWithin(op.getLeft(), op.getLeftView(), {batches, rows, depth}) ||
      !liesWithin(op.getRight(), op.getRightView(), {batches, depth, columns}))
    return Fault{"takes views of four numbers, none negative, that stay within their operands."};
  if (op.getBias() && sizeOf(op.getBias()) != columns)
    return Fault{llvm::formatv("a bias of shape {0} does not match {1} columns.",
                               shapeText(shapeOf(op.getBias())), columns)};
  Checked<Shape> products = checkShape(sizes.drop_back());
  return array(*dtype, products ? reshapeTo(*products, op.getExtents()) : products);
}

} // namespace fusec::fuse
