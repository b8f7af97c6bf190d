// The tables of kinds, and the type rules.
#include "dialects/fuse/kinds.h"

#include "dialects/fuse/shape_rules.h"

#include <array>

namespace fusec::fuse {
namespace {

struct MapRow {
  std::string_view name;
  int arity;
  TypeRule rule;
  bool primitive = false;
  int cost = 0;
};
constexpr MapRow kMapRows[] = {
#define FUSEC_PRIMITIVE(Enumerator, name, arity, rule, cost, ...)                                  \
  {#name, arity, TypeRule::rule, true, cost},
#define FUSEC_COMPOSITE(Enumerator, name, arity, rule, ...) {#name, arity, TypeRule::rule},
#include "fusec/pointwise.def"
};

struct ReduceRow {
  std::string_view name;
  TypeRule rule;
  bool primitive;
  bool needsElement;
};
constexpr ReduceRow kReduceRows[] = {
#define FUSEC_ROW(Enumerator, name, rule, primitive, needsElement)                                 \
  {#name, TypeRule::rule, primitive, needsElement},
    FUSEC_REDUCTIONS(FUSEC_ROW)
#undef FUSEC_ROW
};

const MapRow &rowOf(MapKind kind) { return kMapRows[static_cast<int>(kind)]; }
const ReduceRow &rowOf(ReduceKind kind) { return kReduceRows[static_cast<int>(kind)]; }

template <class Kind>
std::optional<Kind> findNamed(std::span<const Kind> kinds, std::string_view text) {
  for (Kind kind : kinds)
    if (name(kind) == text)
      return kind;
  return std::nullopt;
}

std::optional<int> approximateCost(MapKind kind) {
  switch (kind) {
#define FUSEC_APPROXIMATION(Enumerator, cost, ...)                                                 \
  case MapKind::Enumerator:                                                                        \
    return cost;
#include "fusec/pointwise.def"
  default:
    return std::nullopt;
  }
}

enum class ComplexResult : uint8_t { Complex, Real };

/// Nothing if the kind takes only real numbers.
std::optional<ComplexResult> complexResultOf(MapKind kind) {
  constexpr std::pair<MapKind, ComplexResult> kRows[] = {
#define FUSEC_COMPLEX(Enumerator, result, ...) {MapKind::Enumerator, ComplexResult::result},
#include "dialects/fuse/complex.def"
  };
  for (auto [listed, result] : kRows)
    if (listed == kind)
      return result;
  return std::nullopt;
}

Fault notReal(DType dtype) {
  return {"takes real numbers, not " + std::string(name(dtype)) +
          ". Take real(), imag() or abs() first."};
}

/// Applies a rule to a dtype that it takes.
DType castBy(TypeRule rule, DType dtype) {
  if (is_complex(dtype) && rule != TypeRule::Logical)
    return dtype;
  switch (rule) {
  case TypeRule::Counting:
  case TypeRule::Integer:
    return dtype == DType::Bool ? DType::Int8 : dtype;
  case TypeRule::Float:
    return is_float(dtype) ? dtype : promote(dtype, DType::Float16);
  case TypeRule::Quotient:
    return is_float(dtype) ? dtype : DType::Float64;
  case TypeRule::Parts:
    return promote(dtype, DType::Float32);
  case TypeRule::Logical:
    return DType::Bool;
  case TypeRule::Total:
    if (is_float(dtype))
      return dtype;
    return kind(dtype) == DTypeKind::Unsigned ? DType::UInt64 : DType::Int64;
  default:
    return dtype;
  }
}

} // namespace

std::string_view name(MapKind kind) { return rowOf(kind).name; }
std::string_view name(ReduceKind kind) { return rowOf(kind).name; }
std::string_view name(ScatterKind kind) {
  return std::array{"assign", "put", "add", "min", "max"}[static_cast<int>(kind)];
}
std::string_view name(RandomKind kind) {
  return std::array{"uniform", "normal", "bits"}[static_cast<int>(kind)];
}
std::optional<MapKind> mapKindNamed(std::string_view text) {
  return findNamed<MapKind>(kMapKinds, text);
}

int arity(MapKind kind) { return rowOf(kind).arity; }
TypeRule typeRule(MapKind kind) { return rowOf(kind).rule; }
bool isPrimitive(MapKind kind) { return rowOf(kind).primitive; }
bool isPrimitive(ReduceKind kind) { return rowOf(kind).primitive; }
bool needsElement(ReduceKind kind) { return rowOf(kind).needsElement; }
bool hasApproximation(MapKind kind) { return approximateCost(kind).has_value(); }

MapKind combinerOf(ReduceKind kind) {
  switch (kind) {
  case ReduceKind::Prod:
    return MapKind::Multiply;
  case ReduceKind::Min:
  case ReduceKind::Argmin:
    return MapKind::Minimum;
  case ReduceKind::Max:
  case ReduceKind::Argmax:
    return MapKind::Maximum;
  default:
    return MapKind::Add;
  }
}

std::optional<MapKind> combinerOf(ScatterKind kind) {
  if (kind == ScatterKind::Assign || kind == ScatterKind::Put)
    return std::nullopt;
  return kind == ScatterKind::Add   ? MapKind::Add
         : kind == ScatterKind::Min ? MapKind::Minimum
                                    : MapKind::Maximum;
}

int instructionCost(MapKind kind, DType dtype, bool approximate) {
  int cost = rowOf(kind).cost;
  if (approximate)
    cost = approximateCost(kind).value_or(cost);
  // A 64-bit instruction takes two slots, and a 64-bit function also needs twice the terms.
  if (itemsize(dtype) == 8)
    return cost * (cost > 2 ? 4 : 2);
  // A 16-bit float is widened, and its result rounded.
  return computeType(dtype) == dtype ? cost : cost + 2;
}

bool holds(DType to, DType from) {
  if (to == from || from == DType::Bool)
    return true;
  if (is_complex(to) || is_complex(from))
    return is_complex(to) && holds(real_dtype(to), real_dtype(from));
  if (itemsize(to) <= itemsize(from))
    return false;
  return is_float(to) || kind(to) == kind(from) ||
         (kind(to) == DTypeKind::Signed && kind(from) == DTypeKind::Unsigned);
}

DType promote(DType a, DType b) {
  if (holds(a, b))
    return a;
  if (holds(b, a))
    return b;
  if (is_complex(a) || is_complex(b))
    return DType::Complex128;
  for (DType wider : {DType::Int16, DType::Int32, DType::Int64, DType::Float32})
    if (holds(wider, a) && holds(wider, b))
      return wider;
  return DType::Float64;
}

DType computeType(DType dtype) {
  return is_float(dtype) && itemsize(dtype) == 2 ? DType::Float32 : dtype;
}

Checked<DType> operandType(MapKind kind, DType promoted) {
  TypeRule rule = typeRule(kind);
  if (is_complex(promoted) && rule != TypeRule::Logical && !complexResultOf(kind))
    return notReal(promoted);
  if (rule == TypeRule::Number && promoted == DType::Bool)
    return Fault{"takes numbers, not bool. Cast to an integer, or use a logical function."};
  if ((rule == TypeRule::Integer || rule == TypeRule::Bitwise) && is_float(promoted))
    return Fault{"takes integers, not " + std::string(name(promoted)) + ". Cast to an integer."};
  return castBy(rule, promoted);
}

DType resultType(MapKind kind, DType operand) {
  if (typeRule(kind) == TypeRule::Compare)
    return DType::Bool;
  if (typeRule(kind) == TypeRule::Parts)
    return promote(operand, DType::Complex64);
  bool givesPart = is_complex(operand) && complexResultOf(kind) == ComplexResult::Real;
  return givesPart ? real_dtype(operand) : operand;
}

std::optional<Fault> checkOrdered(DType dtype) {
  if (!is_complex(dtype))
    return std::nullopt;
  return Fault{"needs an order, and " + std::string(name(dtype)) +
               " has none. Take real(), imag() or abs() first."};
}

std::optional<Fault> checkOperand(ReduceKind kind, DType dtype) {
  if (combinerOf(kind) == MapKind::Minimum || combinerOf(kind) == MapKind::Maximum)
    return checkOrdered(dtype);
  if (is_complex(dtype) && (kind == ReduceKind::SumExp || kind == ReduceKind::SumSquares))
    return notReal(dtype);
  return std::nullopt;
}

std::optional<Fault> checkOperand(ScatterKind kind, DType dtype) {
  return kind == ScatterKind::Min || kind == ScatterKind::Max ? checkOrdered(dtype) : std::nullopt;
}

std::optional<Fault> checkCast(DType from, DType to) {
  if (!is_complex(from) || is_complex(to) || to == DType::Bool)
    return std::nullopt;
  return Fault{std::string(name(from)) + " would lose its imaginary part as " +
               std::string(name(to)) + ". Take real() or abs() first."};
}

std::optional<Fault> checkRoomForParts(DType dtype, std::span<const int64_t> shape) {
  if (!is_complex(dtype))
    return std::nullopt;
  Shape ofParts(shape.begin(), shape.end());
  ofParts.push_back(2);
  Checked<Shape> checked = checkShape(ofParts);
  if (checked)
    return std::nullopt;
  return Fault{"the parts of a complex array take one more axis, and " + checked.error()};
}

DType accumulatorType(ReduceKind kind, DType input) {
  TypeRule rule = rowOf(kind).rule;
  bool rounds = rule == TypeRule::Total || rule == TypeRule::Quotient;
  return castBy(rule, rounds ? computeType(input) : input);
}

DType resultType(ReduceKind kind, DType input) {
  TypeRule rule = rowOf(kind).rule;
  if (kind == ReduceKind::Var || kind == ReduceKind::Std)
    input = real_dtype(input);
  return rule == TypeRule::Position ? DType::Int64 : castBy(rule, input);
}

} // namespace fusec::fuse
