// A scalar or vector value that knows its dtype, so that C's operators can choose their arith ops.
// Only emit_pointwise.cpp needs it.
#pragma once

#include "dialects/fuse/emit_pointwise.h"
#include "dialects/fuse/types.h"
#include "dialects/simt/ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace fusec::fuse {

struct Term {
  mlir::ImplicitLocOpBuilder *builder = nullptr;
  mlir::Value value;
  DType dtype = DType::Bool;

  [[nodiscard]] bool isFloat() const { return is_float(dtype); }
  [[nodiscard]] bool isSigned() const { return kind(dtype) == DTypeKind::Signed; }
  [[nodiscard]] int width() const { return dtype == DType::Bool ? 1 : 8 * itemsize(dtype); }

  [[nodiscard]] Term with(mlir::Value other) const { return {builder, other, dtype}; }
  /// The same register, taken as another integer dtype of its width.
  [[nodiscard]] Term as(DType other) const { return {builder, value, other}; }
  [[nodiscard]] Term asUnsigned() const { return as(integerOfWidth(DType::UInt8)); }
  /// A float's bits, as a signed integer.
  [[nodiscard]] Term bits() const { return reinterpret(integerOfWidth(DType::Int8)); }
  [[nodiscard]] Term reinterpret(DType to) const { return convertBy<mlir::arith::BitcastOp>(to); }

  /// A constant of this dtype and shape. The number is cast, so an integer saturates.
  [[nodiscard]] Term like(double number) const { return withBits(fromDouble(number, dtype)); }
  [[nodiscard]] Term withBits(Bits bits) const {
    mlir::TypedAttr element = elementAttr(builder->getContext(), dtype, bits);
    if (is_integer(dtype))
      element = builder->getIntegerAttr(registerType(builder->getContext(), dtype),
                                        llvm::APInt(width(), bits));
    if (auto vector = llvm::dyn_cast<mlir::VectorType>(value.getType()))
      element = mlir::DenseElementsAttr::get(vector, mlir::Attribute(element));
    return with(mlir::arith::ConstantOp::create(*builder, element));
  }

  template <class Op, class... Terms>
  [[nodiscard]] Term apply(Terms... others) const {
    return with(Op::create(*builder, value, others.value...));
  }

  template <class FloatOp, class SignedOp, class UnsignedOp = SignedOp>
  [[nodiscard]] Term byKind(Term other) const {
    if (isFloat())
      return apply<FloatOp>(other);
    return isSigned() ? apply<SignedOp>(other) : apply<UnsignedOp>(other);
  }

  template <class Op>
  [[nodiscard]] Term convertBy(DType to) const {
    mlir::Type type = registerType(builder->getContext(), to);
    if (auto vector = llvm::dyn_cast<mlir::VectorType>(value.getType()))
      type = vector.clone(type);
    return {builder, Op::create(*builder, type, value), to};
  }

private:
  /// The integers of one signedness are neighbours in DType, narrowest first.
  [[nodiscard]] DType integerOfWidth(DType narrowest) const {
    return static_cast<DType>(static_cast<unsigned>(narrowest) + llvm::Log2_32(itemsize(dtype)));
  }
};

inline Term operator&(Term a, Term b) { return a.apply<mlir::arith::AndIOp>(b); }
inline Term operator|(Term a, Term b) { return a.apply<mlir::arith::OrIOp>(b); }
inline Term operator^(Term a, Term b) { return a.apply<mlir::arith::XOrIOp>(b); }
inline Term operator~(Term a) { return a ^ a.withBits(fromInteger(-1, a.dtype)); }

inline Term operator+(Term a, Term b) {
  return a.dtype == DType::Bool ? a | b : a.byKind<mlir::arith::AddFOp, mlir::arith::AddIOp>(b);
}
inline Term operator-(Term a, Term b) {
  return a.byKind<mlir::arith::SubFOp, mlir::arith::SubIOp>(b);
}
inline Term operator-(Term a) {
  return a.isFloat() ? a.apply<mlir::arith::NegFOp>() : a.like(0) - a;
}
inline Term operator*(Term a, Term b) {
  return a.byKind<mlir::arith::MulFOp, mlir::arith::MulIOp>(b);
}
/// On integers, the caller keeps `b` from trapping.
inline Term operator/(Term a, Term b) {
  return a.byKind<mlir::arith::DivFOp, mlir::arith::DivSIOp, mlir::arith::DivUIOp>(b);
}

#define FUSEC_COMPARISON(symbol, onFloat, onSigned, onUnsigned)                                    \
  inline Term operator symbol(Term a, Term b) {                                                    \
    using namespace mlir::arith;                                                                   \
    if (a.isFloat())                                                                               \
      return {a.builder, CmpFOp::create(*a.builder, CmpFPredicate::onFloat, a.value, b.value)};    \
    CmpIPredicate predicate = a.isSigned() ? CmpIPredicate::onSigned : CmpIPredicate::onUnsigned;  \
    return {a.builder, CmpIOp::create(*a.builder, predicate, a.value, b.value)};                   \
  }                                                                                                \
  inline Term operator symbol(Term a, double b) { return a symbol a.like(b); }
FUSEC_COMPARISON(==, OEQ, eq, eq)
FUSEC_COMPARISON(!=, UNE, ne, ne)
FUSEC_COMPARISON(<, OLT, slt, ult)
FUSEC_COMPARISON(<=, OLE, sle, ule)
FUSEC_COMPARISON(>, OGT, sgt, ugt)
FUSEC_COMPARISON(>=, OGE, sge, uge)
#undef FUSEC_COMPARISON

inline Term select(Term condition, Term a, Term b) {
  return a.with(mlir::arith::SelectOp::create(*a.builder, condition.value, a.value, b.value));
}

template <class... Terms>
Term libm(llvm::StringRef function, Term a, Terms... others) {
  return a.with(simt::LibmOp::create(*a.builder, a.value.getType(), function,
                                     mlir::ValueRange{a.value, others.value...}));
}

} // namespace fusec::fuse
