// Reductions and softmax.
#include "fusec/reduction.h"

#include "compiler/api/call.h"
#include "compiler/api/positions.h"
#include "compiler/api/selection.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/creation.h"
#include "fusec/elementwise.h"

#include <algorithm>
#include <cmath>

namespace fusec {
namespace {

using fuse::ReduceKind;

Array reduce(ReduceKind kind, const Operand &operand, const Axes &axes, KeepDims keep,
             double correction = 0);

/// The element that changes no result.
Scalar identityOf(ReduceKind kind, DType dtype) {
  if (kind == ReduceKind::Min || (kind == ReduceKind::Max && dtype != DType::Bool))
    return Scalar(kind == ReduceKind::Min ? HUGE_VAL : -HUGE_VAL).astype(dtype);
  return Scalar(kind == ReduceKind::Prod || kind == ReduceKind::All).astype(dtype);
}

/// Reduces all the slices, with an identity in place of those that are not picked. The selected
/// axis is among `axes`.
Array reduceUnderMask(ReduceKind kind, const api::Masked &x, const std::vector<int> &axes,
                      KeepDims keep, double correction) {
  const DType dtype = x.values.dtype();
  const Array mask =
      api::makeArray(api::laidAlong(api::read(x.mask), x.axis, x.values.ndim()), x.mask.device());
  if (kind != ReduceKind::Mean && kind != ReduceKind::Var && kind != ReduceKind::Std) {
    const Array identity = full({}, identityOf(kind, dtype), dtype, mask.device());
    Array result = reduce(kind, where(mask, x.values, identity), axes, keep);
    if (!fuse::needsElement(kind))
      return result;
    return api::provided(any(x.mask), result, "the mask selects no element.");
  }

  int64_t others = 1;
  for (const int axis : axes)
    others *= axis == x.axis ? 1 : x.values.shape(axis);
  const Array values = astype(x.values, fuse::accumulatorType(kind, dtype));
  const Array count = astype(sum(x.mask) * others, values.dtype());
  auto total = [&](const Array &terms, KeepDims kept) {
    return sum(where(mask, terms, 0), axes, kept);
  };
  const DType result = fuse::resultType(kind, dtype);
  if (kind == ReduceKind::Mean)
    return astype(total(values, keep) / count, result);
  const Array deviation = values - total(values, keepdims) / count;
  const Array squares =
      is_complex(dtype) ? real(deviation * conj(deviation)) : deviation * deviation;
  const Array variance = total(squares, keep) / maximum(real(count) - correction, 0);
  return astype(kind == ReduceKind::Std ? sqrt(variance) : variance, result);
}

/// Nothing if the selection has to be built, as for a position in it.
std::optional<Array> reduceSelection(ReduceKind kind, const api::Masked &x,
                                     std::span<const int64_t> reduced, KeepDims keep,
                                     double correction) {
  const std::vector<int> axes(reduced.begin(), reduced.end());
  if (std::ranges::count(axes, x.axis) == 0) {
    const auto dropped = std::ranges::count_if(axes, [&](int axis) { return axis < x.axis; });
    return api::makeSelection(api::Masked{reduce(kind, x.values, axes, keep, correction), x.mask,
                                          x.axis - (keep.value ? 0 : static_cast<int>(dropped))});
  }
  if (kind == ReduceKind::Argmin || kind == ReduceKind::Argmax)
    return std::nullopt;
  return reduceUnderMask(kind, x, axes, keep, correction);
}

Array reduce(ReduceKind kind, const Operand &operand, const Axes &axes, KeepDims keep,
             double correction) {
  const api::Call call(fuse::name(kind), operand);
  const Array x = api::arrayOf(operand);
  if (!std::isfinite(correction))
    api::fail("the correction must be finite, not {}.", correction);
  std::vector<int64_t> reduced = api::resolveAxes(axes, x.ndim());
  std::sort(reduced.begin(), reduced.end());
  if (const std::optional<api::Masked> masked = api::maskedOf(x))
    if (std::optional<Array> result = reduceSelection(kind, *masked, reduced, keep, correction))
      return std::move(*result);
  compiler::Node op = {.opcode = api::Opcode::Reduce,
                       .kind = static_cast<uint8_t>(kind),
                       .dtype = fuse::resultType(kind, x.dtype()),
                       .shape =
                           api::checked(fuse::reduceShape(kind, x.shape(), reduced, keep.value)),
                       .numbers = reduced,
                       .correction = correction};
  return api::makeArray(api::makeValue(std::move(op), {api::read(x)}), x.device());
}

} // namespace

Array sum(const Operand &x, const Axes &axes, KeepDims keep) {
  return reduce(ReduceKind::Sum, x, axes, keep);
}
Array prod(const Operand &x, const Axes &axes, KeepDims keep) {
  return reduce(ReduceKind::Prod, x, axes, keep);
}
Array All::operator()(const Operand &x, const Axes &axes, KeepDims keep) const {
  return reduce(ReduceKind::All, x, axes, keep);
}
Array any(const Operand &x, const Axes &axes, KeepDims keep) {
  return reduce(ReduceKind::Any, x, axes, keep);
}
Array mean(const Operand &x, const Axes &axes, KeepDims keep) {
  return reduce(ReduceKind::Mean, x, axes, keep);
}
Array var(const Operand &x, const Axes &axes, KeepDims keep, double correction) {
  return reduce(ReduceKind::Var, x, axes, keep, correction);
}
Array std(const Operand &x, const Axes &axes, KeepDims keep, double correction) {
  return reduce(ReduceKind::Std, x, axes, keep, correction);
}
Array min(const Operand &x, const Axes &axes, KeepDims keep) {
  return reduce(ReduceKind::Min, x, axes, keep);
}
Array max(const Operand &x, const Axes &axes, KeepDims keep) {
  return reduce(ReduceKind::Max, x, axes, keep);
}
Array argmin(const Operand &x, const Axes &axes, KeepDims keep) {
  return reduce(ReduceKind::Argmin, x, axes, keep);
}
Array argmax(const Operand &x, const Axes &axes, KeepDims keep) {
  return reduce(ReduceKind::Argmax, x, axes, keep);
}

Array softmax(const Operand &x, int axis) {
  const api::Call call("softmax", x);
  const Array source = api::arrayOf(x);
  const DType dtype = api::checked(fuse::operandType(fuse::MapKind::Exp, source.dtype()));
  compiler::Node op = {.opcode = api::Opcode::Softmax,
                       .dtype = dtype,
                       .shape = source.shape(),
                       .numbers = api::resolveAxes(axis, source.ndim())};
  return api::makeArray(api::makeValue(std::move(op), {api::readAs(source, dtype)}),
                        source.device());
}

} // namespace fusec
