// The pointwise table, with what C++ does differently: a truncated quotient, and signed arithmetic
// that does not overflow, without which LLVM could not move constants into addresses.

#include "compiler/pipeline/portable/import.h"

#include "compiler/simplify/formula.h"
#include "dialects/fuse/emit_pointwise.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

namespace fusec::compiler::portable {

namespace arith = mlir::arith;
using fuse::MapKind;
using mlir::Value;

Value Arithmetic::map(uint64_t number, DType dtype, mlir::ValueRange operands) {
  auto kind = static_cast<MapKind>(number);
  if (!isPrimitive(kind))
    return expand(number, dtype, operands);
  Value result = fuse::emitMap(builder, builder.getLoc(), kind, dtype, operands);
  mlir::Operation *op = result.getDefiningOp();
  if (!op || !llvm::is_contained({MapKind::Add, MapKind::Subtract, MapKind::Multiply}, kind))
    return result;
  if (llvm::isa<arith::MulFOp>(op))
    products.insert(result);
  else if (llvm::isa<arith::AddFOp, arith::SubFOp>(op))
    sums.push_back(op);
  else if (!checked && (dtype == DType::Int32 || dtype == DType::Int64))
    llvm::TypeSwitch<mlir::Operation *>(op).Case<arith::AddIOp, arith::SubIOp, arith::MulIOp>(
        [](auto typed) { typed.setOverflowFlags(arith::IntegerOverflowFlags::nsw); });
  return result;
}

/// The definition is built from fuse's ops in a block of its own, and then emitted op by op.
Value Arithmetic::expand(uint64_t number, DType dtype, mlir::ValueRange operands) {
  mlir::MLIRContext *context = builder.getContext();
  mlir::Block scratch;
  mlir::OpBuilder inner(context);
  inner.setInsertionPointToEnd(&scratch);
  Formula formula(inner, fuse::YieldOp::create(inner, builder.getLoc(), mlir::ValueRange()));
  llvm::DenseMap<Value, Value> emitted;
  llvm::SmallVector<Operand> arguments;
  for (Value operand : operands) {
    Value argument = scratch.addArgument(fuse::elementType(context, dtype), builder.getLoc());
    emitted[argument] = operand;
    arguments.push_back(formula.of(argument));
  }
  Value result = formula.map(static_cast<MapKind>(number), arguments).value;

  for (mlir::Operation &op : scratch.without_terminator()) {
    Value defined = op.getResult(0), made;
    Values inputs =
        llvm::map_to_vector<6>(op.getOperands(), [&](Value input) { return emitted[input]; });
    if (auto constant = llvm::dyn_cast<fuse::ConstantOp>(op))
      made = builder.fromBits(
          builder.integer(builder.getI64Type(), static_cast<int64_t>(constant.getBits())),
          fuse::registerType(context, fuse::dtypeOf(defined)));
    else if (auto primitive = llvm::dyn_cast<fuse::MapOp>(op))
      made = fuse::emitMap(builder, builder.getLoc(), primitive.getKind(),
                           fuse::dtypeOf(op.getOperands().back()), inputs);
    else
      made = fuse::emitCast(builder, builder.getLoc(), inputs[0], fuse::dtypeOf(op.getOperand(0)),
                            fuse::dtypeOf(defined));
    emitted[defined] = made;
  }
  return emitted[result];
}

Value Arithmetic::quotient(DType dtype, Value a, Value b) {
  if (kind(dtype) != DTypeKind::Signed)
    return map(static_cast<uint64_t>(MapKind::FloorDivide), dtype, {a, b});
  // The host would trap on a divisor of 0, and on the lowest number over -1.
  Value negates = builder.equal(b, builder.like(b, -1)), isZero = builder.negate(b);
  Value divisor = builder.select(builder.bitOr(negates, isZero), builder.like(b, 1), b);
  Value plain = arith::DivSIOp::create(builder, a, divisor), zero = builder.like(a, 0);
  return builder.select(isZero, zero, builder.select(negates, builder.subtract(zero, a), plain));
}

void Arithmetic::contract() {
  for (mlir::Operation *sum : sums) {
    auto *use = llvm::find_if(sum->getOpOperands(), [&](mlir::OpOperand &term) {
      return products.contains(term.get()) && term.get().hasOneUse();
    });
    if (use == sum->getOpOperands().end())
      continue;
    mlir::ImplicitLocOpBuilder here(sum->getLoc(), sum);
    auto product = use->get().getDefiningOp<arith::MulFOp>();
    Value factor = product.getLhs(), term = sum->getOperand(1 - use->getOperandNumber());
    if (llvm::isa<arith::SubFOp>(sum)) {
      Value &subtracted = use->getOperandNumber() == 0 ? term : factor;
      subtracted = arith::NegFOp::create(here, subtracted);
    }
    sum->replaceAllUsesWith(mlir::math::FmaOp::create(here, factor, product.getRhs(), term));
    sum->erase();
  }
}

} // namespace fusec::compiler::portable
