// From one form of a complex value to the other:
//
//   parts(z)        ->  z[..., 0], z[..., 1]
//   interleaved(z)  ->  concat(re[..., None], im[..., None])
#include "compiler/simplify/complex_forms.h"

namespace fusec::compiler {

using namespace mlir;
using namespace fuse;

Complex FormReader::parts(Value value) {
  if (!isComplex(value))
    return {formula.of(value), {}};
  Forms &known = forms[value];
  if (!known.re) {
    known.re = partOf(known.interleaved, 0);
    known.im = partOf(known.interleaved, 1);
  }
  return {formula.of(known.re), formula.of(known.im)};
}

SmallVector<Value, 2> FormReader::wholeParts(Value value) {
  SmallVector<Value, 2> all;
  auto [re, im] = parts(value);
  for (Operand part : {re, im})
    if (part.value)
      all.push_back(formula.conform(part, real_dtype(dtypeOf(value)), shapeOf(value)));
  return all;
}

Value FormReader::interleaved(Value value) {
  Forms &known = forms[value];
  if (!known.interleaved)
    known.interleaved = interleave(parts(value), shapeOf(value));
  return known.interleaved;
}

Value FormReader::partOf(Value whole, int64_t part) {
  SmallVector<Range> ranges;
  for (int64_t extent : shapeOf(whole))
    ranges.push_back({0, 1, extent});
  ranges.back() = {part, 1, 1};
  Operand slice = formula.create<SliceOp>(whole, ArrayRef<Range>(ranges));
  return formula.reshape(slice, shapeOf(whole).drop_back()).value;
}

Value FormReader::interleave(Complex z, ArrayRef<int64_t> shape) {
  DType dtype = dtypeOf(z.re.value);
  // The broadcast comes last, where later passes can see it.
  Shape own = *broadcastShapes(shapeOf(z.re.value), shapeOf(z.im.value));
  std::array columns{forBothParts(formula.conform(z.re, dtype, own)),
                     forBothParts(formula.conform(z.im, dtype, own))};
  return formula.conform(formula.create<ConcatOp>(ValueRange(columns), std::ssize(own)), dtype,
                         withAxis(shape, 2));
}

Value FormReader::forBothParts(Value real) {
  return real ? formula.reshape(formula.of(real), withAxis(shapeOf(real), 1)).value : Value();
}

} // namespace fusec::compiler
