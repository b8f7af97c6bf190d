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

Value slotOf(ImplicitLocOpBuilder &builder, Value pointer, const Slots &slots) {
  std::variant<int, Value> slot = slots.lookup_or(pointer, rt::kSharedSlot);
  const int *fixed = std::get_if<int>(&slot);
  return fixed ? int32(builder, *fixed) : std::get<Value>(slot);
}

/// Tells the simulator of an access, and gives its address.
Value announce(ImplicitLocOpBuilder &builder, const Access &access, rt::SimAccess kind,
               const Slots &slots) {
  Value address = access.address(builder);
  callExternal(builder, "fusec_sim_access", nullptr,
               {slotOf(builder, access.pointer, slots), address, int32(builder, access.bytes()),
                int32(builder, kind)});
  return address;
}

/// No other thread runs between the load and the store.
Value lowerAtomic(ImplicitLocOpBuilder &builder, simt::AtomicOp op, const Slots &slots) {
  Access read = readOf(op);
  return underMask(builder, read, [&] {
    Value address = announce(builder, read, rt::kSimAtomic, slots);
    Value held = read.perform(builder, address);
    Access write = read;
    write.stored =
        op.getKind() == arith::AtomicRMWKind::assign
            ? op.getValue()
            : arith::getReductionOp(op.getKind(), builder, op.getLoc(), held, op.getValue());
    write.perform(builder, address);
    return held;
  });
}

Value lowerCompareExchange(ImplicitLocOpBuilder &builder, simt::CompareExchangeOp op,
                           Value address) {
  constexpr auto kRelaxed = LLVM::AtomicOrdering::monotonic;
  Value outcome = LLVM::AtomicCmpXchgOp::create(builder, address, op.getExpected(), op.getValue(),
                                                kRelaxed, kRelaxed);
  return LLVM::ExtractValueOp::create(builder, outcome, 0);
}

/// Where no thread gives way, but blocks run at the same time.
Value lowerHostAtomic(ImplicitLocOpBuilder &builder, simt::AtomicOp op) {
  using enum arith::AtomicRMWKind;
  using Host = LLVM::AtomicBinOp;
  static constexpr std::pair<arith::AtomicRMWKind, Host> kKinds[] = {
      {assign, Host::xchg}, {addi, Host::add},          {addf, Host::fadd},
      {mins, Host::min},    {maxs, Host::max},          {minu, Host::umin},
      {maxu, Host::umax},   {minimumf, Host::fminimum}, {maximumf, Host::fmaximum},
      {ori, Host::_or},     {andi, Host::_and},         {xori, Host::_xor}};
  Host kind = llvm::find_if(kKinds, [&](auto row) { return row.first == op.getKind(); })->second;
  Access read = readOf(op);
  return underMask(builder, read, [&]() -> Value {
    return LLVM::AtomicRMWOp::create(builder, kind, read.address(builder), op.getValue(),
                                     LLVM::AtomicOrdering::monotonic);
  });
}

Value lowerAwait(ImplicitLocOpBuilder &builder, const Access &read, const Slots &slots) {
  return underMask(builder, read, [&] {
    return read.perform(builder, announce(builder, read, rt::kSimAwait, slots));
  });
}

Value lowerShared(ImplicitLocOpBuilder &builder, simt::SharedOp op) {
  auto pointer = builder.getType<LLVM::LLVMPointerType>();
  Value start = op.getRank()
                    ? callExternal(builder, "fusec_sim_cluster_shared", pointer, op.getRank())
                    : callExternal(builder, "fusec_sim_shared", pointer, {});
  return LLVM::GEPOp::create(builder, pointer, builder.getI8Type(), start, op.getOffset());
}

/// Calls one of the simulator's functions that give nothing, where `mask` holds or is null.
Value callIf(ImplicitLocOpBuilder &builder, Value mask, llvm::StringRef function,
             mlir::ValueRange arguments) {
  mlir::OpBuilder::InsertionGuard guard(builder);
  if (mask)
    builder.setInsertionPointToStart(
        mlir::scf::IfOp::create(builder, mask, /*withElseRegion=*/false).thenBlock());
  return callExternal(builder, function, nullptr, arguments);
}

Value lowerCopyTile(ImplicitLocOpBuilder &builder, simt::CopyTileOp op, const Slots &slots) {
  return callIf(builder, op.getMask(), "fusec_sim_copy_tile",
                {slotOf(builder, op.getMapMutable().get(), slots),
                 onStack(builder, op.getCoordinates()),
                 int32(builder, std::ssize(op.getCoordinates())), op.getDestinationMutable().get(),
                 op.getMbarrierMutable().get(), int32(builder, op.getBytes())});
}

Value lowerMbarrierInit(ImplicitLocOpBuilder &builder, simt::MbarrierInitOp op) {
  return callIf(builder, op.getMask(), "fusec_sim_mbarrier_init",
                {op.getMbarrierMutable().get(), int32(builder, op.getArrivals())});
}

