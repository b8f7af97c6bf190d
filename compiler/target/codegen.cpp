// Drives LLVM.

#include "compiler/target/codegen.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"

namespace fusec::compiler {
namespace {

/// Without a handler, LLVM would end the process on an error.
void recordError(const llvm::DiagnosticInfo *info, void *errors) {
  if (info->getSeverity() != llvm::DS_Error)
    return;
  llvm::raw_string_ostream stream(*static_cast<std::string *>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  info->print(printer);
}

} // namespace

std::unique_ptr<llvm::TargetMachine> createMachine(const llvm::Triple &triple, llvm::StringRef cpu,
                                                   llvm::StringRef features,
                                                   llvm::CodeGenOptLevel level) {
  std::string ignored;
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(
      llvm::TargetRegistry::lookupTarget(triple, ignored)
          ->createTargetMachine(triple, cpu, features, options, llvm::Reloc::PIC_, {}, level));
}

llvm::Error optimize(llvm::Module &module, llvm::TargetMachine &machine, llvm::StringRef passes) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);

  llvm::ModulePassManager manager;
  if (llvm::Error error = builder.parsePassPipeline(manager, passes))
    return error;
  manager.run(module, modules);
  return llvm::Error::success();
}

mlir::FailureOr<std::string> generateCode(mlir::Operation *source, llvm::TargetMachine &machine,
                                          llvm::function_ref<llvm::Error(llvm::Module &)> prepare,
                                          CodeForm form, llvm::CodeGenFileType file) {
  std::string errors;
  llvm::LLVMContext context;
  context.setDiagnosticHandlerCallBack(recordError, &errors);
  context.setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> module = mlir::translateModuleToLLVMIR(source, context, "fusec");
  if (!module)
    return mlir::failure();
  module->setTargetTriple(machine.getTargetTriple());
  module->setDataLayout(machine.createDataLayout());
  if (llvm::Error error = prepare(*module))
    return mlir::emitError(source->getLoc(), llvm::toString(std::move(error)));

  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager manager;
  if (form == CodeForm::LlvmIr)
    stream << *module;
  else if (machine.addPassesToEmitFile(manager, stream, nullptr, file))
    errors = "LLVM cannot write this kind of file";
  else
    manager.run(*module);
  if (!errors.empty())
    return mlir::emitError(source->getLoc(), errors);
  return std::string(code);
}

} // namespace fusec::compiler
