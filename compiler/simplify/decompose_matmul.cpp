// Leaves only products of matrices that have something to sum:
//
//   v @ b  ->  reshape(v[None, :] @ b), and likewise for a vector on the right
//   a @ b  ->  a * b, where the depth is 1
//   a @ b  ->  0, where it is 0
#include "compiler/simplify/decompose.h"

namespace fusec::compiler {

Operand decompose(Formula &formula, fuse::MatmulOp op) {
  Operand left = formula.of(op.getLeft()), right = formula.of(op.getRight());
  int64_t depth = fuse::shapeOf(left.value).back();
  if (depth == 0)
    return 0.0;
  if (fuse::shapeOf(left.value).size() == 1)
    left = formula.reshape(left, {1, depth});
  if (fuse::shapeOf(right.value).size() == 1)
    right = formula.reshape(right, {depth, 1});
  // A sum of one product still starts from +0.
  Operand product = depth == 1
                        ? left * right + 0
                        : formula.create<fuse::MatmulOp>(left.value, right.value, op.getReduced());
  return formula.reshape(product, fuse::shapeOf(op.getResult()));
}

} // namespace fusec::compiler
