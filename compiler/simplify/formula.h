// Builds primitive ops from C++ expressions, such as the definitions in pointwise.def:
//
//   Operand y = 1 / (1 + formula.exp(-formula.of(x)));
#pragma once

#include "dialects/fuse/ops.h"

#include "mlir/IR/Builders.h"

namespace fusec::compiler {

class Formula;

/// An array, or a number that will take the dtype of the arrays that it meets.
struct Operand {
  Operand() = default;
  Operand(double number) : number(number) {}
  Operand(Formula &formula, mlir::Value value) : formula(&formula), value(value) {}

  Formula *formula = nullptr;
  mlir::Value value;
  double number = 0;
};

/// All that it builds has static shapes, and comes before the op that it was made for.
class Formula {
public:
  Formula(mlir::OpBuilder &builder, mlir::Operation *op) : builder(op->getLoc(), builder) {
    this->builder.setInsertionPoint(op);
  }

  template <class Op, class... Arguments>
  Operand create(Arguments &&...arguments) {
    return of(Op::create(builder, std::forward<Arguments>(arguments)...));
  }

  Operand of(mlir::Value value) { return {*this, value}; }
  Operand constant(DType dtype, fuse::Bits bits) { return create<fuse::ConstantOp>(dtype, bits); }
  Operand cast(Operand operand, DType dtype);
  Operand reshape(Operand operand, llvm::ArrayRef<int64_t> shape);
  /// `operand` as a tensor of this dtype and shape, by a cast and a broadcast where they are
  /// needed.
  mlir::Value conform(Operand operand, DType dtype, llvm::ArrayRef<int64_t> shape);
  mlir::Value conform(Operand operand, mlir::Value like) {
    return conform(operand, fuse::dtypeOf(like), fuse::shapeOf(like));
  }

  /// A composite is expanded, and a map of constants gives a scalar constant.
  Operand map(fuse::MapKind kind, llvm::ArrayRef<Operand> operands);

#define FUSEC_POINTWISE(Enumerator, name, ...)                                                     \
  template <class... Operands>                                                                     \
  Operand name(Operands... operands) {                                                             \
    return map(fuse::MapKind::Enumerator, {Operand(operands)...});                                 \
  }
#include "fusec/pointwise.def"

private:
  Operand expand(fuse::MapKind kind, Operand a, Operand b, Operand c);

  mlir::ImplicitLocOpBuilder builder;
};

/// At least one side is an array.
#define FUSEC_OPERATOR(symbol, name)                                                               \
  inline Operand operator symbol(Operand a, Operand b) {                                           \
    return (a.formula ? a.formula : b.formula)->name(a, b);                                        \
  }
FUSEC_OPERATOR(+, add)
FUSEC_OPERATOR(-, subtract)
FUSEC_OPERATOR(*, multiply)
FUSEC_OPERATOR(/, divide)
FUSEC_OPERATOR(==, equal)
FUSEC_OPERATOR(<, less)
FUSEC_OPERATOR(<=, less_equal)
FUSEC_OPERATOR(>, greater)
#undef FUSEC_OPERATOR

inline Operand operator-(Operand a) { return a.formula->negative(a); }

/// A real or a complex `base` to a power of 1 or more, by squaring.
template <class Number>
Number raise(Number base, int exponent) {
  if (exponent == 1)
    return base;
  Number half = raise(base, exponent / 2), square = half * half;
  return exponent % 2 == 0 ? square : square * base;
}

} // namespace fusec::compiler
