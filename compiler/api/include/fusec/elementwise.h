// Elementwise functions and operators. Operands broadcast, and promote as in NumPy 2.
#pragma once

#include "fusec/array.h"

#include <optional>

// X(operator, the function that it stands for)
#define FUSEC_COMPARISON_OPERATORS(X)                                                              \
  X(==, equal) X(!=, not_equal) X(<, less) X(<=, less_equal) X(>, greater) X(>=, greater_equal)
#define FUSEC_ARITHMETIC_OPERATORS(X)                                                              \
  X(+, +=, add)                                                                                    \
  X(-, -=, subtract)                                                                               \
  X(*, *=, multiply)                                                                               \
  X(/, /=, divide)                                                                                 \
  X(%, %=, remainder)                                                                              \
  X(&, &=, bitwise_and)                                                                            \
  X(|, |=, bitwise_or)                                                                             \
  X(^, ^=, bitwise_xor)                                                                            \
  X(<<, <<=, bitwise_left_shift)                                                                   \
  X(>>, >>=, bitwise_right_shift)

namespace fusec {

// One function for each row of the pointwise table, such as `exp(a)` and `where(a, b, c)`.
#define FUSEC_OPERANDS_1 const Operand &a
#define FUSEC_OPERANDS_2 FUSEC_OPERANDS_1, const Operand &b
#define FUSEC_OPERANDS_3 FUSEC_OPERANDS_2, const Operand &c
#define FUSEC_POINTWISE(Enumerator, name, arity, rule) Array name(FUSEC_OPERANDS_##arity);
#include "fusec/pointwise.def"

/// With one bound: `clip(x, low)` and `clip(x, std::nullopt, high)`.
Array clip(const Operand &x, const Operand &low);
Array clip(const Operand &x, std::nullopt_t low, const Operand &high);

/// A new array. Integers wrap; a float becomes an integer by truncation, saturating, with NaN as 0.
/// A complex number becomes no real dtype but bool.
Array astype(const Operand &x, DType dtype);
/// The dtype that arrays of these two promote to.
DType result_type(DType a, DType b);

/// Writes the result of a function to `to`, as NumPy's `out=` does: unlike `assign`, it refuses to
/// cast to a lower kind, such as from float to integer.
void store(const Array &to, const Operand &result);

// `/` is true division and `%` takes the divisor's sign, as in Python. `a += b` writes to the
// elements of `a`.
#define FUSEC_ROW(symbol, function)                                                                \
  inline Array operator symbol(const Operand &a, const Operand &b) { return function(a, b); }
FUSEC_COMPARISON_OPERATORS(FUSEC_ROW)
#undef FUSEC_ROW

#define FUSEC_ROW(symbol, compound, function)                                                      \
  inline Array operator symbol(const Operand &a, const Operand &b) { return function(a, b); }      \
  Array operator compound(const Array &a, const Operand &b);
FUSEC_ARITHMETIC_OPERATORS(FUSEC_ROW)
#undef FUSEC_ROW

inline Array operator+(const Operand &a) { return positive(a); }
inline Array operator-(const Operand &a) { return negative(a); }
inline Array operator~(const Operand &a) { return bitwise_invert(a); }

} // namespace fusec
