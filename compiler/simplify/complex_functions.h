// The pointwise functions of complex numbers, as formulas on their parts.
#pragma once

#include "compiler/simplify/formula.h"

namespace fusec::compiler {

/// Two arrays of one dtype that broadcast together. A real value has no `im`.
struct Complex {
  Operand re, im;
};

Complex operator*(Complex a, Complex b);
inline Complex timesI(Complex z) { return {-z.im, z.re}; }

/// The definition of a function that complex.def lists.
Complex expandComplex(fuse::MapKind kind, Complex a, Complex b, Complex c);

} // namespace fusec::compiler
