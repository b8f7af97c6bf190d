// Reductions and softmax.
#include "fusec/reduction.h"

#include "compiler/api/call.h"
#include "compiler/api/storage.h"
#include "dialects/fuse/shape_rules.h"

#include <algorithm>
#include <cmath>

namespace fusec {
namespace {

using fuse::ReduceKind;

Array reduce(ReduceKind kind, const Operand &operand, const Axes &axes, KeepDims keep,
             double correction = 0) {
  const api::Call call(fuse::name(kind), operand);
  const Array x = api::arrayOf(operand);
  if (!std::isfinite(correction))
    api::fail("the correction must be finite, not {}.", correction);
  std::vector<int64_t> reduced = api::resolveAxes(axes, x.ndim());
  std::sort(reduced.begin(), reduced.end());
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
