// The two forms in which real values stand for a complex one:
//
//   interleaved  one array with a last axis of 2, as it lies in memory
//   parts        an array of real parts, and one of imaginary parts
//
// Going from one to the other is only an index map, so it costs a kernel nothing.
#pragma once

#include "compiler/simplify/complex_functions.h"

namespace fusec::compiler {

inline bool isComplex(mlir::Value value) { return is_complex(fuse::dtypeOf(value)); }

/// `shape`, and then one more axis.
inline Shape withAxis(Shape shape, int64_t extent) {
  shape.push_back(extent);
  return shape;
}

/// The forms of a complex value that have been built. The parts broadcast to its shape.
struct Forms {
  mlir::Value interleaved, re, im;
  /// Whether the parts, if there are any, were taken from the interleaved form.
  bool bornInterleaved = false;
};
using FormsMap = llvm::DenseMap<mlir::Value, Forms>;

/// Gives the forms of the values that an op reads, and builds a missing one just before the op.
class FormReader {
public:
  FormReader(mlir::OpBuilder &builder, mlir::Operation *op, FormsMap &forms)
      : formula(builder, op), forms(forms) {}

  /// A real value is its own only part, here and in wholeParts.
  Complex parts(mlir::Value value);
  /// As tensors of the value's own shape.
  llvm::SmallVector<mlir::Value, 2> wholeParts(mlir::Value value);
  mlir::Value interleaved(mlir::Value value);

  /// `whole[..., part]`
  mlir::Value partOf(mlir::Value whole, int64_t part);
  /// The interleaved form of parts that broadcast to `shape`.
  mlir::Value interleave(Complex z, llvm::ArrayRef<int64_t> shape);
  /// `real[..., None]`, which goes with an interleaved array. Null gives null.
  mlir::Value forBothParts(mlir::Value real);

protected:
  Formula formula;
  FormsMap &forms;
};

} // namespace fusec::compiler
