// Lowers a kernel, as it was scheduled for the GPU, to a function that runs one of its threads on
// the host. All that involves other threads, and every access, goes through the simulator
// (runtime/host/host_abi.h).

#include "compiler/target/host/lower_host.h"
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

Value lowerAccess(ImplicitLocOpBuilder &builder, const Access &access, const Slots &slots) {
  return underMask(builder, access, [&] {
    Value address = access.address(builder);
    callExternal(builder, "fusec_sim_access", nullptr,
                 {int32(builder, slots.lookup_or(access.pointer, rt::kSharedSlot)), address,
                  int32(builder, access.bytes()), int32(builder, access.stored != nullptr)});
    return access.perform(builder, address);
  });
}

Value lowerShared(ImplicitLocOpBuilder &builder, simt::SharedOp op) {
  auto pointer = builder.getType<LLVM::LLVMPointerType>();
  Value start = op.getRank()
                    ? callExternal(builder, "fusec_sim_cluster_shared", pointer, op.getRank())
                    : callExternal(builder, "fusec_sim_shared", pointer, {});
  return LLVM::GEPOp::create(builder, pointer, builder.getI8Type(), start, op.getOffset());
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

    Slots slots = lowerSignatures(module);
    lowerIds<gpu::ThreadIdOp>(module, rt::kThreadId);
    lowerIds<gpu::BlockIdOp>(module, rt::kBlockId);
    lowerIds<gpu::BlockDimOp>(module, rt::kBlockSize);
    lowerIds<gpu::GridDimOp>(module, rt::kGridSize);
    replaceEach<gpu::ShuffleOp>(module, lowerShuffle);
    replaceEach<gpu::BarrierOp>(module, [](ImplicitLocOpBuilder &builder, gpu::BarrierOp) {
      return callExternal(builder, "fusec_sim_barrier", nullptr, {});
    });
    replaceEach<simt::ClusterBarrierOp>(
        module, [](ImplicitLocOpBuilder &builder, simt::ClusterBarrierOp) {
          return callExternal(builder, "fusec_sim_cluster_barrier", nullptr, {});
        });
    replaceEach<simt::SharedOp>(module, lowerShared);
    replaceEach<simt::LibmOp>(module, lowerHostLibm);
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
