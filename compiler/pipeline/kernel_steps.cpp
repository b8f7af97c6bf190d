// Schedules, bundles and compiles. A fusion whose kernel does not compile falls to the interpreter.

#include "compiler/pipeline/kernel_steps.h"

#include "compiler/pipeline/library_steps.h"
#include "compiler/pipeline/splice.h"
#include "compiler/pipeline/steps.h"
#include "compiler/schedule/bundle.h"
#include "dialects/fuse/turns.h"
#include "fusec/settings.h"
#include "runtime/core/counters.h"
#include "runtime/core/log.h"

#include "llvm/ADT/SmallPtrSet.h"

namespace fusec::compiler {
namespace {

/// Empty if the fusion calls a library.
Schedule scheduleOf(Workspace &workspace, fuse::FusionOp fusion, const rt::Target &target) {
  if (callsLibrary(fusion))
    return {};
  mlir::FailureOr<Schedule> chosen = scheduleFusion(fusion, target);
  workspace.check(chosen);
  for (KernelCall &call : chosen->calls)
    annotate(call.note, fusion);
  return std::move(*chosen);
}

void schedulePiece(Workspace &workspace, mlir::func::FuncOp piece, const rt::Target &target,
                   KernelSet &kernels, std::vector<Scheduled> &all) {
  auto fusions = llvm::to_vector(piece.getOps<fuse::FusionOp>());
  std::vector<Schedule> schedules;
  schedules.reserve(fusions.size());
  llvm::SmallVector<const Schedule *> movable;
  for (fuse::FusionOp fusion : fusions) {
    schedules.push_back(scheduleOf(workspace, fusion, target));
    movable.push_back(fusion->hasAttr(fuse::kSettlesAttr) ? nullptr : &schedules.back());
  }

  for (llvm::ArrayRef<size_t> members : chooseBundles(movable, CostModel(target))) {
    Schedule &first = schedules[members.front()];
    Scheduled &scheduled = all.emplace_back(Scheduled{.arenaBytes = first.arenaBytes});
    for (size_t member : members)
      scheduled.fusions.push_back(fusions[member]);
    if (fuse::FusionOp only = scheduled.fusions.front(); callsLibrary(only))
      scheduled.steps.push_back(libraryStep(workspace, only, target, scheduled.arenaBytes));
    if (members.size() > 1)
      first.calls = {bundle(llvm::map_to_vector(members, [&](size_t member) -> const KernelCall * {
        return &schedules[member].calls.front();
      }))};
    for (KernelCall &call : first.calls) {
      if (target.kind != rt::TargetKind::Cpu)
        call.note.registers = call.form.registers;
      call.note.nanoseconds =
          std::max(call.note.nanoseconds,
                   CostModel(target).nanoseconds(call.note.bytesRead + call.note.bytesWritten));
      call.launch.kernel = kernels.add(std::move(call.form));
      scheduled.steps.push_back({std::move(call.launch), std::move(call.note)});
    }
  }
}

/// Gives each piece its steps, and the plan the kernels that they launch.
class Linker {
public:
  Linker(rt::Plan &plan, Workspace &workspace, const KernelSet &kernels, bool mayFallBack)
      : plan(plan), workspace(workspace), kernels(kernels), mayFallBack(mayFallBack) {}

  void add(Scheduled &scheduled) {
    fuse::FusionOp first = scheduled.fusions.front();
    Routine &routine = routines[first->getParentOfType<mlir::func::FuncOp>().getName()];
    routine.arenaBytes = std::max(routine.arenaBytes, scheduled.arenaBytes);
    for (const rt::Step &step : scheduled.steps)
      if (const auto *launch = std::get_if<rt::Launch>(&step.work))
        if (const KernelSet::Entry &entry = kernels.entries()[launch->kernel]; !entry.kernel)
          return fallBack(scheduled, entry, routine);
    for (rt::Step &step : scheduled.steps) {
      if (auto *launch = std::get_if<rt::Launch>(&step.work))
        launch->kernel = positionOf(kernels.entries()[launch->kernel].kernel);
      routine.stepsFor(first).push_back(std::move(step));
    }
  }

  llvm::StringMap<Routine> routines;

private:
  int positionOf(const std::shared_ptr<const rt::Kernel> &kernel) {
    auto [position, isNew] = positions.try_emplace(kernel.get(), plan.kernels.size());
    if (isNew)
      plan.kernels.push_back(kernel);
    return position->second;
  }

  void fallBack(const Scheduled &scheduled, const KernelSet::Entry &broken, Routine &routine) {
    if (!mayFallBack)
      throw Error(ErrorKind::Internal, "compiling kernel " + broken.name + ": " + broken.failure);
    if (reported.insert(&broken).second)
      rt::logWarning("kernel {} did not compile, so the fusions that need it run on the "
                     "reference interpreter, which is slow: {}",
                     broken.name, broken.failure);
    for (fuse::FusionOp fusion : scheduled.fusions) {
      ++rt::counters().fallbacks;
      routine.stepsFor(fusion).push_back(interpretFusion(workspace, fusion));
    }
  }

  rt::Plan &plan;
  Workspace &workspace;
  const KernelSet &kernels;
  bool mayFallBack;
  llvm::DenseMap<const rt::Kernel *, int> positions;
  llvm::SmallPtrSet<const KernelSet::Entry *, 4> reported;
};

/// Gives the plan the steps of the unit's pieces, and those between them.
void join(rt::Plan &plan, Unit &unit, const Options &options, llvm::StringMap<Routine> &pieces) {
  auto launcher = [&](fuse::LaunchOp op, llvm::ArrayRef<Whereabouts> operands) {
    const OwnCall &call = *unit.calls[op.getCall()];
    return call.stepIn(plan, locate(call, op, operands), options.target, options.debug);
  };
  Routine whole = unit.hasLoops() ? splice(unit.function(), pieces, launcher)
                                  : std::move(pieces[unit.function().getName()]);
  plan.steps = std::move(whole.steps);
  plan.arenaBytes = whole.arenaBytes;
}

} // namespace

std::vector<Scheduled> scheduleAll(Unit &unit, const rt::Target &target, KernelSet &kernels) {
  unit.advanceTo(Stage::Planned);
  std::vector<Scheduled> all;
  for (mlir::func::FuncOp piece : unit.pieces())
    schedulePiece(unit.workspace, piece, target, kernels, all);
  return all;
}

void addKernelSteps(rt::Plan &plan, Unit &unit, const Options &options) {
  KernelSet kernels(options.target, options.debug);
  std::vector<Scheduled> all = scheduleAll(unit, options.target, kernels);
  kernels.compile(options.beforeCompiling);

  Linker linker(plan, unit.workspace, kernels, options.mayFallBack && settings().fallback);
  for (Scheduled &scheduled : all)
    linker.add(scheduled);
  join(plan, unit, options, linker.routines);
}

void addInterpretedSteps(rt::Plan &plan, Unit &unit, const Options &options) {
  if (unit.hasLoops())
    unit.workspace.check(unit.takeLoopsApart());
  llvm::StringMap<Routine> routines;
  for (mlir::func::FuncOp piece : unit.pieces())
    routines[piece.getName()].steps.push_back(interpretFunction(unit.workspace, piece));
  join(plan, unit, options, routines);
}

} // namespace fusec::compiler
