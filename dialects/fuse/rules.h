// What the rules of the ops are written with.
#pragma once

#include "dialects/fuse/ops.h"

namespace fusec::fuse {

inline Checked<ArraySpec> array(DType dtype, const Checked<Shape> &shape) {
  if (!shape)
    return shape.fault();
  return ArraySpec{dtype, *shape};
}

/// The type of `input`, if the op's other check passed.
template <class T>
Checked<ArraySpec> sameAs(mlir::Value input, const Checked<T> &check) {
  if (!check)
    return check.fault();
  return ArraySpec{dtypeOf(input), shapeOf(input)};
}

inline std::string textOf(mlir::Type type) { return llvm::formatv("{0}", type); }
inline std::string elementText(mlir::Value value, DType dtype) {
  return textOf(elementType(value.getContext(), dtype));
}

inline Checked<DType> commonDType(mlir::ValueRange values) {
  DType first = dtypeOf(values.front());
  for (mlir::Value value : values)
    if (dtypeOf(value) != first)
      return Fault{
          llvm::formatv("takes operands of one element type, not {0} and {1}. Use fuse.cast.",
                        elementText(value, first), elementText(value, dtypeOf(value)))};
  return first;
}

inline Checked<DType> namedDType(mlir::Type element) {
  if (std::optional<DType> dtype = dtypeOfElement(element))
    return *dtype;
  return Fault{textOf(element) + " is not an element type. Use i1, i8 to i64, ui8 to ui64, f16, "
                                 "bf16, f32, f64, complex<f32> or complex<f64>."};
}

/// The extents that a shaping op lists, with those of other values filled in.
template <class Adaptor>
Checked<Shape> listedShape(Adaptor op) {
  Shape shape = op.getExtents();
  llvm::ArrayRef<int64_t> axes = op.getSourceAxes().value_or(llvm::ArrayRef<int64_t>());
  if (axes.size() != op.getSources().size() || llvm::count(shape, kUnknown) != std::ssize(axes))
    return Fault{"needs a source and an axis for each extent that is not a number."};
  size_t next = 0;
  for (int64_t &extent : shape) {
    if (extent != kUnknown)
      continue;
    llvm::ArrayRef<int64_t> source = shapeOf(op.getSources()[next]);
    Checked<int64_t> axis = normalizeAxis(axes[next++], source.size());
    if (!axis)
      return axis.fault();
    extent = source[*axis];
  }
  return shape;
}

} // namespace fusec::fuse
