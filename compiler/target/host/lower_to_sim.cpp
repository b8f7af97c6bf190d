// Lowers a kernel, as it was scheduled for the GPU, to a function that runs one of its threads on
// the host. All that involves other threads, and every access, goes through the simulator
// (runtime/host/host_abi.h).

#include "compiler/target/lowering.h"
#include "compiler/target/target.h"
#include "runtime/host/host_abi.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace fusec::compiler {
namespace {

namespace arith = mlir::arith;
namespace gpu = mlir::gpu;
namespace LLVM = mlir::LLVM;
using mlir::ImplicitLocOpBuilder;
using mlir::Value;

Value int32(ImplicitLocOpBuilder &builder, int64_t value) {
  return LLVM::ConstantOp::create(builder, builder.getI32Type(), value);
}

/// The slot that each pointer was read from.
using Slots = llvm::DenseMap<Value, int>;

/// Replaces a kernel by a function that reads its parameters from an array of slots.
void lowerSignature(gpu::GPUFuncOp kernel, Slots &slots) {
  ImplicitLocOpBuilder builder(kernel.getLoc(), kernel);
  auto pointer = builder.getType<LLVM::LLVMPointerType>();
  auto entry = LLVM::LLVMFuncOp::create(
      builder, kernel.getName(),
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(), {pointer}));
  entry.getBody().takeBody(kernel.getBody());
  kernel.erase();

  mlir::Block &body = entry.front();
  unsigned count = body.getNumArguments();
  Value array = body.addArgument(pointer, entry.getLoc());
  builder.setInsertionPointToStart(&body);
  for (mlir::BlockArgument parameter : body.getArguments().drop_back()) {
    auto slot = static_cast<int32_t>(parameter.getArgNumber());
    Value address =
        LLVM::GEPOp::create(builder, pointer, builder.getI64Type(), array, LLVM::GEPArg(slot));
    bool isPointer = llvm::isa<simt::GlobalType>(parameter.getType());
    Value value = LLVM::LoadOp::create(builder, isPointer ? pointer : parameter.getType(), address);
    parameter.replaceAllUsesWith(value);
    slots[value] = slot;
  }
  body.eraseArguments(0, count);
}

Value lowerAccess(ImplicitLocOpBuilder &builder, const Access &access, const Slots &slots) {
  auto perform = [&] {
    Value address = access.address(builder);
    callExternal(builder, "fusec_sim_access", nullptr,
                 {int32(builder, slots.lookup_or(access.pointer, rt::kSharedSlot)), address,
                  int32(builder, access.bytes()), int32(builder, access.stored != nullptr)});
    return access.perform(builder, address);
  };
  if (!access.mask)
    return perform();

  mlir::TypeRange results = access.stored ? mlir::TypeRange() : mlir::TypeRange(access.type);
  auto branch = mlir::scf::IfOp::create(builder, results, access.mask, !access.stored);
  builder.setInsertionPointToStart(branch.thenBlock());
  Value loaded = perform();
  if (!loaded)
    return nullptr;
  mlir::scf::YieldOp::create(builder, loaded);
  builder.setInsertionPointToStart(branch.elseBlock());
  mlir::scf::YieldOp::create(builder, LLVM::ZeroOp::create(builder, access.type).getResult());
  return branch.getResult(0);
}

/// The host computes exactly what the GPU would approximate.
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

Value simId(ImplicitLocOpBuilder &builder, int which) {
  return callExternal(builder, "fusec_sim_id", builder.getI32Type(), int32(builder, which));
}

template <class Op>
void lowerIds(gpu::GPUModuleOp module, rt::SimId first) {
  replaceEach<Op>(module, [&](ImplicitLocOpBuilder &builder, Op op) -> Value {
    return arith::IndexCastOp::create(builder, builder.getIndexType(),
                                      simId(builder, first + static_cast<int>(op.getDimension())));
  });
}

Value lowerShuffle(ImplicitLocOpBuilder &builder, gpu::ShuffleOp op) {
  Value lane = arith::AndIOp::create(
      builder, arith::XOrIOp::create(builder, simId(builder, rt::kThreadId), op.getOffset()),
      int32(builder, simt::kWarpThreads - 1));
  return callExternal(builder, "fusec_sim_shuffle", builder.getI32Type(), {op.getValue(), lane});
}

bool isModelled(gpu::ShuffleOp op) {
  return op.getMode() == gpu::ShuffleMode::XOR && op.getValue().getType().isInteger(32) &&
         op.getValid().use_empty();
}

class LowerToSim : public mlir::PassWrapper<LowerToSim, mlir::OperationPass<gpu::GPUModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerToSim)

  llvm::StringRef getArgument() const override { return "simt-lower-to-sim"; }
  llvm::StringRef getDescription() const override {
    return "Lower kernels to host functions that call the simulator";
  }
  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, mlir::math::MathDialect, mlir::scf::SCFDialect>();
    insertTargetDialects(registry);
  }

  void runOnOperation() override {
    gpu::GPUModuleOp module = getOperation();
    auto check = [](gpu::ShuffleOp op) -> mlir::WalkResult {
      return isModelled(op) ? mlir::success()
                            : op.emitOpError("is simulated only as an xor of i32");
    };
    if (module.walk(check).wasInterrupted())
      return signalPassFailure();

    Slots slots;
    for (auto kernel : llvm::make_early_inc_range(module.getOps<gpu::GPUFuncOp>()))
      lowerSignature(kernel, slots);
    replaceEach<gpu::ReturnOp>(module, [](ImplicitLocOpBuilder &builder, gpu::ReturnOp) {
      LLVM::ReturnOp::create(builder, mlir::ValueRange());
      return Value();
    });
    lowerIds<gpu::ThreadIdOp>(module, rt::kThreadId);
    lowerIds<gpu::BlockIdOp>(module, rt::kBlockId);
    lowerIds<gpu::BlockDimOp>(module, rt::kBlockSize);
    lowerIds<gpu::GridDimOp>(module, rt::kGridSize);
    replaceEach<gpu::ShuffleOp>(module, lowerShuffle);
    replaceEach<gpu::BarrierOp>(module, [](ImplicitLocOpBuilder &builder, gpu::BarrierOp) {
      return callExternal(builder, "fusec_sim_barrier", nullptr, {});
    });
    replaceEach<simt::SharedOp>(module, [](ImplicitLocOpBuilder &builder, simt::SharedOp op) {
      auto pointer = builder.getType<LLVM::LLVMPointerType>();
      return LLVM::GEPOp::create(builder, pointer, builder.getI8Type(),
                                 callExternal(builder, "fusec_sim_shared", pointer, {}),
                                 LLVM::GEPArg(static_cast<int32_t>(op.getOffset())));
    });
    replaceEach<simt::LibmOp>(module, lowerLibm);
    replaceAccesses(module, [&](ImplicitLocOpBuilder &builder, const Access &access) {
      return lowerAccess(builder, access, slots);
    });
    if (failed(convertToLlvm(module)))
      signalPassFailure();
  }
};

} // namespace

std::unique_ptr<mlir::Pass> createLowerToSimPass() { return std::make_unique<LowerToSim>(); }

} // namespace fusec::compiler
