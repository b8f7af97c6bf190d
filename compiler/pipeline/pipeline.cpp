// From a source to a plan, or to the text of any stage.

#include "compiler/pipeline/pipeline.h"

#include "compiler/pipeline/kernel_steps.h"
#include "compiler/pipeline/stages.h"
#include "compiler/pipeline/steps.h"
#include "compiler/target/target.h"
#include "fusec/settings.h"
#include "runtime/core/errors.h"
#include "runtime/io/files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"

namespace fusec::compiler {
namespace {

using Arguments = std::span<const rt::Parameter>;

constexpr std::array<std::string_view, 9> kStageNames{
    "input", "inferred", "simplified", "fused", "planned", "scheduled", "nvvm", "llvm", "ptx"};
static_assert(kStageNames.size() == static_cast<size_t>(Stage::Ptx) + 1);

// A saved program may be loaded before anything is compiled.
[[maybe_unused]] const bool kLinkerInstalled = (installHostLinker(), true);

void checkTarget(const rt::Target &target) {
  if (target.kind == rt::TargetKind::Cuda && !ptxArchFor(target.arch))
    rt::usageError("sm_{} is too old: fusec needs sm_70 or later.", target.arch);
}

std::string textAfter(Unit &unit, Stage stage, const Options &options) {
  rt::Target target = options.target;
  if (stage <= Stage::Planned) {
    unit.advanceTo(stage);
    return unit.print();
  }
  // An object file is not text, so the last stage is always a GPU's.
  if (target.kind == rt::TargetKind::Reference ||
      (stage == Stage::Ptx && target.kind != rt::TargetKind::Cuda))
    target = {};
  KernelSet kernels(target, options.debug);
  scheduleAll(unit, target, kernels);
  std::string text;
  for (const KernelSet::Entry &entry : kernels.entries())
    text += lowerKernel(entry.form, entry.name, target, stage, options.debug);
  return text;
}

} // namespace

void dumpStages(Stage first, llvm::function_ref<std::string(Stage)> textAfter) {
  const std::string &folder = settings().dump;
  if (folder.empty())
    return;
  static std::atomic<int> count = 0;
  std::string stem = fmt::format("{}/{}-{}", folder, llvm::sys::Process::getProcessId(), count++);
  if (std::error_code error = llvm::sys::fs::create_directories(folder))
    rt::usageError("FUSEC_DUMP: cannot create {}: {}.", folder, error.message());
  for (auto [number, name] : llvm::enumerate(kStageNames)) {
    auto stage = static_cast<Stage>(number);
    const char *suffix = stage == Stage::Ptx ? "ptx" : stage == Stage::Llvm ? "ll" : "mlir";
    if (stage >= first)
      rt::writeFile(fmt::format("{}.{}-{}.{}", stem, number, name, suffix), textAfter(stage));
  }
}

rt::Plan compile(const Source &source, Arguments arguments, const Options &options) {
  const rt::Target &target = options.target;
  checkTarget(target);
  // The program goes through the stages anew, so that no hit in a cache leaves one out.
  if (!settings().dump.empty()) {
    Unit dumped(source, {arguments.data(), arguments.size()}, target);
    dumpStages(Stage::Input, [&](Stage stage) { return textAfter(dumped, stage, options); });
  }

  Unit unit(source, {arguments.data(), arguments.size()}, target);
  unit.advanceTo(Stage::Inferred);
  mlir::func::FuncOp function = unit.function();
  rt::Plan plan{.name = function.getName().str(),
                .kind = target.kind,
                .arch = target.arch,
                .parameters = {arguments.begin(), arguments.end()}};
  for (auto [number, type] : llvm::enumerate(function.getResultTypes()))
    plan.results.push_back(
        {fuse::dtypeOf(type), fuse::shapeOf(type).vec(), fuse::intoOf(function, number)});
  if (options.keepSource)
    plan.source = unit.print();

  unit.advanceTo(Stage::Simplified);
  if (target.kind != rt::TargetKind::Reference)
    addKernelSteps(plan, unit, options);
  else if (unit.calls.empty())
    plan.steps.push_back(interpretFunction(unit.workspace, function));
  else
    addInterpretedSteps(plan, unit, options);
  return plan;
}

std::span<const std::string_view> stageNames() { return kStageNames; }

std::string emit(const Source &source, Arguments arguments, const Options &options,
                 std::string_view stage) {
  checkTarget(options.target);
  const auto *found = llvm::find(kStageNames, stage);
  if (found == kStageNames.end())
    rt::usageError("there is no stage '{}'. The stages are: {}.", stage,
                   fmt::join(kStageNames, ", "));
  Unit unit(source, {arguments.data(), arguments.size()}, options.target);
  return textAfter(unit, static_cast<Stage>(found - kStageNames.begin()), options);
}

std::string_view llvmVersion() { return LLVM_VERSION_STRING; }

} // namespace fusec::compiler
