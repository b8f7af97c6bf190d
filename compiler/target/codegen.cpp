// Drives LLVM.

#include "compiler/target/codegen.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"

#include <csetjmp>
#include <mutex>

namespace fusec::compiler {
namespace {

/// Without a handler, LLVM would end the process on an error. A frame that is too large for its
/// stack is only a warning there.
void recordError(const llvm::DiagnosticInfo *info, void *errors) {
  if (info->getSeverity() != llvm::DS_Error && info->getKind() != llvm::DK_StackSize)
    return;
  llvm::raw_string_ostream stream(*static_cast<std::string *>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  info->print(printer);
}

/// Where this thread goes on after one of LLVM's fatal errors.
struct Recovery {
  std::jmp_buf place;
  std::string *reason;
};
thread_local Recovery *recovery = nullptr;

/// Whether `work` ran to its end. LLVM has no way to return from an instruction that it cannot
/// select, and cannot be unwound, so its frames are abandoned, and with them what they hold.
bool survives(llvm::function_ref<void()> work, std::string &reason) {
  static std::once_flag installed;
  std::call_once(installed, [] {
    llvm::install_fatal_error_handler([](void *, const char *message, bool) {
      if (!recovery) {
        llvm::errs() << "fusec: LLVM failed: " << message << "\n";
        return;
      }
      *recovery->reason = message;
      std::longjmp(recovery->place, 1);
    });
  });
  Recovery here{.reason = &reason};
  llvm::scope_exit forget([] { recovery = nullptr; });
  recovery = &here;
  if (setjmp(here.place) != 0)
    return false;
  work();
  return true;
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
  llvm::SmallString<0> code;
  auto generate = [&] {
    llvm::LLVMContext context;
    context.setDiagnosticHandlerCallBack(recordError, &errors);
    context.setDiscardValueNames(true);
    std::unique_ptr<llvm::Module> module = mlir::translateModuleToLLVMIR(source, context, "fusec");
    if (!module) {
      errors = "the kernel could not be translated to LLVM IR";
      return;
    }
    module->setTargetTriple(machine.getTargetTriple());
    module->setDataLayout(machine.createDataLayout());

    llvm::raw_svector_ostream stream(code);
    llvm::legacy::PassManager manager;
    if (llvm::Error error = prepare(*module))
      errors = llvm::toString(std::move(error));
    else if (form == CodeForm::LlvmIr)
      stream << *module;
    else if (machine.addPassesToEmitFile(manager, stream, nullptr, file))
      errors = "LLVM cannot write this kind of file";
    else
      manager.run(*module);
  };
  if (!survives(generate, errors) || !errors.empty())
    return mlir::emitError(source->getLoc(), errors);
  return std::string(code);
}

} // namespace fusec::compiler
