// Makes random numbers from the words of fuse.philox, taken in row-major order: one for each
// element of up to 32 bits, and two, the low one first, for each of 64.
//
//   bits     ->  the low bits of the word
//   uniform  ->  as many of its high bits as the significand holds, over that power of two
//   normal   ->  Box and Muller's two values, for each two words
#include "compiler/simplify/decompose.h"

#include <cmath>
#include <numbers>

namespace fusec::compiler {
namespace {

using namespace mlir;
using namespace fuse;

constexpr int64_t kWordsInBlock = 4;

int widthOf(Operand x) { return 8 * itemsize(dtypeOf(x.value)); }

/// The first elements of `x`, in this shape.
Operand leading(Formula &formula, Operand x, ArrayRef<int64_t> shape) {
  Operand flat = formula.reshape(x, sizeOf(x.value));
  if (int64_t count = elementCount(shape); count < sizeOf(x.value))
    flat = formula.create<SliceOp>(flat.value, ArrayRef(Range{0, 1, count}));
  return formula.reshape(flat, shape);
}

/// The elements at even and at odd positions, each as a column.
std::pair<Operand, Operand> unzip(Formula &formula, Operand x) {
  int64_t pairs = sizeOf(x.value) / 2;
  Value rows = formula.reshape(x, {pairs, 2}).value;
  auto column = [&](int64_t which) {
    return formula.create<SliceOp>(rows, ArrayRef<Range>{{0, 1, pairs}, {which, 1, 1}});
  };
  return {column(0), column(1)};
}

/// A ui32 or a ui64 for each element of the op, and for any more that its last block holds.
Operand wordsFor(Formula &formula, RandomOp op) {
  bool wide = itemsize(dtypeOf(op.getResult())) > 4;
  int64_t blocks = llvm::divideCeilSigned(sizeOf(op), wide ? kWordsInBlock / 2 : kWordsInBlock);
  Operand words = formula.create<PhiloxOp>(op.getSeed(), op.getDraw(), blocks);
  if (!wide)
    return words;
  auto [low, high] = unzip(formula, words);
  return formula.bitwise_or(formula.cast(low, DType::UInt64),
                            formula.bitwise_left_shift(formula.cast(high, DType::UInt64), 32));
}

/// Every step is exact, so no rounding reaches 1, and all devices agree.
Operand uniform(Formula &formula, Operand words, DType dtype) {
  auto type = cast<FloatType>(elementType(words.value.getContext(), dtype));
  auto digits = static_cast<int>(type.getFPMantissaWidth());
  Operand whole = formula.bitwise_right_shift(words, widthOf(words) - digits);
  return formula.cast(whole, computeType(dtype)) * std::ldexp(1.0, -digits);
}

Operand normal(Formula &formula, Operand words, DType dtype) {
  auto [first, second] = unzip(formula, words);
  double unit = std::ldexp(1.0, -widthOf(words));
  // The share lies in (0, 1], so its logarithm is finite.
  Operand share = formula.fma(formula.cast(first, computeType(dtype)), unit, unit / 2);
  Operand radius = formula.sqrt(-2 * formula.log(share));
  Operand angle = formula.fma(formula.cast(second, computeType(dtype)), 2 * std::numbers::pi * unit,
                              -std::numbers::pi);
  std::array pair{(radius * formula.cos(angle)).value, (radius * formula.sin(angle)).value};
  return formula.create<ConcatOp>(ValueRange(pair), 1);
}

} // namespace

Operand decompose(Formula &formula, RandomOp op) {
  DType dtype = dtypeOf(op.getResult());
  Operand words = wordsFor(formula, op);
  if (op.getKind() == RandomKind::Normal)
    return leading(formula, normal(formula, words, dtype), shapeOf(op));
  words = leading(formula, words, shapeOf(op));
  return op.getKind() == RandomKind::Uniform ? uniform(formula, words, dtype) : words;
}

} // namespace fusec::compiler
