// Schedules a fusion as one kernel, or as two if its reductions are split or its scans look back.

#include "compiler/schedule/schedule.h"

#include "compiler/analysis/layouts.h"
#include "compiler/schedule/bundle.h"
#include "compiler/schedule/sort/sort.h"
#include "compiler/schedule/split.h"
#include "compiler/schedule/stencil/stencil.h"
#include "compiler/schedule/sweep_emitter.h"
#include "dialects/simt/ops.h"

#include "llvm/ADT/StringMap.h"

namespace fusec::compiler {
namespace {

/// Clears so many new words of the arena.
Nest zeros(int64_t words, int64_t &arenaBytes) {
  Nest nest{{words, 1, 1}, {arenaLayout(arenaBytes, DType::Int64, {words})}};
  arenaBytes += static_cast<int64_t>(llvm::alignTo(words * sizeof(int64_t), rt::kArenaAlignment));
  nest.add({{NodeKind::Store, DType::Int64, {nest.add({{NodeKind::Constant, DType::Int64}})}},
            0,
            nest.variable(kRow)});
  return nest;
}

void scheduleNest(const Nest &nest, const CostModel &cost, Schedule &schedule) {
  // Reductions across the rows are always split, and any number of ways shows how many it should
  // be.
  int64_t unused = 0;
  Tiled whole = tile(nest.reducesAcrossRows() ? split(nest, 2, true, unused).partial : nest, cost);
  if (whole.looksBack()) {
    Nest clearing = zeros(whole.lookBackWords(), schedule.arenaBytes);
    whole.space.nest.arrays.push_back(clearing.arrays.front());
    schedule.calls.push_back(abstract(tile(clearing, cost), cost.target));
    schedule.calls.back().note.cut =
        "it clears the totals that the next kernel's blocks look back at";
  }
  if (whole.tiling.splits == 1) {
    schedule.calls.push_back(abstract(whole, cost.target));
    return;
  }
  auto [partial, total] =
      split(nest, whole.tiling.splits, whole.tiling.rowsAdjacent || nest.reducesAcrossRows(),
            schedule.arenaBytes);
  schedule.calls.push_back(abstract(tile(partial, cost), cost.target));
  schedule.calls.back().note.cut =
      "its rows are few, so blocks share them, and the next kernel joins the shares";
  schedule.calls.push_back(abstract(tile(total, cost), cost.target));
}

class SchedulePass : public mlir::PassWrapper<SchedulePass, mlir::OperationPass<mlir::ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SchedulePass)

  explicit SchedulePass(const rt::Target &target) : target(target) {}

  llvm::StringRef getArgument() const override { return "fuse-schedule"; }
  llvm::StringRef getDescription() const override {
    return "Emit each fusion's kernels in the gpu dialect";
  }
  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    insertKernelDialects(registry);
  }

  void runOnOperation() override {
    auto builder = mlir::OpBuilder::atBlockEnd(getOperation().getBody());
    llvm::StringMap<std::string> names;
    for (auto function : getOperation().getOps<mlir::func::FuncOp>()) {
      for (auto fusion : function.getOps<fuse::FusionOp>()) {
        if (callsLibrary(fusion))
          continue;
        mlir::FailureOr<Schedule> schedule = scheduleFusion(fusion, target);
        if (failed(schedule))
          return signalPassFailure();
        llvm::SmallVector<mlir::Attribute> launches;
        for (const KernelCall &call : schedule->calls) {
          auto [name, isNew] = names.try_emplace(
              fingerprint(call.form), nameOf(call.form) + "_" + std::to_string(names.size()));
          if (isNew)
            emitKernel(builder, call.form, name->second);
          launches.push_back(builder.getStringAttr(name->second + ": " + call.note.schedule));
        }
        fusion->setAttr("launches", builder.getArrayAttr(launches));
      }
    }
  }

private:
  rt::Target target;
};

} // namespace

mlir::FailureOr<Schedule> scheduleFusion(fuse::FusionOp fusion, const rt::Target &target) {
  mlir::FailureOr<std::vector<ArrayLayout>> layouts = layoutsOf(fusion);
  if (failed(layouts))
    return mlir::failure();
  auto temporaries = fusion->getParentOp()->getAttrOfType<mlir::IntegerAttr>(kArenaBytesAttr);
  Schedule schedule{.arenaBytes = temporaries ? temporaries.getInt() : 0};
  CostModel cost(target);
  if (stencil::isStreamed(fusion)) {
    auto totals = stencil::scheduleStencil(fusion, std::move(*layouts), cost, schedule);
    if (failed(totals))
      return mlir::failure();
    for (const Nest &total : *totals)
      scheduleNest(total, cost, schedule);
    return schedule;
  }
  // A core adds up far longer runs than a thread of a GPU, and float32 would lose the small terms.
  mlir::FailureOr<Nest> nest =
      buildNest(fusion, std::move(*layouts), /*wideSums=*/target.kind == rt::TargetKind::Cpu);
  if (failed(nest))
    return mlir::failure();
  (nest->has(NodeKind::Sort) ? scheduleSort : scheduleNest)(*nest, cost, schedule);
  return schedule;
}

mlir::Type typeOf(mlir::Builder &builder, ParameterType type) {
  if (type == ParameterType::Pointer)
    return builder.getType<simt::GlobalType>();
  if (type == ParameterType::TensorMap)
    return builder.getType<simt::TensorMapType>();
  return builder.getIntegerType(type == ParameterType::Int32 ? 32 : 64);
}

void emitBody(KernelBuilder &builder, const Form &form) {
  (!form.parts.empty()                          ? emitBundle
   : form.sort                                  ? emitSort
   : form.stencil                               ? stencil::emitStencil
   : form.onCpu                                 ? emitForCpu
   : form.scans() && !form.columns.dims.empty() ? emitScanForGpu
                                                : emitForGpu)(builder, form);
}

mlir::Operation *emitKernel(mlir::OpBuilder &outer, const Form &form, llvm::StringRef name,
                            bool keepsLines) {
  KernelBuilder builder(outer.getUnknownLoc(), outer);
  builder.keepsLines = keepsLines;
  auto types = llvm::map_to_vector(form.parameters,
                                   [&](ParameterType type) { return typeOf(builder, type); });
  if (!form.parts.empty())
    types = {builder.getType<simt::SlotsType>(form.slots)};
  mlir::Operation *module = builder.beginKernel(name, types, form.registers);
  emitBody(builder, form);
  return module;
}

std::unique_ptr<mlir::Pass> createSchedulePass(const rt::Target &target) {
  return std::make_unique<SchedulePass>(target);
}

} // namespace fusec::compiler
