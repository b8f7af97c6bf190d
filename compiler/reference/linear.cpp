// Matrix products. Sums are kept wider than any dtype, and are rounded once.
#include "compiler/reference/definitions.h"

#include "dialects/fuse/linear_shapes.h"

namespace fusec::compiler {
namespace {

using namespace fuse;

/// Integers wrap, so the low bits of their sums are right whatever their signs.
template <class Wide>
std::vector<Wide> widen(const Elements &elements, DType dtype) {
  std::vector<Wide> wide;
  for (Bits element : elements)
    wide.push_back(std::is_integral_v<Wide> ? Wide(element) : Wide(toDouble(element, dtype)));
  return wide;
}

template <class Wide>
Elements narrow(const std::vector<Wide> &wide, DType dtype) {
  Elements elements;
  for (Wide value : wide)
    elements.push_back(std::is_integral_v<Wide> ? fromInteger(static_cast<int64_t>(value), dtype)
                                                : fromDouble(static_cast<double>(value), dtype));
  return elements;
}

/// The views of two operands, each with the same axes before those of its matrices.
struct Factors {
  Layout left, right;
  DType dtype;

  template <class Wide>
  [[nodiscard]] std::vector<Wide> multiply(Operands operands) const {
    std::vector<Wide> a = widen<Wide>(operands[0], dtype), b = widen<Wide>(operands[1], dtype);
    size_t last = left.shape.size() - 1;
    Shape shape = left.shape;
    shape[last] = right.shape[last];
    // For each sum, where its row and its column start.
    std::vector<int64_t> rows;
    left.slice(last, {0, 1, 1}).broadcast(shape).forEach([&](int64_t at) { rows.push_back(at); });
    std::vector<Wide> sums;
    right.slice(last - 1, {0, 1, 1}).broadcast(shape).forEach([&](int64_t column) {
      int64_t row = rows[sums.size()];
      Wide sum = 0;
      for (int64_t step = 0; step < left.shape[last]; ++step)
        sum += a[row + step * left.strides[last]] * b[column + step * right.strides[last - 1]];
      sums.push_back(sum);
    });
    return sums;
  }
};

Layout viewOf(llvm::ArrayRef<int64_t> view, Shape shape) {
  return {std::move(shape), view.drop_front().vec(), view.front()};
}

} // namespace

Semantics define(MatmulOp op) {
  if (shapeOf(op.getLeft()).size() < 2 || shapeOf(op.getRight()).size() < 2 ||
      sizeOf(op.getLeft()) == 0)
    return nullptr;
  auto batched = [&](mlir::Value operand) {
    Shape shape = shapeOf(op.getResult()).drop_back(2);
    llvm::append_range(shape, shapeOf(operand).take_back(2));
    return layoutOf(operand).broadcast(shape);
  };
  Factors factors{batched(op.getLeft()), batched(op.getRight()), dtypeOf(op.getResult())};
  return [factors](Operands operands) {
    return is_float(factors.dtype) ? narrow(factors.multiply<long double>(operands), factors.dtype)
                                   : narrow(factors.multiply<uint64_t>(operands), factors.dtype);
  };
}

Semantics define(GemmOp op) {
  auto [batches, rows, columns, depth] = sizesOf(op.getSizes());
  Factors factors{viewOf(op.getLeftView(), {batches, rows, depth}),
                  viewOf(op.getRightView(), {batches, depth, columns}), dtypeOf(op.getResult())};
  return
      [factors, biased = static_cast<bool>(op.getBias()), relu = op.getRelu()](Operands operands) {
        std::vector<long double> sums = factors.multiply<long double>(operands);
        for (auto [position, sum] : llvm::enumerate(sums)) {
          if (biased)
            sum += toDouble(operands[2][position % operands[2].size()], factors.dtype);
          if (relu && sum <= 0)
            sum = 0;
        }
        return narrow(sums, factors.dtype);
      };
}

} // namespace fusec::compiler
