// Lowers a kernel whose blocks are one thread to a function that runs one block. Its loops of lanes
// are marked as parallel, so that LLVM vectorises them without having to prove anything.

#include "compiler/target/host/lower_host.h"
#include "compiler/target/host/vector_maths.h"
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

void markParallel(mlir::scf::ForOp loop) {
  mlir::MLIRContext *context = loop.getContext();
  mlir::Builder builder(context);
  auto group = LLVM::AccessGroupAttr::get(context);
  bool calls = false;
  loop.walk([&](mlir::Operation *op) {
    calls |= llvm::isa<LLVM::CallOp>(op);
    if (llvm::isa<LLVM::LoadOp, LLVM::StoreOp>(op))
      llvm::cast<LLVM::AccessGroupOpInterface>(op).setAccessGroups(builder.getArrayAttr(group));
  });
  // The maths functions come in one width. Strips can be short, so vectors are not interleaved.
  auto vectorize = LLVM::LoopVectorizeAttr::get(
      context, builder.getBoolAttr(false), {}, {},
      calls ? builder.getI32IntegerAttr(kMathsLanes) : nullptr, {}, {}, {});
  auto interleave = LLVM::LoopInterleaveAttr::get(context, builder.getI32IntegerAttr(1));
  loop->setAttr("loop_annotation",
                LLVM::LoopAnnotationAttr::get(context, {}, vectorize, interleave, {}, {}, {}, {},
                                              {}, {}, {}, {}, {}, {}, {}, {group}));
}

/// A loop that ignores its counter has nothing to vectorise. LLVM would find that out in a time
/// that doubles with each level of a chain such as x = x * x + x.
void keepScalar(mlir::scf::ForOp loop) {
  mlir::MLIRContext *context = loop.getContext();
  auto vectorize = LLVM::LoopVectorizeAttr::get(context, mlir::BoolAttr::get(context, true), {}, {},
                                                {}, {}, {}, {});
  loop->setAttr("loop_annotation",
                LLVM::LoopAnnotationAttr::get(context, {}, vectorize, {}, {}, {}, {}, {}, {}, {},
                                              {}, {}, {}, {}, {}, {}));
}

class LowerToCpu : public mlir::PassWrapper<LowerToCpu, mlir::OperationPass<gpu::GPUModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerToCpu)

  llvm::StringRef getArgument() const override { return "simt-lower-to-cpu"; }
  llvm::StringRef getDescription() const override {
    return "Lower a kernel of one-thread blocks to a host function";
  }
  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, mlir::math::MathDialect, mlir::scf::SCFDialect>();
    insertTargetDialects(registry);
  }

  void runOnOperation() override {
    gpu::GPUModuleOp module = getOperation();
    if (!llvm::hasSingleElement(module.getOps<gpu::GPUFuncOp>())) {
      module.emitOpError("must hold exactly one kernel");
      return signalPassFailure();
    }
    auto parameters = static_cast<int>(lowerSignatures(module).size());
    auto entry = *module.getOps<LLVM::LLVMFuncOp>().begin();
    auto top = ImplicitLocOpBuilder::atBlockBegin(entry.getLoc(), &entry.front());
    auto id = [&](rt::CpuSlot slot) -> Value {
      return arith::IndexCastOp::create(top, top.getIndexType(),
                                        readSlot(top, top.getI32Type(), parameters + slot));
    };
    replaceEach<gpu::BlockIdOp>(module, [&](ImplicitLocOpBuilder &, gpu::BlockIdOp op) {
      top.setInsertionPointToStart(&entry.front());
      return id(op.getDimension() == gpu::Dimension::x ? rt::kCpuBlockX : rt::kCpuBlockY);
    });
    top.setInsertionPointToStart(&entry.front());
    replaceEach<gpu::GridDimOp>(
        module, [&](ImplicitLocOpBuilder &, gpu::GridDimOp) { return id(rt::kCpuGridY); });

    auto pointer = top.getType<LLVM::LLVMPointerType>();
    Value shared = LLVM::AllocaOp::create(
        top, pointer, top.getI8Type(),
        LLVM::ConstantOp::create(top, top.getI32Type(), simt::kCpuSharedBytes), /*alignment=*/64);
    replaceEach<simt::SharedOp>(module, [&](ImplicitLocOpBuilder &builder, simt::SharedOp op) {
      return LLVM::GEPOp::create(builder, pointer, builder.getI8Type(), shared, op.getOffset());
    });
    lowerHostArithmetic(module);
    replaceAccesses(module, [](ImplicitLocOpBuilder &builder, const Access &access) {
      return underMask(builder, access,
                       [&] { return access.perform(builder, access.address(builder)); });
    });
    module.walk([](mlir::scf::ForOp loop) {
      bool hasLanes = loop->removeAttr(simt::kLanesAttr) != nullptr;
      if (loop.getInductionVar().use_empty())
        keepScalar(loop);
      else if (hasLanes)
        markParallel(loop);
    });
    if (failed(convertForHost(module)))
      signalPassFailure();
  }
};

} // namespace

std::unique_ptr<mlir::Pass> createLowerToCpuPass() { return std::make_unique<LowerToCpu>(); }

} // namespace fusec::compiler
