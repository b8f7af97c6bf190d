// Lowers a kernel to the nvvm and llvm dialects.

#include "compiler/target/nvptx/accesses.h"
#include "compiler/target/nvptx/tile_copies.h"
#include "compiler/target/target.h"
#include "runtime/core/tensor_maps.h"

#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StringSwitch.h"

namespace fusec::compiler {
namespace {

namespace LLVM = mlir::LLVM;
using mlir::ImplicitLocOpBuilder;
using mlir::Value;

constexpr llvm::StringLiteral kSharedSymbol = "fusec_shared";
constexpr int kSlotBytes = 8;
/// Those of a CUtensorMap.
constexpr int kTensorMapBytes = 128, kTensorMapAlignment = 64;

/// libdevice's hypot may be an ulp too high, and so overflow, where one side is too small to count.
Value longerSideIfAlone(ImplicitLocOpBuilder &builder, mlir::ValueRange sides, Value otherwise) {
  namespace arith = mlir::arith;
  auto type = llvm::cast<mlir::FloatType>(otherwise.getType());
  Value a = LLVM::FAbsOp::create(builder, sides[0]), b = LLVM::FAbsOp::create(builder, sides[1]);
  Value scale = arith::ConstantOp::create(
      builder, builder.getFloatAttr(
                   type, std::ldexp(1, static_cast<int>(type.getFPMantissaWidth() / 2 + 1))));
  for (auto [longer, shorter] : {std::pair(a, b), std::pair(b, a)}) {
    Value alone = arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT,
                                        arith::MulFOp::create(builder, shorter, scale), longer);
    otherwise = arith::SelectOp::create(builder, alone, longer, otherwise);
  }
  return otherwise;
}

Value lowerLibm(ImplicitLocOpBuilder &builder, simt::LibmOp op) {
  llvm::StringRef instruction = llvm::StringSwitch<llvm::StringRef>(op.getFunction())
                                    .Case("fast_exp2", "ex2")
                                    .Case("fast_log2", "lg2")
                                    .Case("fast_rcp", "rcp")
                                    .Case("fast_rsqrt", "rsqrt")
                                    .Default("");
  if (instruction.empty()) {
    Value result = callExternal(builder, "__nv_" + libmName(op.getFunction(), op.getType()),
                                op.getType(), op.getInputs());
    return op.getFunction() == "hypot" ? longerSideIfAlone(builder, op.getInputs(), result)
                                       : result;
  }
  return assembly(builder, op.getType(), op.getInputs(),
                  instruction.str() + ".approx.ftz.f32 $0, $1;", "=f,f", false);
}

Value lowerTruncate(ImplicitLocOpBuilder &builder, simt::TruncateOp op) {
  return assembly(builder, op.getType(), op.getInput(), "cvt.rzi.s32.f32 $0, $1;", "=r,f", false);
}

Value lowerShared(ImplicitLocOpBuilder &builder, simt::SharedOp op) {
  auto module = op->getParentOfType<mlir::gpu::GPUModuleOp>();
  auto memory = module.lookupSymbol<LLVM::GlobalOp>(kSharedSymbol);
  if (!memory) {
    auto top = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), module.getBody());
    memory = LLVM::GlobalOp::create(top, LLVM::LLVMArrayType::get(top.getI8Type(), 0), false,
                                    LLVM::Linkage::External, kSharedSymbol, nullptr,
                                    rt::kTileAlignment, kSharedSpace);
  }
  Value start = LLVM::AddressOfOp::create(builder, memory);
  Value own =
      LLVM::GEPOp::create(builder, start.getType(), builder.getI8Type(), start, op.getOffset());
  if (!op.getRank())
    return own;
  return mlir::NVVM::MapaOp::create(
      builder, LLVM::LLVMPointerType::get(op.getContext(), kClusterSpace), own, op.getRank());
}

Value lowerClusterBarrier(ImplicitLocOpBuilder &builder, simt::ClusterBarrierOp op) {
  if (op.getRelaxed())
    mlir::NVVM::ClusterArriveRelaxedOp::create(builder, /*aligned=*/nullptr);
  else
    mlir::NVVM::ClusterArriveOp::create(builder, /*aligned=*/nullptr);
  mlir::NVVM::ClusterWaitOp::create(builder, /*aligned=*/nullptr);
  return nullptr;
}

Value allLanes(ImplicitLocOpBuilder &builder) {
  return LLVM::ConstantOp::create(builder, builder.getI32Type(), -1);
}

/// This and the next become intrinsics, which unlike assembly are convergent for LLVM.
Value lowerBallot(ImplicitLocOpBuilder &builder, simt::BallotOp op) {
  return mlir::NVVM::VoteSyncOp::create(builder, op.getType(), allLanes(builder), op.getCondition(),
                                        mlir::NVVM::VoteSyncKind::ballot);
}

Value lowerWarpBarrier(ImplicitLocOpBuilder &builder, simt::WarpBarrierOp) {
  mlir::NVVM::SyncWarpOp::create(builder, allLanes(builder));
  return nullptr;
}

/// A parameter that the kernel reads through its address.
struct Aggregate {
  mlir::StringAttr kernel;
  unsigned position;
  int bytes, alignment;
};

