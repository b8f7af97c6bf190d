// Integer expressions over the variables of an iteration space.
//
// An Index is a constant plus multiples of digits, and a digit is (source / stride) % extent. Seen
// so, a reshape only regroups digits: splitting an axis splits a digit, and neighbouring digits
// whose coefficients line up merge again. Equal index maps therefore come out equal, however they
// were reached, and the axes that a kernel needs are just the digits that are left.
//
// MLIR's AffineExpr stores an Index in the IR, but cannot stand in for it: these rules need the
// extent of every variable.
#pragma once

#include "mlir/IR/AffineExpr.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <compare>
#include <memory>
#include <optional>

namespace fusec::compiler {

class Index;

/// (source / stride) % extent, where the source is a variable, or an Index that is never negative.
/// The digits of a variable always divide its extent evenly.
struct Digit {
  int variable = -1;
  std::shared_ptr<const Index> source;
  int64_t stride = 1;
  int64_t extent = 1;

  bool isOfVariable() const { return !source; }
};

struct Term {
  Digit digit;
  int64_t coefficient = 1;
};

class Index {
public:
  Index(int64_t constant = 0) : offset(constant) {} // NOLINT(google-explicit-constructor)
  explicit Index(Digit digit);
  /// A whole variable, which runs from 0 up to `extent`.
  static Index variable(int id, int64_t extent) { return Index(Digit{id, nullptr, 1, extent}); }

  int64_t constant() const { return offset; }
  llvm::ArrayRef<Term> terms() const { return sum; }

  int64_t min() const;
  int64_t max() const;
  bool isWithin(int64_t extent) const { return min() >= 0 && max() < extent; }
  bool dependsOn(int variable) const;
  /// How deeply divisions nest; 0 if there are only digits of variables.
  int depth() const;
  /// Visits the digits of variables, those inside other digits too.
  void forEachVariableDigit(llvm::function_ref<void(const Digit &)> visit) const;

  /// Replaces variable k by `values[k]`.
  Index substitute(llvm::ArrayRef<Index> values) const;

  mlir::AffineExpr toAffine(mlir::MLIRContext *context) const;
  /// Nothing if `expression` has a symbol, or divides by other than a positive constant.
  static std::optional<Index> fromAffine(mlir::AffineExpr expression,
                                         llvm::ArrayRef<int64_t> extents);

  friend Index operator+(const Index &a, const Index &b);
  friend Index operator*(const Index &a, int64_t factor);
  friend Index operator-(const Index &a, const Index &b) { return a + b * -1; }
  friend std::strong_ordering operator<=>(const Index &a, const Index &b);
  friend bool operator==(const Index &a, const Index &b) { return (a <=> b) == 0; }

private:
  void normalize();

  int64_t offset = 0;
  /// Sorted by source and then by stride, with no two that could merge.
  llvm::SmallVector<Term, 2> sum;
};

/// The position of an element: an Index for each axis.
using Indices = llvm::SmallVector<Index, 2>;

struct QuotientAndRemainder {
  Index quotient, remainder;
};

/// Floor division, if regrouping the digits of `x` is enough for it.
std::optional<QuotientAndRemainder> divideExactly(const Index &x, int64_t divisor);
/// Floor division.
QuotientAndRemainder divide(const Index &x, int64_t divisor);
/// x mod `modulus`, never negative, in a form in which successive rotations add up.
Index wrap(const Index &x, int64_t modulus);

/// The row-major position of an element.
Index flatten(llvm::ArrayRef<Index> at, llvm::ArrayRef<int64_t> shape);
/// The inverse. A position outside the array is outside it on the first axis longer than 1.
Indices unflatten(const Index &flat, llvm::ArrayRef<int64_t> shape);

/// The condition 0 <= value < limit.
struct Bound {
  Index value;
  int64_t limit = 0;

  bool alwaysHolds() const { return value.isWithin(limit); }
  bool neverHolds() const { return value.max() < 0 || value.min() >= limit; }
  auto operator<=>(const Bound &) const = default;
};
using Bounds = llvm::SmallVector<Bound, 0>;

/// If `x` takes each value below `count` and is made of distinct digits of variables, those digits
/// from the least significant up, each with the coefficient that it has in `x`.
std::optional<llvm::SmallVector<Term>> asMixedRadix(const Index &x, int64_t count);

} // namespace fusec::compiler
