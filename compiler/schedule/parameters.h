// Gives a kernel its parameters, and its launch their values.
#pragma once

#include "compiler/schedule/form.h"

namespace fusec::compiler {

class Parameters {
public:
  explicit Parameters(KernelCall &call) : call(call) {}

  /// Gives its position.
  int parameter(ParameterType type, rt::KernelArgument argument);
  /// A number for which there is no more room is compiled in.
  Number passed(int64_t value, bool wide);
  /// As wide as the form's indices.
  Number passed(int64_t value) { return passed(value, call.form.wide); }
  Number passedUnlessZero(int64_t value) { return value == 0 ? Number{} : passed(value); }
  Divisor divisor(int64_t value);
  /// The bits of a Constant, or of the Scalar that is this argument of the program.
  Number constant(DType dtype, uint64_t bits, bool compiledIn);
  Number scalar(DType dtype, int argument);

private:
  KernelCall &call;
  int numberBytes = 0;
};

/// Whether an op is far cheaper if its last operand is known, as an integer division or a shift is.
bool gainsByKnownOperand(const Operation &op, DType operand);

} // namespace fusec::compiler
