// Runs the passes of each stage.

#include "compiler/pipeline/stages.h"

#include "compiler/fusion/passes.h"
#include "compiler/memory/passes.h"
#include "compiler/pipeline/import.h"
#include "compiler/pipeline/parse.h"
#include "compiler/schedule/schedule.h"
#include "compiler/simplify/passes.h"
#include "compiler/target/target.h"
#include "dialects/fuse/control.h"
#include "dialects/simt/ops.h"
#include "runtime/core/errors.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace fusec::compiler {
namespace {

std::string printed(mlir::Operation *op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, mlir::OpPrintingFlags().useLocalScope());
  return text + "\n";
}

} // namespace

Unit::Unit(const Source &source, llvm::ArrayRef<rt::Parameter> arguments, const rt::Target &target)
    : arguments(arguments), target(target), isTraced(std::holds_alternative<Graph>(source)) {
  if (!isTraced) {
    module = parse(workspace, std::get<Text>(source));
    auto refuse = [](fuse::LaunchOp op) -> mlir::WalkResult {
      return op.emitOpError("needs the kernel ")
             << op.getKernel() << ", which text does not hold. Compile the function that calls it.";
    };
    workspace.check(mlir::failure(module->walk(refuse).wasInterrupted()), ErrorKind::Usage);
    return;
  }
  module = importGraph(workspace.context(), std::get<Graph>(source), arguments, calls);
  workspace.check(module ? mlir::verify(*module) : mlir::failure());
}

void Unit::advanceTo(Stage stage) {
  while (reached < stage) {
    reached = static_cast<Stage>(static_cast<int>(reached) + 1);
    workspace.check(enter(reached),
                    reached == Stage::Inferred ? ErrorKind::Usage : ErrorKind::Internal);
  }
}

mlir::LogicalResult Unit::enter(Stage stage) {
  if (stage == Stage::Inferred)
    return isTraced ? mlir::success() : bindArguments(function(), arguments);
  auto passes = mlir::PassManager::on<mlir::func::FuncOp>(&workspace.context());
  if (stage == Stage::Simplified) {
    addSimplifyPasses(passes);
  } else if (stage == Stage::Fused) {
    bool looped = hasLoops();
    if (looped && failed(takeLoopsApart()))
      return mlir::failure();
    passes.addPass(createLowerMatmulPass(target));
    passes.addPass(createOnePassPass(target));
    if (looped)
      passes.addPass(createBatchGathersPass());
    passes.addPass(createFormStencilsPass(target));
    if (looped)
      passes.addPass(createBatchScattersPass());
    passes.addPass(createPlaceUpdatesPass(target));
    passes.addPass(createFormFusionsPass(target));
  } else {
    passes.addPass(createPlanMemoryPass());
  }
  passes.enableVerifier(false);
  for (mlir::func::FuncOp each : stage == Stage::Simplified ? Functions{function()} : pieces())
    if (failed(passes.run(each)))
      return mlir::failure();
  return mlir::verify(*module);
}

mlir::LogicalResult Unit::takeLoopsApart() {
  auto passes = mlir::PassManager::on<mlir::ModuleOp>(&workspace.context());
  passes.addNestedPass<mlir::func::FuncOp>(createUnrollLoopsPass());
  passes.addPass(createOutlineLoopsPass());
  passes.enableVerifier(false);
  return passes.run(*module);
}

bool Unit::hasLoops() { return !function().getOps<fuse::ControlOp>().empty(); }

Unit::Functions Unit::pieces() {
  return Functions(llvm::drop_begin(module->getOps<mlir::func::FuncOp>(), hasLoops() ? 1 : 0));
}

std::string Unit::print() {
  std::string text;
  for (mlir::Operation &each : *module->getBody())
    text += printed(&each);
  return text;
}

std::string lowerKernel(const Form &form, llvm::StringRef name, const rt::Target &target,
                        Stage stage, bool keepsLines) {
  auto emit = [&](mlir::OpBuilder &builder) { return emitKernel(builder, form, name, keepsLines); };
  return lowerKernel(emit, target, stage, keepsLines);
}

std::string lowerKernel(KernelEmitter emit, const rt::Target &target, Stage stage,
                        bool keepsLines) {
  Workspace workspace;
  mlir::MLIRContext &context = workspace.context();
  context.loadAllAvailableDialects();
  mlir::OwningOpRef<mlir::ModuleOp> holder =
      mlir::ModuleOp::create(mlir::UnknownLoc::get(&context));
  auto builder = mlir::OpBuilder::atBlockEnd(holder->getBody());
  mlir::Operation *module = emit(builder);

  bool onGpu = target.kind == rt::TargetKind::Cuda;
  mlir::PassManager passes(module->getName());
  passes.addPass(mlir::createCSEPass());
  if (stage > Stage::Scheduled) {
    passes.addPass(createExpandReducePass());
    bool onSim = target.kind == rt::TargetKind::Sim;
    passes.addPass(onGpu                                      ? createLowerToNvvmPass(target.arch)
                   : onSim || module->hasAttr(simt::kOwnAttr) ? createLowerToSimPass(onSim)
                                                              : createLowerToCpuPass());
  }
  workspace.check(passes.run(module));
  if (stage <= Stage::Nvvm)
    return printed(module);

  if (keepsLines && onGpu)
    addLineTable(module);
  CodeForm wanted = stage == Stage::Llvm ? CodeForm::LlvmIr : CodeForm::Final;
  mlir::FailureOr<std::string> code =
      onGpu ? generatePtx(module, ptxArchFor(target.arch).value_or(0), wanted)
            : generateHostObject(module, target.kind, wanted);
  workspace.check(code);
  return std::move(*code);
}

} // namespace fusec::compiler