Value lowerMbarrierWait(ImplicitLocOpBuilder &builder, simt::MbarrierWaitOp op) {
  return callExternal(builder, "fusec_sim_mbarrier_wait", nullptr,
                      {op.getMbarrierMutable().get(), op.getParity()});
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
  Value lane = op.getOffset();
  if (op.getMode() == gpu::ShuffleMode::XOR)
    lane = arith::XOrIOp::create(builder, simId(builder, rt::kThreadId), lane);
  return callExternal(builder, "fusec_sim_shuffle", builder.getI32Type(), {op.getValue(), lane});
}

bool isModelled(gpu::ShuffleOp op) {
  return llvm::is_contained({gpu::ShuffleMode::XOR, gpu::ShuffleMode::IDX}, op.getMode()) &&
         op.getValue().getType().isInteger(32) && op.getValid().use_empty();
}

Value lowerBallot(ImplicitLocOpBuilder &builder, simt::BallotOp op) {
  Value vote = arith::ExtUIOp::create(builder, builder.getI32Type(), op.getCondition());
  return callExternal(builder, "fusec_sim_ballot", builder.getI32Type(), vote);
}

template <class Op>
void lowerBarriers(gpu::GPUModuleOp module, llvm::StringRef function) {
  replaceEach<Op>(module, [&](ImplicitLocOpBuilder &builder, Op) {
    return callExternal(builder, function, nullptr, {});
  });
}

class LowerToSim : public mlir::PassWrapper<LowerToSim, mlir::OperationPass<gpu::GPUModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerToSim)

  explicit LowerToSim(bool checks) : checks(checks) {}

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
                            : op.emitOpError("is simulated only as an xor or an idx of i32");
    };
    if (module.walk(check).wasInterrupted() || failed(checkAtomics(module)))
      return signalPassFailure();

    Slots slots = lowerSignatures(module);
    lowerIds<gpu::ThreadIdOp>(module, rt::kThreadId);
    // A GPU starts blocks in the order of their numbers, and one that awaits others relies on it.
    bool awaits =
        module.walk([](simt::AwaitOp) { return mlir::WalkResult::interrupt(); }).wasInterrupted();
    lowerIds<gpu::BlockIdOp>(module, awaits ? rt::kStartOrder : rt::kBlockId);
    lowerIds<gpu::BlockDimOp>(module, rt::kBlockSize);
    lowerIds<gpu::GridDimOp>(module, rt::kGridSize);
    replaceEach<gpu::ShuffleOp>(module, lowerShuffle);
    replaceEach<simt::BallotOp>(module, lowerBallot);
    lowerBarriers<simt::WarpBarrierOp>(module, "fusec_sim_warp_barrier");
    lowerBarriers<gpu::BarrierOp>(module, "fusec_sim_barrier");
    lowerBarriers<simt::ClusterBarrierOp>(module, "fusec_sim_cluster_barrier");
    replaceEach<simt::SharedOp>(module, lowerShared);
    lowerHostArithmetic(module);
    lowerPrints(module, "fusec_print");
    replaceEach<simt::SiteOp>(module, [](ImplicitLocOpBuilder &builder, simt::SiteOp op) {
      return callExternal(builder, "fusec_sim_site", nullptr, int32(builder, op.getSite()));
    });
    auto addressOf = [&](ImplicitLocOpBuilder &builder, const Access &access, rt::SimAccess kind) {
      return checks ? announce(builder, access, kind, slots) : access.address(builder);
    };
    replaceAccesses(module, [&](ImplicitLocOpBuilder &builder, const Access &access) {
      return underMask(builder, access, [&] {
        rt::SimAccess kind = access.stored ? rt::kSimWrite : rt::kSimRead;
        return access.perform(builder, addressOf(builder, access, kind));
      });
    });
    replaceEach<simt::AtomicOp>(module, [&](ImplicitLocOpBuilder &builder, simt::AtomicOp op) {
      return checks ? lowerAtomic(builder, op, slots) : lowerHostAtomic(builder, op);
    });
    replaceEach<simt::CompareExchangeOp>(
        module, [&](ImplicitLocOpBuilder &builder, simt::CompareExchangeOp op) {
          return lowerCompareExchange(builder, op, addressOf(builder, readOf(op), rt::kSimAtomic));
        });
    replaceAwaits(module, [&](ImplicitLocOpBuilder &builder, llvm::ArrayRef<Access> reads) {
      return llvm::map_to_vector<6>(
          reads, [&](const Access &read) { return lowerAwait(builder, read, slots); });
    });
    replaceEach<simt::MbarrierInitOp>(module, lowerMbarrierInit);
    replaceEach<simt::MbarrierWaitOp>(module, lowerMbarrierWait);
    replaceEach<simt::CopyTileOp>(module, [&](ImplicitLocOpBuilder &builder, simt::CopyTileOp op) {
      return lowerCopyTile(builder, op, slots);
    });
    module.walk([](simt::PrefetchOp op) { op.erase(); });
    if (failed(convertForHost(module)))
      signalPassFailure();
  }

private:
  bool checks;
};

} // namespace

std::unique_ptr<mlir::Pass> createLowerToSimPass(bool checks) {
  return std::make_unique<LowerToSim>(checks);
}

} // namespace fusec::compiler
