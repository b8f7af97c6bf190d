// The arithmetic of single elements, which the reference interpreter runs and constants fold by.
// Nothing here needs MLIR.
#pragma once

#include "dialects/fuse/kinds.h"
#include "fusec/scalar.h"

#include <cstdint>

namespace fusec::fuse {

/// A real element as it lies in memory, zero-extended.
using Bits = uint64_t;

/// Converts as fuse.cast does, which is as Scalar::astype says.
inline Bits castElement(Bits element, DType from, DType to) {
  return Scalar::from_bits(from, element).astype(to).bits();
}
inline Bits fromDouble(double value, DType dtype) { return Scalar(value).astype(dtype).bits(); }
inline Bits fromInteger(int64_t value, DType dtype) { return Scalar(value).astype(dtype).bits(); }
inline double toDouble(Bits element, DType dtype) {
  return Scalar::from_bits(dtype, element).as<double>();
}

/// Computes one element. `dtype` is that of the operands; those beyond the arity are ignored.
using Evaluator = Bits (*)(DType dtype, Bits a, Bits b, Bits c);
/// The reference column of the pointwise table, for a primitive kind that takes `dtype`.
Evaluator evaluatorOf(MapKind kind, DType dtype);

} // namespace fusec::fuse
