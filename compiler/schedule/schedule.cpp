// Schedules a fusion as one kernel or, if its rows are too few to fill the machine, as two: blocks
// reduce shares of each row into scratch, and a second kernel reduces those. Unlike atomics, that
// gives the same bits every time.

#include "compiler/schedule/schedule.h"

#include "compiler/analysis/layouts.h"

#include "llvm/ADT/StringMap.h"

namespace fusec::compiler {
namespace {

struct SplitNest {
  Nest partial, total;
};

/// The nest must have one sweep. `arenaBytes` grows by the scratch.
SplitNest split(const Nest &nest, const Tiling &tiling, int64_t &arenaBytes) {
  SplitNest halves{nest, {{nest.rows(), tiling.splits, 1}, nest.arrays}};
  auto &[partial, total] = halves;
  partial.extents[kSplit] = tiling.splits;
  // Scratch runs the same way as the input, so that the second kernel is tiled like the first.
  auto place = [&](const Nest &half, Variable share) {
    Index row = half.variable(kRow), which = half.variable(share);
    return tiling.rowsAdjacent ? which * nest.rows() + row : row * tiling.splits + which;
  };

  std::vector<int> inTotal;
  for (auto [id, node] : llvm::enumerate(nest.nodes)) {
    NestNode copy = node;
    for (auto [member, operand] : llvm::enumerate(copy.op.operands)) {
      if (node.op.kind != NodeKind::Reduce) {
        operand = inTotal[operand];
        continue;
      }
      DType dtype = nest.nodes[operand].op.dtype;
      uint64_t scratch = partial.arrays.size();
      partial.arrays.push_back(arenaLayout(arenaBytes, dtype, {nest.rows() * tiling.splits}));
      total.arrays.push_back(partial.arrays.back());
      arenaBytes += llvm::alignTo(partial.arrays.back().buffer.bytes, rt::kArenaAlignment);
      int part = partial.add({{NodeKind::Part, dtype, {static_cast<int>(id)}, uint8_t(member)}});
      partial.add({{NodeKind::Store, dtype, {part}}, scratch, place(partial, kSplit)});
      operand = total.add({{NodeKind::Load, dtype}, scratch, place(total, kColumn)});
    }
    // A store stays in one half. In the other it is blanked, and then pruned with what led to it.
    if (node.op.kind == NodeKind::Store)
      (node.mentions(kColumn) ? copy : partial.nodes[id]) = {};
    inTotal.push_back(total.add(std::move(copy)));
  }
  partial.prune();
  total.prune();
  return halves;
}

struct Tiled {
  Tiled(const Nest &nest, const CostModel &cost)
      : space(nest), sweeps(orderSweeps(space)), tiling(chooseTiling(space, sweeps, cost)) {}

  KernelCall call(const rt::Target &target) const {
    return abstract(space, sweeps, tiling, target);
  }

  Space space;
  Sweeps sweeps;
  Tiling tiling;
};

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
  mlir::FailureOr<Nest> nest = buildNest(fusion, std::move(*layouts));
  if (failed(nest))
    return mlir::failure();

  auto temporaries = fusion->getParentOp()->getAttrOfType<mlir::IntegerAttr>(kArenaBytesAttr);
  Schedule schedule{.arenaBytes = temporaries ? temporaries.getInt() : 0};
  CostModel cost(target);
  Tiled whole(*nest, cost);
  if (whole.tiling.splits == 1) {
    schedule.calls.push_back(whole.call(target));
    return schedule;
  }
  auto [partial, total] = split(*nest, whole.tiling, schedule.arenaBytes);
  schedule.calls.push_back(Tiled(partial, cost).call(target));
  schedule.calls.push_back(Tiled(total, cost).call(target));
  return schedule;
}

std::unique_ptr<mlir::Pass> createSchedulePass(const rt::Target &target) {
  return std::make_unique<SchedulePass>(target);
}

} // namespace fusec::compiler
