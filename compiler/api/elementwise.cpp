// Elementwise functions and assignment, with NumPy 2's promotion of weak scalars.
#include "fusec/elementwise.h"

#include "compiler/api/call.h"
#include "compiler/api/elementwise.h"
#include "compiler/api/selection.h"
#include "dialects/fuse/shape_rules.h"

#include <algorithm>
#include <cmath>

namespace fusec {
namespace api {
namespace {

using fuse::MapKind;
using Operands = std::span<const Operand *const>;

/// The compiler sees whole exponents up to this one, so that it can multiply instead.
constexpr double kLargestLiteralPower = 16;

DType dtypeOf(const Operand &x) { return x.array() ? x.array()->dtype() : x.number()->dtype(); }
bool isWeak(const Operand &x) { return !x.array() || x.array()->is_weak(); }
Shape shapeOf(const Operand &x) { return x.array() ? x.array()->shape() : Shape(); }

/// Bools, integers, floats, complex numbers.
int category(DType dtype) {
  return is_complex(dtype) ? 3 : is_float(dtype) ? 2 : is_integer(dtype) ? 1 : 0;
}

/// The dtype of a weak operand that meets nothing of its category.
DType defaultFor(const Operand &x) { return x.number() ? defaultDType(*x.number()) : dtypeOf(x); }

DType promoted(Operands operands) {
  DType strong = DType::Bool;
  DType weak = DType::Bool;
  for (const Operand *x : operands) {
    if (isWeak(*x))
      weak = fuse::promote(weak, defaultFor(*x));
    else
      strong = fuse::promote(strong, dtypeOf(*x));
  }
  // A complex number takes the precision of the floats that it meets.
  if (is_complex(weak) && is_float(strong))
    return fuse::promote(strong, DType::Complex64);
  return category(weak) > category(strong) ? weak : strong;
}

/// Integers compare by their values, even where no dtype holds both.
ValuePtr compareIntegers(MapKind map, const Shape &shape, const Operand &a, const Operand &b) {
  auto typeOf = [](const Operand &x, const Operand &other) {
    if (x.number() && !isWeak(other) && inRange(*x.number(), dtypeOf(other)))
      return dtypeOf(other);
    return isWeak(x) ? defaultFor(x) : dtypeOf(x);
  };
  const std::array types = {typeOf(a, b), typeOf(b, a)};
  std::vector values = {readAs(a, types[0]), readAs(b, types[1])};
  auto compareAs = [&](DType dtype) {
    return makeMap(map, shape, {castTo(values[0], dtype), castTo(values[1], dtype)});
  };
  if (const DType common = fuse::promote(types[0], types[1]); is_integer(common))
    return compareAs(common);

  // A negative value stands to any unsigned one as it does to zero.
  const int side = kind(types[0]) == DTypeKind::Signed ? 0 : 1;
  const ValuePtr zero = makeConstant(Scalar::from_bits(types[side], 0));
  const ValuePtr asUnsigned = compareAs(DType::UInt64);
  const Shape signedShape = values[side]->shape();
  const ValuePtr negative = makeMap(MapKind::Less, signedShape, {values[side], zero});
  values[1 - side] = zero;
  return makeMap(MapKind::Where, shape, {negative, makeMap(map, signedShape, values), asUnsigned});
}

ValuePtr readExponent(const Operand &exponent, DType dtype) {
  ValuePtr value = readAs(exponent, dtype);
  if (!exponent.number() || exponent.number()->imag().as<bool>())
    return value;
  const auto power = exponent.number()->real().as<double>();
  if (power < 0 && !is_float(real_dtype(dtype)))
    fail("{} cannot be raised to the negative power {}. Cast it to a float.", name(dtype), power);
  const bool literal = std::abs(power) == 0.5 ||
                       (power == std::trunc(power) && std::abs(power) <= kLargestLiteralPower);
  return literal ? makeConstant(numberOf(*value)) : value;
}

ValuePtr mapValue(MapKind map, Operands operands) {
  Shape shape;
  for (const Operand *x : operands)
    shape = checked(fuse::broadcastShapes(shape, shapeOf(*x)));

  const fuse::TypeRule rule = fuse::typeRule(map);
  if (rule == fuse::TypeRule::Compare && operands.size() == 2 &&
      is_integer(dtypeOf(*operands[0])) && is_integer(dtypeOf(*operands[1])))
    return compareIntegers(map, shape, *operands[0], *operands[1]);

  std::vector<ValuePtr> values;
  if (rule == fuse::TypeRule::Select) {
    values.push_back(readAs(*operands.front(), DType::Bool));
    operands = operands.subspan(1);
  }
  const DType dtype = checked(fuse::operandType(map, promoted(operands)), Cause::Type);
  for (const Operand *x : operands)
    if (!isWeak(*x))
      checkWidening(dtypeOf(*x), dtype);
  for (const Operand *x : operands)
    values.push_back(map == MapKind::Pow && !values.empty() ? readExponent(*x, dtype)
                                                            : readAs(*x, dtype));
  return makeMap(map, std::move(shape), std::move(values));
}

Array applyMap(MapKind map, Operands operands);

/// No function traps, so one of a selection can be applied to all the slices, picked or not.
/// Nothing if no operand is a selection, or another does not fit beside it.
std::optional<Array> applyUnderMask(MapKind map, Operands operands) {
  const auto first = std::ranges::find_if(
      operands, [](const Operand *x) { return x->array() && !x->array()->has_shape(); });
  const std::optional<Masked> masked = first == operands.end() ? std::nullopt : maskedOf(**first);
  if (!masked)
    return std::nullopt;
  std::vector<Operand> whole;
  std::vector<const Operand *> addresses;
  whole.reserve(operands.size());
  for (const Operand *x : operands) {
    std::optional<Operand> standIn = besideAllSlices(*x, read(masked->mask), masked->axesAfter());
    if (!standIn)
      return std::nullopt;
    addresses.push_back(&whole.emplace_back(std::move(*standIn)));
  }
  const Array values = applyMap(map, addresses);
  return makeSelection(Masked{values, masked->mask, values.ndim() - 1 - masked->axesAfter()});
}

/// The same for a write to a selection: all its slices, and what to write to them.
std::optional<std::pair<Array, Operand>> writeUnderMask(const Array &to, const Operand &value) {
  if (const std::optional<Masked> masked = maskedOf(to))
    if (auto whole = besideAllSlices(value, read(masked->mask), masked->axesAfter()))
      return std::pair(masked->values, std::move(*whole));
  return std::nullopt;
}

Array applyMap(MapKind map, Operands operands) {
  const Call call(fuse::name(map), *operands.front());
  if (std::optional<Array> selection = applyUnderMask(map, operands))
    return std::move(*selection);
  std::optional<Device> device;
  bool weak = true;
  for (const Operand *x : operands) {
    if (x->array())
      joinDevice(device, *x->array());
    weak &= isWeak(*x);
  }
  // As in NumPy, a function of plain numbers is an array like any other.
  return makeArray(mapValue(map, operands), device ? *device : default_device(), weak && device);
}

/// NumPy's "same_kind" rule.
void requireSameKind(DType from, DType to) {
  const bool losesSign = kind(from) == DTypeKind::Signed && kind(to) == DTypeKind::Unsigned;
  if (category(from) > category(to) || losesSign)
    fail(Cause::Type,
         "the result is {}, which cannot be stored in an array of {}. Make a new array, or cast "
         "with astype().",
         name(from), name(to));
}

} // namespace

void requireSameDevice(const Array &to, const Operand &value) {
  std::optional<Device> device = to.device();
  if (value.array())
    joinDevice(device, *value.array());
}

void requireStorable(const Array &to, const Operand &result) {
  const Operand destination = to;
  requireSameKind(isWeak(result) ? promoted(std::array{&destination, &result}) : dtypeOf(result),
                  to.dtype());
}

ValuePtr fitTo(ValuePtr value, const Shape &shape) {
  checked(fuse::assignTo(value->shape(), shape));
  if (const Shape &own = value->shape(); own.size() > shape.size())
    value = reshapeTo(value, Shape(own.end() - std::ssize(shape), own.end()));
  return broadcastTo(std::move(value), shape);
}

// The result is never an array of its own, so on shared memory this is one kernel.
void update(MapKind map, const Array &to, const Operand &other) {
  const Call call(fuse::name(map), other);
  requireSameDevice(to, other);
  if (const auto whole = writeUnderMask(to, other))
    return update(map, whole->first, whole->second);
  const Operand self = to;
  ValuePtr result = mapValue(map, std::array{&self, &other});
  requireSameKind(result->dtype(), to.dtype());
  checked(fuse::broadcastTo(result->shape(), to.shape()));
  result = castTo(std::move(result), to.dtype());
  write(to, std::move(result));
}

} // namespace api

#define FUSEC_ADDRESSES_1 &a
#define FUSEC_ADDRESSES_2 &a, &b
#define FUSEC_ADDRESSES_3 &a, &b, &c
#define FUSEC_POINTWISE(Enumerator, name, arity, rule)                                             \
  Array name(FUSEC_OPERANDS_##arity) {                                                             \
    return api::applyMap(fuse::MapKind::Enumerator, std::array{FUSEC_ADDRESSES_##arity});          \
  }
#include "fusec/pointwise.def"

#define FUSEC_ROW(symbol, compound, function)                                                      \
  Array operator compound(const Array &a, const Operand &b) {                                      \
    static const fuse::MapKind kKind = fuse::mapKindNamed(#function).value();                      \
    api::update(kKind, a, b);                                                                      \
    return a;                                                                                      \
  }
FUSEC_ARITHMETIC_OPERATORS(FUSEC_ROW)
#undef FUSEC_ROW

Array clip(const Operand &x, const Operand &low) {
  const api::Call call("clip", x);
  return maximum(x, low);
}

Array clip(const Operand &x, std::nullopt_t /*low*/, const Operand &high) {
  const api::Call call("clip", x);
  return minimum(x, high);
}

Array astype(const Operand &x, DType dtype) {
  const api::Call call("astype", x);
  if (const std::optional<api::Masked> masked = api::maskedOf(x))
    return api::makeSelection(
        api::Masked{astype(masked->values, dtype), masked->mask, masked->axis});
  const Array source = api::arrayOf(x);
  return api::makeArray(api::castTo(api::read(source), dtype), source.device());
}

DType result_type(DType a, DType b) { return fuse::promote(a, b); }

void assign(const Array &to, const Operand &value) {
  const api::Call call("assign", value);
  api::requireSameDevice(to, value);
  if (const auto whole = api::writeUnderMask(to, value))
    return assign(whole->first, whole->second);
  // Python's `x[i] += y` ends by assigning the view to itself.
  if (const Array *from = value.array(); from && to.is_writable() &&
                                         from->handle().storage == to.handle().storage &&
                                         from->handle().view.chain == to.handle().view.chain)
    return;
  api::ValuePtr next = api::fitTo(api::readAs(value, to.dtype()), to.shape());
  api::write(to, std::move(next));
}

void store(const Array &to, const Operand &result) {
  const api::Call call("store", result);
  api::requireStorable(to, result);
  assign(to, result);
}

} // namespace fusec
