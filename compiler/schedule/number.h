// The numbers of a kernel whose sizes have been taken out.
#pragma once

#include <cstdint>

namespace fusec::compiler {

/// A parameter of the kernel, or else a value that is compiled in.
struct Number {
  int parameter = -1;
  int64_t value = 0;

  bool is(int64_t constant) const { return parameter < 0 && value == constant; }
};

/// n / divisor  =  high half of (2n * multiplier)  >>  shift,  for any n that is not negative.
struct Divisor {
  Number divisor, multiplier, shift;
};

} // namespace fusec::compiler
