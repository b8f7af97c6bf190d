// The lowering column of pointwise.def is written in Terms: values that know their dtype, with C's
// operators, and the functions below. A 16-bit float is widened to f32 first, and rounded after.
#include "dialects/fuse/emit_pointwise.h"

#include "dialects/fuse/term.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>
#include <numbers>

namespace fusec::fuse {
namespace {

using namespace mlir;

// Floats

template <class Op>
Term whole(Term a) {
  return a.isFloat() ? a.apply<Op>() : a;
}
Term floor(Term a) { return whole<math::FloorOp>(a); }
Term ceil(Term a) { return whole<math::CeilOp>(a); }
Term trunc(Term a) { return whole<math::TruncOp>(a); }
Term roundEven(Term a) { return whole<math::RoundEvenOp>(a); }
Term sqrt(Term a) { return a.apply<math::SqrtOp>(); }
Term fma(Term a, Term b, Term c) { return a.apply<math::FmaOp>(b, c); }
Term copysign(Term a, Term b) { return a.apply<math::CopySignOp>(b); }

Term abs(Term a) {
  if (a.isFloat())
    return a.apply<math::AbsFOp>();
  return a.isSigned() ? select(a < 0, -a, a) : a;
}

Term maximum(Term a, Term b) {
  return a.byKind<arith::MaximumFOp, arith::MaxSIOp, arith::MaxUIOp>(b);
}
Term minimum(Term a, Term b) {
  return a.byKind<arith::MinimumFOp, arith::MinSIOp, arith::MinUIOp>(b);
}

Term isInfinite(Term a) { return a.isFloat() ? abs(a) == INFINITY : a != a; }
Term isFinite(Term a) { return a.isFloat() ? abs(a) < INFINITY : a == a; }
Term signBit(Term a) { return (a.isFloat() ? a.bits() : a) < 0; }

// Casts

Term convert(Term a, DType to);

/// Narrows an f64 to f32 by rounding to odd, after which a second rounding is as good as one.
Term roundToOdd(Term a) {
  Term nearest = a.convertBy<arith::TruncFOp>(DType::Float32);
  Term back = convert(nearest, DType::Float64);
  Term above = abs(back) > abs(a), below = abs(back) < abs(a);
  Term truncated = nearest.bits() - convert(above, DType::Int32);
  return (truncated | convert(above | below, DType::Int32)).reinterpret(DType::Float32);
}

/// The same for an integer: the bits that f32 would drop are gathered into the lowest that it
/// keeps.
Term stickyInteger(Term a) {
  constexpr int kPrecision = std::numeric_limits<float>::digits;
  Term length = a.like(a.width()) - abs(a).apply<math::CountLeadingZerosOp>();
  Term excess = maximum(length, a.like(kPrecision)) - a.like(kPrecision);
  Term dropped = a.like(1).apply<arith::ShLIOp>(excess) - a.like(1);
  return (a | ((a & dropped) + dropped)) & ~dropped;
}

/// The conversion is poison only where a select passes over it.
Term saturate(Term a, DType to) {
  if (a.dtype == DType::Float32 && to == DType::Int32)
    return a.convertBy<simt::TruncateOp>(to);
  bool isSigned = kind(to) == DTypeKind::Signed;
  double limit = std::ldexp(1, 8 * itemsize(to) - (isSigned ? 1 : 0));
  Term raw = isSigned ? a.convertBy<arith::FPToSIOp>(to) : a.convertBy<arith::FPToUIOp>(to);
  Term lowest = raw.like(isSigned ? -limit : 0), zero = raw.like(0);
  Term capped = select(a >= limit, raw.like(limit), raw);
  if (!isSigned)
    return select(a > 0, capped, zero);
  return select(a > -limit, capped, select(a != a, zero, lowest));
}

Term convert(Term a, DType to) {
  if (a.dtype == to)
    return a;
  if (computeType(a.dtype) != a.dtype)
    return convert(a.convertBy<arith::ExtFOp>(DType::Float32), to);
  if (to == DType::Bool)
    return a != 0;
  if (computeType(to) != to) {
    if (a.dtype == DType::Float64)
      a = roundToOdd(a);
    // An integer that f32 cannot hold overflows f16 anyway.
    else if (to == DType::BFloat16 && !holds(DType::Float32, a.dtype))
      a = stickyInteger(a);
    return convert(a, DType::Float32).convertBy<arith::TruncFOp>(to);
  }
  bool widens = to == DType::Float64 || 8 * itemsize(to) > a.width();
  if (a.isFloat() && is_float(to))
    return widens ? a.convertBy<arith::ExtFOp>(to) : a.convertBy<arith::TruncFOp>(to);
  if (a.isFloat())
    return saturate(a, to);
  if (is_float(to))
    return a.isSigned() ? a.convertBy<arith::SIToFPOp>(to) : a.convertBy<arith::UIToFPOp>(to);
  if (widens)
    return a.isSigned() ? a.convertBy<arith::ExtSIOp>(to) : a.convertBy<arith::ExtUIOp>(to);
  return 8 * itemsize(to) == a.width() ? a.as(to) : a.convertBy<arith::TruncIOp>(to);
}

/// Steps the bits of `a` as it is stored, in `dtype`.
Term nextAfter(DType dtype, Term a, Term b) {
  Term bits = convert(a, dtype).bits();
  auto number = [&](Term from) { return convert(from.reinterpret(dtype), a.dtype); };
  Term stepped = number(bits + select((a < b) == (a > 0), bits.like(1), bits.like(-1)));
  Term moved = select(a == 0, copysign(number(bits.like(1)), b), stepped);
  return select((a != a) | (b != b), a + b, select(a == b, b, moved));
}

// Division

/// `b`, or 1 where dividing by it could trap: those quotients need no division, and leave no rest.
Term safeDivisor(Term b) {
  return select(b.isSigned() ? (b == 0) | (b == -1) : b == 0, b.like(1), b);
}

Term fmod(Term a, Term b) {
  if (a.isFloat())
    return libm("fmod", a, b);
  return a.byKind<arith::RemFOp, arith::RemSIOp, arith::RemUIOp>(safeDivisor(b));
}

/// Whether the quotient was truncated upwards, given its remainder.
Term truncatedUp(Term rest, Term b) { return (rest != 0) & ((rest < 0) != (b < 0)); }

Term remainder(Term a, Term b) {
  Term rest = fmod(a, b);
  Term result = select(truncatedUp(rest, b), rest + b, rest);
  return a.isFloat() ? select(rest == 0, copysign(a.like(0), b), result) : result;
}

Term floorDivide(Term a, Term b) {
  Term rest = fmod(a, b), excess = convert(truncatedUp(rest, b), a.dtype);
  if (!a.isFloat()) {
    Term quotient = a / safeDivisor(b) - excess;
    return select(b == 0, a.like(0), a.isSigned() ? select(b == -1, -a, quotient) : quotient);
  }
  // The quotient is whole but for rounding.
  Term quotient = (a - rest) / b - excess, below = floor(quotient), plain = a / b;
  Term rounded = select(quotient - below > 0.5, below + a.like(1), below);
  // With an infinity the array API prefers floor(a / b) to Python's NaN or -1, and that is a / b.
  Term isPlain = (b == 0) | isInfinite(a) | isInfinite(b);
  return select(isPlain, plain, select(quotient == 0, copysign(a.like(0), plain), rounded));
}

// Integers

/// A negative count is taken as a huge one.
Term shiftLeft(Term a, Term b) {
  Term shifted = a.apply<arith::ShLIOp>(b & b.like(a.width() - 1));
  return select(b.asUnsigned() < a.width(), shifted, a.like(0));
}

Term shiftRight(Term a, Term b) {
  Term count = minimum(b.asUnsigned(), b.like(a.width() - 1).asUnsigned());
  if (a.isSigned())
    return a.apply<arith::ShRSIOp>(count);
  return select(b < a.width(), a.apply<arith::ShRUIOp>(count), a.like(0));
}

/// Repeats `step` until the last term of the state is 0 in every lane, and gives the first. A step
/// must leave the first term of a finished lane as it is.
template <size_t N, class Step>
Term loop(std::array<Term, N> state, Step step) {
  Term like = state.front();
  auto valuesOf = [](ArrayRef<Term> terms) {
    return llvm::map_to_vector(terms, [](Term term) { return term.value; });
  };
  auto termsOf = [&](ValueRange values) {
    for (auto [term, value] : llvm::zip_equal(state, values))
      term.value = value;
    return state;
  };
  auto test = [&](OpBuilder &builder, Location location, ValueRange values) {
    Value more = (termsOf(values).back() != 0).value;
    if (isa<VectorType>(more.getType()))
      more = vector::ReductionOp::create(builder, location, vector::CombiningKind::OR, more);
    scf::ConditionOp::create(builder, location, more, values);
  };
  auto body = [&](OpBuilder &builder, Location location, ValueRange values) {
    scf::YieldOp::create(builder, location, valuesOf(std::apply(step, termsOf(values))));
  };
  SmallVector<Value> initial = valuesOf(state);
  return like.with(
      scf::WhileOp::create(*like.builder, ValueRange(initial).getTypes(), initial, test, body)
          .getResult(0));
}

Term gcd(Term a, Term b) {
  auto euclid = [](Term x, Term y) { return std::array{select(y == 0, x, y), fmod(x, y)}; };
  return loop(std::array{abs(a).asUnsigned(), abs(b).asUnsigned()}, euclid).as(a.dtype);
}

Term lcm(Term a, Term b) {
  return (abs(a).asUnsigned() / safeDivisor(gcd(a, b).asUnsigned())).as(a.dtype) * abs(b);
}

/// A negative exponent gives the exact power, truncated, and 0 for a base of 0.
Term pow(Term a, Term b) {
  if (a.isFloat())
    return libm("pow", a, b);
  auto square = [](Term result, Term base, Term exponent) {
    Term one = exponent.like(1);
    return std::array{select((exponent & one) == 0, result, result * base), base * base,
                      exponent.apply<arith::ShRUIOp>(one)};
  };
  Term power = loop(std::array{a.like(1), a, abs(b)}, square);
  return select((b < 0) & (abs(a) != 1), a.like(0), power);
}

// Approximations. The fast functions flush subnormals, which bf16 has, so each keeps clear of them.

Term fastDivide(Term a, Term b) {
  Term scale = select(abs(b) > 0x1p126, b.like(0.25), b.like(1));
  scale = select(abs(b) < 0x1p-126, b.like(0x1p24), scale);
  return a * scale * libm("fast_rcp", b * scale);
}

/// 2 to the power of `a * factor`.
Term fastExp2(Term a, double factor) {
  Term root = libm("fast_exp2", a * a.like(factor / 2));
  return root * root;
}

/// 1 - 2 / (exp(2a) + 1), and a - a^3 / 3 near 0, where that would cancel.
Term fastTanh(Term a) {
  Term one = a.like(1), growth = libm("fast_exp2", a * a.like(2 * std::numbers::log2e));
  Term far = fma(a.like(-2), libm("fast_rcp", growth + one), one);
  return select(abs(a) < 0.0625, a * fma(a * a, a.like(-1.0 / 3), one), far);
}

/// 1 - 2^p(|a|), where p is a minimax fit to log2(erfc) on [1/16, 4.2], beyond which erf rounds to
/// 1; and two terms of the series near 0, where that would cancel. The error before the last
/// rounding is also small relative to 1 - |erf(a)|, which fuse-relax relies on.
Term fastErf(Term a) {
  constexpr double kScale = 2 * std::numbers::inv_sqrtpi;
  Term t = minimum(abs(a), a.like(4.2)), p = a.like(2.63509632e-4);
  for (double next : {-4.28730855e-3, 3.20050009e-2, -0.15050365, -0.91795671, -1.62793684})
    p = fma(p, t, a.like(next));
  Term far = copysign(a.like(1) - libm("fast_exp2", p * t), a);
  return select(t < 0.0625, a * fma(a * a, a.like(-kScale / 3), a.like(kScale)), far);
}

Term lower(MapKind kind, DType dtype, Term a, Term b, Term c) {
  switch (kind) {
#define FUSEC_PRIMITIVE(Enumerator, name, arity, rule, cost, ulps, lowering, reference)            \
  case MapKind::Enumerator:                                                                        \
    return lowering;
#include "fusec/pointwise.def"
  default:
    llvm_unreachable("fuse-decompose leaves only primitives");
  }
}

Term lowerApproximately(MapKind kind, Term a, Term b, Term c) {
  switch (kind) {
#define FUSEC_APPROXIMATION(Enumerator, cost, lowering)                                            \
  case MapKind::Enumerator:                                                                        \
    return lowering;
#include "fusec/pointwise.def"
  default:
    return lower(kind, a.dtype, a, b, c);
  }
}

} // namespace

Type registerType(MLIRContext *context, DType dtype) {
  return is_integer(dtype) ? IntegerType::get(context, 8 * itemsize(dtype))
                           : elementType(context, dtype);
}

Value emitMap(OpBuilder &builder, Location location, MapKind kind, DType dtype, ValueRange operands,
              bool approximate) {
  ImplicitLocOpBuilder located(location, builder);
  // A choice does no arithmetic, so it needs no widening.
  bool selects = typeRule(kind) == TypeRule::Select;
  std::array<Term, kMaxArity> terms;
  for (auto [term, operand] : llvm::zip(terms, operands))
    term = convert(Term{&located, operand, dtype}, selects ? dtype : computeType(dtype));
  auto [a, b, c] = terms;
  Term result = approximate && dtype == DType::Float32 ? lowerApproximately(kind, a, b, c)
                                                       : lower(kind, dtype, a, b, c);
  return convert(result, resultType(kind, dtype)).value;
}

Value emitCast(OpBuilder &builder, Location location, Value value, DType from, DType to) {
  ImplicitLocOpBuilder located(location, builder);
  return convert(Term{&located, value, from}, to).value;
}

} // namespace fusec::fuse
