// The generated definitions of the array ops, and their folders. A folder only drops an op that
// changes nothing; rewrites that make new ops are in fuse-simplify.
#include "dialects/fuse/ops.h"

#include "dialects/fuse/syntax.h"

#include "mlir/IR/Builders.h"

#define GET_OP_CLASSES
#include "dialects/fuse/ops.cpp.inc"

namespace fusec::fuse {

using namespace mlir;

namespace {

/// `value`, if it can stand for the result of `op`. Equal types prove equal shapes only if static.
OpFoldResult ifSameType(Operation *op, Value value) {
  bool same = value.getType() == op->getResult(0).getType();
  return same && !llvm::is_contained(shapeOf(value), kUnknown) ? value : OpFoldResult();
}

bool ascending(ArrayRef<Range> ranges) {
  return llvm::all_of(ranges, [](const Range &range) { return range.step == 1; });
}

/// The element that gives back the other operand, bit for bit, from the right-hand side.
std::optional<Bits> rightIdentity(MapKind kind, DType dtype) {
  switch (kind) {
  case MapKind::Add:
    // Adding +0 turns -0 into +0.
    return fromDouble(-0.0, dtype);
  case MapKind::Subtract:
  case MapKind::BitwiseOr:
  case MapKind::BitwiseXor:
  case MapKind::BitwiseLeftShift:
  case MapKind::BitwiseRightShift:
    return 0;
  case MapKind::Multiply:
  case MapKind::Divide:
  case MapKind::Pow:
    return fromInteger(1, dtype);
  case MapKind::BitwiseAnd:
    return fromInteger(-1, dtype);
  default:
    return std::nullopt;
  }
}

bool commutes(MapKind kind) {
  return llvm::is_contained({MapKind::Add, MapKind::Multiply, MapKind::BitwiseAnd,
                             MapKind::BitwiseOr, MapKind::BitwiseXor},
                            kind);
}

/// The operand, or the operand's operand, that a map passes through.
Value passedThrough(MapOp op) {
  MapKind kind = op.getKind();
  OperandRange inputs = op.getInputs();
  if (std::optional<Bits> identity = rightIdentity(kind, op.getOperandDType())) {
    if (constantBits(inputs[1]) == identity)
      return inputs[0];
    if (commutes(kind) && constantBits(inputs[0]) == identity)
      return inputs[1];
  }
  switch (kind) {
  case MapKind::Where:
    if (std::optional<Bits> condition = constantBits(inputs[0]))
      return inputs[*condition ? 1 : 2];
    return inputs[1] == inputs[2] ? inputs[1] : Value();
  case MapKind::Negative:
  case MapKind::BitwiseInvert: {
    auto inner = inputs[0].getDefiningOp<MapOp>();
    return inner && inner.getKind() == kind ? inner.getInputs()[0] : Value();
  }
  case MapKind::Floor:
  case MapKind::Ceil:
  case MapKind::Trunc:
  case MapKind::Round:
    return is_float(op.getOperandDType()) ? Value() : inputs[0];
  default:
    return {};
  }
}

} // namespace

bool detail::isRowNumber(Attribute attribute, size_t rows) {
  auto number = dyn_cast<IntegerAttr>(attribute);
  return number && number.getType().isSignlessInteger(64) && number.getValue().ult(rows);
}

std::optional<Bits> constantBits(Value value) {
  while (auto broadcast = value.getDefiningOp<BroadcastOp>())
    value = broadcast.getInput();
  if (auto constant = value.getDefiningOp<ConstantOp>())
    return constant.getBits();
  return std::nullopt;
}

void ConstantOp::build(OpBuilder &builder, OperationState &state, DType dtype, uint64_t bits) {
  build(builder, state, elementAttr(builder.getContext(), dtype, bits));
}

uint64_t ConstantOp::getBits() { return bitsOf(getValue()); }

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

OpFoldResult MapOp::fold(FoldAdaptor) {
  Value value = passedThrough(*this);
  return value ? ifSameType(*this, value) : OpFoldResult();
}

OpFoldResult CastOp::fold(FoldAdaptor) {
  // A cast that loses nothing can be skipped on the way to a float, or on the way back.
  auto inner = getInput().getDefiningOp<CastOp>();
  if (inner && holds(dtypeOf(getInput()), dtypeOf(inner.getInput())) &&
      (is_float(dtypeOf(getResult())) || inner.getInput().getType() == getType())) {
    getInputMutable().assign(inner.getInput());
    return getInput().getType() == getType() ? getInput() : getResult();
  }
  return getInput().getType() == getType() ? getInput() : OpFoldResult();
}

OpFoldResult BroadcastOp::fold(FoldAdaptor) { return ifSameType(*this, getInput()); }

OpFoldResult ReshapeOp::fold(FoldAdaptor) { return ifSameType(*this, getInput()); }

OpFoldResult TransposeOp::fold(FoldAdaptor) {
  bool identity = llvm::equal(getPermutation(), llvm::seq<int64_t>(std::ssize(getPermutation())));
  return identity ? ifSameType(*this, getInput()) : OpFoldResult();
}

OpFoldResult SliceOp::fold(FoldAdaptor) {
  return ascending(getRanges()) ? ifSameType(*this, getInput()) : OpFoldResult();
}

OpFoldResult RollOp::fold(FoldAdaptor) {
  ArrayRef<int64_t> shape = shapeOf(getInput());
  int64_t extent = shape[*normalizeAxis(getAxis(), shape.size())];
  return extent > 0 && getShift() % extent == 0 ? ifSameType(*this, getInput()) : OpFoldResult();
}

OpFoldResult PadOp::fold(FoldAdaptor) { return ifSameType(*this, getInput()); }

OpFoldResult ConcatOp::fold(FoldAdaptor) { return ifSameType(*this, getInputs().front()); }

OpFoldResult UpdateOp::fold(FoldAdaptor) {
  SmallVector<Range> ranges = getRanges();
  // x[r] = x[r]
  auto slice = getValue().getDefiningOp<SliceOp>();
  if (slice && slice.getInput() == getDestination() && slice.getRanges() == ranges)
    return ifSameType(*this, getDestination());
  // x[:] = value
  return ascending(ranges) && llvm::equal(llvm::map_range(ranges, std::mem_fn(&Range::count)),
                                          shapeOf(getResult()))
             ? ifSameType(*this, getValue())
             : OpFoldResult();
}

} // namespace fusec::fuse
