// The kinds of pointwise op and of reduction, and their type rules. Nothing here needs MLIR: the
// dialect's verifiers and the API apply the same rules.
#pragma once

#include "dialects/fuse/checked.h"
#include "fusec/dtype.h"

#include <optional>
#include <span>
#include <string_view>

// X(enumerator, NumPy's name, rule, whether it is primitive, whether it needs an element)
#define FUSEC_REDUCTIONS(X)                                                                        \
  X(Sum, sum, Total, true, false)                                                                  \
  X(Prod, prod, Total, true, false)                                                                \
  X(Min, min, Any, true, true)                                                                     \
  X(Max, max, Any, true, true)                                                                     \
  X(All, all, Logical, false, false)                                                               \
  X(Any, any, Logical, false, false)                                                               \
  X(Mean, mean, Quotient, false, false)                                                            \
  X(Var, var, Quotient, false, false)                                                              \
  X(Std, std, Quotient, false, false)                                                              \
  X(Argmin, argmin, Position, true, true)                                                          \
  X(Argmax, argmax, Position, true, true)                                                          \
  X(SumExp, sum_exp, Quotient, true, true)                                                         \
  X(SumSquares, sum_squared_deviations, Quotient, true, false)

namespace fusec::fuse {

/// Which dtypes a kind takes, and what it casts them to. The result has the operands' dtype unless
/// it says otherwise. A map takes complex numbers only if complex.def has a row for it.
enum class TypeRule : uint8_t {
  Any,      ///< every dtype
  Number,   ///< not bool
  Counting, ///< bool becomes int8
  Float,    ///< bool and integers become the narrowest float that holds them
  Quotient, ///< bool and integers become float64
  Integer,  ///< not floats; bool becomes int8
  Bitwise,  ///< not floats
  Logical,  ///< everything becomes bool
  Compare,  ///< every dtype; the result is bool
  Select,   ///< every dtype, after a first operand that is bool
  Total,    ///< bool and integers widen to 64 bits
  Position, ///< every dtype; the result is int64
  Parts,    ///< real dtypes become float32 or float64; the result is complex
};

enum class MapKind : uint8_t {
#define FUSEC_POINTWISE(Enumerator, ...) Enumerator,
#include "fusec/pointwise.def"
};

enum class ReduceKind : uint8_t {
#define FUSEC_ROW(Enumerator, ...) Enumerator,
  FUSEC_REDUCTIONS(FUSEC_ROW)
#undef FUSEC_ROW
};

inline constexpr MapKind kMapKinds[] = {
#define FUSEC_POINTWISE(Enumerator, ...) MapKind::Enumerator,
#include "fusec/pointwise.def"
};

inline constexpr ReduceKind kReduceKinds[] = {
#define FUSEC_ROW(Enumerator, ...) ReduceKind::Enumerator,
    FUSEC_REDUCTIONS(FUSEC_ROW)
#undef FUSEC_ROW
};

enum class ScatterKind : uint8_t { Assign, Put, Add, Min, Max };
inline constexpr ScatterKind kScatterKinds[] = {
    ScatterKind::Assign, ScatterKind::Put, ScatterKind::Add, ScatterKind::Min, ScatterKind::Max};

enum class RandomKind : uint8_t { Uniform, Normal, Bits };
inline constexpr RandomKind kRandomKinds[] = {RandomKind::Uniform, RandomKind::Normal,
                                              RandomKind::Bits};

inline constexpr int kMaxArity = 3;

using fusec::name;
std::string_view name(MapKind kind);
std::string_view name(ReduceKind kind);
std::string_view name(ScatterKind kind);
std::string_view name(RandomKind kind);
std::optional<MapKind> mapKindNamed(std::string_view text);

int arity(MapKind kind);
TypeRule typeRule(MapKind kind);
/// Only primitives are left after fuse-decompose.
bool isPrimitive(MapKind kind);
bool isPrimitive(ReduceKind kind);
/// Whether reducing no elements is an error.
bool needsElement(ReduceKind kind);
/// The op that combines two values, for a reduction that gives one.
MapKind combinerOf(ReduceKind kind);
/// Nothing for a kind that overwrites.
std::optional<MapKind> combinerOf(ScatterKind kind);
/// Whether the table has a cheaper float32 form.
bool hasApproximation(MapKind kind);
/// Roughly, the float32 instruction slots that a GPU spends on one element of a primitive.
int instructionCost(MapKind kind, DType dtype, bool approximate = false);

/// The narrower of int32 and int64 that counts to `count`, and one more.
inline DType counterFor(int64_t count) { return count < INT32_MAX ? DType::Int32 : DType::Int64; }
/// NumPy's result_type. bfloat16 ranks with float16, and the two together give float32.
DType promote(DType a, DType b);
/// Whether every value of `from` is a value of `to`.
bool holds(DType to, DType from);
/// The dtype that arithmetic on `dtype` is done in: float32 for the 16-bit floats.
DType computeType(DType dtype);

/// The dtype that operands are cast to, given their promoted dtype, or why the kind refuses it.
/// The condition of `where` takes no part in either: it is cast to bool.
Checked<DType> operandType(MapKind kind, DType promoted);
/// The dtype of the result, given the dtype that the operands were cast to.
DType resultType(MapKind kind, DType operand);

// What refuses complex numbers. Each gives nothing if all is well.

/// For an op that compares elements by size.
std::optional<Fault> checkOrdered(DType dtype);
std::optional<Fault> checkOperand(ReduceKind kind, DType dtype);
std::optional<Fault> checkOperand(ScatterKind kind, DType dtype);
std::optional<Fault> checkCast(DType from, DType to);
/// The parts of a complex array take one more axis, for which its shape must leave room.
std::optional<Fault> checkRoomForParts(DType dtype, std::span<const int64_t> shape);

/// The dtype that a reduction casts `input` to and combines it in.
DType accumulatorType(ReduceKind kind, DType input);
DType resultType(ReduceKind kind, DType input);

} // namespace fusec::fuse
