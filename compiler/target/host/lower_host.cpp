// Entries, masks and maths on the host.

#include "compiler/target/host/lower_host.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace fusec::compiler {

namespace arith = mlir::arith;
namespace gpu = mlir::gpu;
namespace LLVM = mlir::LLVM;
using mlir::ImplicitLocOpBuilder;
using mlir::Value;

Value readSlot(ImplicitLocOpBuilder &builder, mlir::Type type, int slot) {
  auto entry = builder.getBlock()->getParent()->getParentOfType<LLVM::LLVMFuncOp>();
  return loadSlot(builder, type, entry.front().getArguments().back(), slot);
}

Slots lowerSignatures(gpu::GPUModuleOp module) {
  Slots slots;
  for (auto kernel : llvm::make_early_inc_range(module.getOps<gpu::GPUFuncOp>())) {
    ImplicitLocOpBuilder builder(kernel.getLoc(), kernel);
    auto pointer = builder.getType<LLVM::LLVMPointerType>();
    auto entry = LLVM::LLVMFuncOp::create(
        builder, kernel.getName(),
        LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(), {pointer}));
    entry.getBody().takeBody(kernel.getBody());
    kernel.erase();

    mlir::Block &body = entry.front();
    body.addArgument(pointer, entry.getLoc());
    builder.setInsertionPointToStart(&body);
    for (mlir::BlockArgument parameter : body.getArguments().drop_back()) {
      if (llvm::isa<simt::SlotsType>(parameter.getType())) {
        parameter.replaceAllUsesWith(body.getArguments().back());
        continue;
      }
      auto slot = static_cast<int>(parameter.getArgNumber());
      bool isPointer = llvm::isa<simt::GlobalType, simt::TensorMapType>(parameter.getType());
      Value value = readSlot(builder, isPointer ? pointer : parameter.getType(), slot);
      parameter.replaceAllUsesWith(value);
      slots[value] = slot;
    }
    body.eraseArguments(0, body.getNumArguments() - 1);
  }
  replaceEach<simt::SlotOp>(module, [&](ImplicitLocOpBuilder &builder, simt::SlotOp op) {
    Value all = op.getSlotsMutable().get();
    Value value = loadSlot(builder, op.getType().isInteger() ? op.getType() : all.getType(), all,
                           Value(op.getPosition()));
    slots[value] = op.getPosition();
    return value;
  });
  replaceEach<gpu::ReturnOp>(module, [](ImplicitLocOpBuilder &builder, gpu::ReturnOp) {
    LLVM::ReturnOp::create(builder, mlir::ValueRange());
    return Value();
  });
  return slots;
}

Value underMask(ImplicitLocOpBuilder &builder, const Access &access,
                llvm::function_ref<Value()> perform) {
  if (!access.mask)
    return perform();
  mlir::TypeRange results = access.stored ? mlir::TypeRange() : mlir::TypeRange(access.type);
  auto branch = mlir::scf::IfOp::create(builder, results, access.mask, !access.stored);
  mlir::OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  Value loaded = perform();
  if (!loaded)
    return nullptr;
  mlir::scf::YieldOp::create(builder, loaded);
  builder.setInsertionPointToStart(branch.elseBlock());
  mlir::scf::YieldOp::create(builder, LLVM::ZeroOp::create(builder, access.type).getResult());
  return branch.getResult(0);
}

namespace {

Value lowerLibm(ImplicitLocOpBuilder &builder, simt::LibmOp op) {
  llvm::StringRef function = op.getFunction();
  function.consume_front("fast_");
  if (function != "rcp" && function != "rsqrt")
    return callExternal(builder, libmName(function, op.getType()), op.getType(), op.getInputs());
  Value input = op.getInputs().front();
  return arith::DivFOp::create(
      builder, arith::ConstantOp::create(builder, builder.getFloatAttr(op.getType(), 1)),
      function == "rcp" ? input : mlir::math::SqrtOp::create(builder, input));
}

/// LLVM's own saturating conversion would not be vectorised.
Value lowerTruncate(ImplicitLocOpBuilder &builder, simt::TruncateOp op) {
  using Limits = std::numeric_limits<int32_t>;
  Value result = arith::FPToSIOp::create(builder, op.getType(), op.getInput());
  auto unless = [&](arith::CmpFPredicate test, float bound, int32_t instead) {
    Value limit = arith::ConstantOp::create(builder, builder.getF32FloatAttr(bound));
    result = arith::SelectOp::create(
        builder, arith::CmpFOp::create(builder, test, op.getInput(), limit),
        arith::ConstantOp::create(builder, builder.getI32IntegerAttr(instead)), result);
  };
  unless(arith::CmpFPredicate::OGE, 0x1p31F, Limits::max());
  unless(arith::CmpFPredicate::OLE, -0x1p31F, Limits::min());
  unless(arith::CmpFPredicate::UNO, 0, 0);
  return result;
}

} // namespace

void lowerHostArithmetic(mlir::Operation *root) {
  replaceEach<simt::LibmOp>(root, lowerLibm);
  replaceEach<simt::TruncateOp>(root, lowerTruncate);
}

} // namespace fusec::compiler
