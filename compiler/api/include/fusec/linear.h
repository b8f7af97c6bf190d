// Matrix products, and norms. Operands promote to one dtype, in which integers wrap; 16-bit floats
// accumulate in float32. Negative axes count from the end.
#pragma once

#include "fusec/array.h"

#include <optional>
#include <string_view>
#include <vector>

namespace fusec {

enum class Precision : uint8_t {
  Full,
  /// A large product may round float32 operands to 19 bits, and so use a GPU's tensor cores.
  Reduced,
};

/// Python's `a @ b`: multiplies the matrices in the last two axes, and broadcasts the others. A
/// vector is a row on the left and a column on the right, and the result lacks that axis.
Array matmul(const Operand &a, const Operand &b, Precision precision = Precision::Full);

// In these three, the axes before those of the matrices and the vectors broadcast. A vector on the
// left is conjugated.

Array matvec(const Operand &matrices, const Operand &vectors);
Array vecmat(const Operand &vectors, const Operand &matrices);
/// `axis` is counted in each operand.
Array vecdot(const Operand &a, const Operand &b, int axis = -1);
/// The vecdot of all the elements, in row-major order.
Array vdot(const Operand &a, const Operand &b);

/// Sums the products over pairs of axes. The result has the other axes of `a`, then those of `b`.
Array tensordot(const Operand &a, const Operand &b, const std::vector<int> &axes_of_a,
                const std::vector<int> &axes_of_b, Precision precision = Precision::Full);
/// Pairs the last `count` axes of `a` with the first of `b`.
Array tensordot(const Operand &a, const Operand &b, int count = 2,
                Precision precision = Precision::Full);
/// Pairs the last axis of `a` with the last but one of `b`, or its only one. With no axes, scales.
Array dot(const Operand &a, const Operand &b, Precision precision = Precision::Full);
/// Pairs the last axes. With no axes, scales.
Array inner(const Operand &a, const Operand &b, Precision precision = Precision::Full);

/// Einstein's notation, as in NumPy: `einsum("...ij,...jk->...ik", {a, b})`. Operands are
/// contracted in pairs, each time the pair that leaves the fewest elements.
Array einsum(std::string_view subscripts, const std::vector<Array> &operands,
             Precision precision = Precision::Full, Location here = Location::current());

/// The product of a chain of matrices, in the order that takes the least arithmetic. The first and
/// the last may be vectors.
Array multi_dot(const std::vector<Array> &matrices, Precision precision = Precision::Full,
                Location here = Location::current());
/// Of the square matrices in the last two axes. The exponent is not negative.
Array matrix_power(const Operand &x, int64_t exponent, Precision precision = Precision::Full);

/// The Kronecker product: a block for each element of `a`, which is that element times `b`.
Array kron(const Operand &a, const Operand &b);
/// Of the vectors of length 3 along `axis`, which is counted in each operand and in the result.
Array cross(const Operand &a, const Operand &b, int axis = -1);

/// A copy of the elements (i, i + offset) of two axes, as a last axis in their place.
Array diagonal(const Operand &x, int64_t offset = 0, int axis1 = 0, int axis2 = 1);
/// The sum of that diagonal.
Array trace(const Operand &x, int64_t offset = 0, int axis1 = 0, int axis2 = 1);

/// `sum(abs(x) ** order) ** (1 / order)`, or its limit for an infinite order. Order 0 counts the
/// elements that are not zero. The norms of integers are float64.
Array vector_norm(const Operand &x, const Axes &axes = {}, KeepDims keep = {}, double order = 2);
/// Of the last two axes: Frobenius's by default, else the largest sum of magnitudes in a column for
/// order 1, and in a row for infinity. Their negatives give the smallest.
Array matrix_norm(const Operand &x, KeepDims keep = {}, std::optional<double> order = {});

} // namespace fusec
