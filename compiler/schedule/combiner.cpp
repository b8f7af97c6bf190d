// Identities and combining rules.

#include "compiler/schedule/combiner.h"

#include "dialects/fuse/emit_pointwise.h"
#include "dialects/simt/ops.h"

#include <limits>

namespace fusec::compiler {
namespace {

using fuse::MapKind;
using mlir::Value;

/// The element that `kind` ignores.
fuse::Bits identityOf(MapKind kind, DType dtype) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (kind == MapKind::Add || kind == MapKind::Multiply)
    return fuse::fromInteger(kind == MapKind::Add ? 0 : 1, dtype);
  if (dtype == DType::Bool)
    return kind == MapKind::Minimum;
  // A cast to an integer saturates.
  return fuse::fromDouble(kind == MapKind::Minimum ? kInfinity : -kInfinity, dtype);
}

} // namespace

Combiner::Combiner(KernelBuilder &builder, const Form &form, int reduction)
    : builder(builder), kind(form.nodes[reduction].op.reduceKind()) {
  for (int operand : form.nodes[reduction].op.operands)
    dtypes.push_back(form.nodes[operand].op.dtype);
}

int Combiner::scratchBytes() const {
  int bytes = 0;
  for (DType dtype : dtypes)
    bytes += simt::ReduceOp::scratchBytes(itemsize(dtype));
  return bytes;
}

Values Combiner::identity() const {
  Values tuple;
  for (DType dtype : dtypes) {
    // A position loses every tie if it is the largest.
    fuse::Bits bits = identityOf(tuple.empty() ? combinerOf(kind) : MapKind::Minimum, dtype);
    tuple.push_back(
        builder.fromBits(builder.integer(builder.getI64Type(), static_cast<int64_t>(bits)),
                         fuse::registerType(builder.getContext(), dtype)));
  }
  return tuple;
}

Values Combiner::combine(mlir::ValueRange a, mlir::ValueRange b) const {
  auto map = [&](MapKind op, DType dtype, llvm::ArrayRef<Value> operands) {
    return fuse::emitMap(builder, builder.getLoc(), op, dtype, operands);
  };
  DType dtype = dtypes.front();
  if (!findsPosition(kind))
    return {map(combinerOf(kind), dtype, {a[0], b[0]})};

  // The extreme is NaN if either value is, so a value attains it by being equal to it or NaN.
  Value extreme = map(combinerOf(kind), dtype, {a[0], b[0]});
  auto positionIfAttained = [&](mlir::ValueRange tuple, Value otherwise) {
    Value attains = map(MapKind::Equal, dtype, {tuple[0], extreme});
    if (is_float(dtype))
      attains =
          map(MapKind::BitwiseOr, DType::Bool, {attains, map(MapKind::Isnan, dtype, tuple[0])});
    return builder.select(attains, tuple[1], otherwise);
  };
  return {extreme, builder.min(positionIfAttained(a, b[1]), positionIfAttained(b, a[1]))};
}

Values Combiner::combineAll(llvm::ArrayRef<Values> tuples) const {
  if (tuples.size() == 1)
    return tuples.front();
  Values first = combineAll(tuples.take_front(tuples.size() / 2));
  return combine(first, combineAll(tuples.drop_front(tuples.size() / 2)));
}

} // namespace fusec::compiler