/// This must follow the conversion of gpu.func, which would drop the attributes.
void passByValue(mlir::gpu::GPUModuleOp module, const Aggregate &aggregate) {
  mlir::Builder builder(module);
  auto bytes = LLVM::LLVMArrayType::get(builder.getI8Type(), aggregate.bytes);
  mlir::NamedAttribute attributes[] = {
      {LLVM::LLVMDialect::getByValAttrName(), mlir::TypeAttr::get(bytes)},
      {LLVM::LLVMDialect::getAlignAttrName(), builder.getI64IntegerAttr(aggregate.alignment)},
      // Without this, LLVM would copy it to local memory, where a tile copy cannot read it.
      {mlir::NVVM::NVVMDialect::getGridConstantAttrName(), builder.getUnitAttr()}};
  module.lookupSymbol<LLVM::LLVMFuncOp>(aggregate.kernel)
      .setArgAttrs(aggregate.position, attributes);
}

Value lowerSlot(ImplicitLocOpBuilder &builder, simt::SlotOp op) {
  mlir::Type global = LLVM::LLVMPointerType::get(op.getContext(), kGlobalSpace);
  return loadSlot(builder, op.getType().isInteger() ? op.getType() : global,
                  op.getSlotsMutable().get(), Value(op.getPosition()));
}

void lowerSignature(mlir::gpu::GPUFuncOp kernel, llvm::SmallVector<Aggregate> &aggregates) {
  for (mlir::BlockArgument parameter : kernel.getArguments()) {
    auto byAddress = [&](int bytes, int alignment) {
      aggregates.push_back({kernel.getNameAttr(), parameter.getArgNumber(), bytes, alignment});
      parameter.setType(LLVM::LLVMPointerType::get(kernel.getContext()));
    };
    if (llvm::isa<simt::GlobalType>(parameter.getType()))
      parameter.setType(LLVM::LLVMPointerType::get(kernel.getContext(), kGlobalSpace));
    else if (llvm::isa<simt::TensorMapType>(parameter.getType()))
      byAddress(kTensorMapBytes, kTensorMapAlignment);
    else if (auto slots = llvm::dyn_cast<simt::SlotsType>(parameter.getType()))
      byAddress(slots.getCount() * kSlotBytes, kSlotBytes);
  }
  kernel.setFunctionType(
      mlir::FunctionType::get(kernel.getContext(), kernel.front().getArgumentTypes(), {}));
  if (mlir::Attribute registers = kernel->removeAttr(simt::kRegistersAttr))
    kernel->setAttr(mlir::NVVM::NVVMDialect::getMaxnregAttrName(), registers);
  if (auto threads =
          llvm::cast_if_present<mlir::IntegerAttr>(kernel->removeAttr(simt::kThreadsAttr)))
    kernel->setAttr(mlir::NVVM::NVVMDialect::getMaxntidAttrName(),
                    mlir::Builder(kernel).getDenseI32ArrayAttr(static_cast<int>(threads.getInt())));
  if (mlir::Attribute blocks = kernel->removeAttr(simt::kBlocksAttr))
    kernel->setAttr(mlir::NVVM::NVVMDialect::getMinctasmAttrName(), blocks);
}

void forbidUnrolling(mlir::scf::ForOp loop) {
  if (!loop->removeAttr(simt::kRolledAttr))
    return;
  mlir::MLIRContext *context = loop.getContext();
  auto never = LLVM::LoopUnrollAttr::get(context, mlir::BoolAttr::get(context, true), {}, {}, {},
                                         {}, {}, {});
  loop->setAttr("loop_annotation",
                LLVM::LoopAnnotationAttr::get(context, {}, {}, {}, never, {}, {}, {}, {}, {}, {},
                                              {}, {}, {}, {}, {}));
}

class LowerToNvvm
    : public mlir::PassWrapper<LowerToNvvm, mlir::OperationPass<mlir::gpu::GPUModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerToNvvm)

  explicit LowerToNvvm(int arch) : arch(arch) {}

  llvm::StringRef getArgument() const override { return "simt-lower-to-nvvm"; }
  llvm::StringRef getDescription() const override { return "Lower kernels to nvvm and llvm"; }
  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    registry.insert<mlir::arith::ArithDialect, mlir::scf::SCFDialect>();
    insertTargetDialects(registry);
  }

  void runOnOperation() override {
    mlir::gpu::GPUModuleOp module = getOperation();
    if (failed(checkAtomics(module)))
      return signalPassFailure();

    llvm::SmallVector<Aggregate> aggregates;
    for (auto kernel : module.getOps<mlir::gpu::GPUFuncOp>())
      lowerSignature(kernel, aggregates);
    replaceEach<simt::SlotOp>(module, lowerSlot);
    replaceEach<simt::SharedOp>(module, lowerShared);
    replaceEach<simt::ClusterBarrierOp>(module, lowerClusterBarrier);
    replaceEach<simt::WarpBarrierOp>(module, lowerWarpBarrier);
    replaceEach<simt::BallotOp>(module, lowerBallot);
    replaceEach<simt::LibmOp>(module, lowerLibm);
    replaceEach<simt::TruncateOp>(module, lowerTruncate);
    module.walk(forbidUnrolling);
    module.walk([](simt::SiteOp op) { op.erase(); });
    lowerPrints(module, "vprintf");
    lowerAccessesToPtx(module);
    lowerTileCopiesToPtx(module, arch);
    if (failed(convertToLlvm(module, [](auto &converter, auto &patterns) {
          mlir::populateGpuToNVVMConversionPatterns(converter, patterns);
        })))
      return signalPassFailure();
    for (const Aggregate &aggregate : aggregates)
      passByValue(module, aggregate);
  }

private:
  int arch;
};

} // namespace

std::unique_ptr<mlir::Pass> createLowerToNvvmPass(int arch) {
  return std::make_unique<LowerToNvvm>(arch);
}

} // namespace fusec::compiler
