// Leaves one form of sort, ascending along an axis of several elements, and no search:
//
//   sort(x, descending)  ->  mirror(sort(mirror(x))), which keeps ties in order and NaN last
//   a sort of 1 element  ->  that element, or position 0
//   searchsorted(s, v)   ->  a binary search of gathers, with the same steps for every value
#include "compiler/simplify/decompose.h"

namespace fusec::compiler {
namespace {

using namespace mlir;
using namespace fuse;

/// Reverses the order of all but NaN, and is its own inverse.
Operand mirror(Formula &formula, Operand x) {
  return is_float(dtypeOf(x.value)) ? -x : formula.bitwise_invert(x);
}

/// Whether `element` sorts before `value`, or ties with it if that counts.
Operand precedes(Formula &formula, Operand element, Operand value, bool orTies) {
  Operand ordered = orTies ? element <= value : element < value;
  if (!is_float(dtypeOf(value.value)))
    return ordered;
  Operand beforeNan = formula.isnan(value);
  if (!orTies)
    beforeNan = formula.bitwise_and(beforeNan, element == element);
  return formula.bitwise_or(ordered, beforeNan);
}

} // namespace

Operand decompose(Formula &formula, SortOp op) {
  Operand x = formula.of(op.getInput());
  int64_t axis = axisOf(op.getAxis(), op);
  bool descending = op.getDescending(), positions = op.getPositions();
  if (shapeOf(x.value)[axis] == 1)
    return positions ? 0 : x;
  Operand keys = descending ? mirror(formula, x) : x;
  Operand sorted = formula.create<SortOp>(keys.value, axis, false, positions);
  return descending && !positions ? mirror(formula, sorted) : sorted;
}

Operand decompose(Formula &formula, SearchOp op) {
  int64_t length = sizeOf(op.getSorted()), searches = sizeOf(op);
  if (length == 0)
    return 0;
  DType counter = llvm::isInt<32>(length) ? DType::Int32 : DType::Int64;
  Operand values = formula.reshape(formula.of(op.getValues()), searches);
  // The answer is one of the `open` numbers from `count` on.
  Operand count = formula.constant(counter, 0);
  for (int64_t open = length + 1; open > 1; open -= open / 2) {
    Operand probe = count + formula.constant(counter, open / 2 - 1);
    Operand element =
        formula.create<GatherOp>(op.getSorted(), formula.conform(probe, counter, searches), 0);
    count = formula.where(precedes(formula, element, values, op.getRight()), probe + 1, count);
  }
  return formula.reshape(count, shapeOf(op));
}

} // namespace fusec::compiler
