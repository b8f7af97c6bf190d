// From the llvm dialect to an object file for this machine. Objects, unlike code in memory, can be
// kept in the cache on disk.

#include "compiler/target/codegen.h"
#include "compiler/target/host/vector_maths.h"
#include "dialects/simt/ops.h"
#include "runtime/host/host_abi.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

#include <gnu/libc-version.h>

namespace fusec::compiler {
namespace {

/// All is aimed at the loop vectoriser: to hoist what it can, and to tidy up after it.
constexpr llvm::StringLiteral kCpuPasses =
    "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm,indvars),loop-vectorize),always-inline,globaldce,"
    "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm))";

const std::string &hostFeatures() {
  static const std::string features = [] {
    llvm::SmallVector<std::string> all;
    for (const auto &[name, present] : llvm::sys::getHostCPUFeatures())
      all.push_back((present ? "+" : "-") + name.str());
    llvm::sort(all);
    return llvm::join(all, ",");
  }();
  return features;
}

} // namespace

const std::string &hostProcessor() {
  static const std::string processor =
      llvm::sys::getHostCPUName().str() + hostFeatures() + gnu_get_libc_version();
  return processor;
}

mlir::FailureOr<std::string> generateHostObject(mlir::Operation *module, rt::TargetKind kind,
                                                CodeForm form) {
  [[maybe_unused]] static const bool initialized =
      !llvm::InitializeNativeTarget() && !llvm::InitializeNativeTargetAsmPrinter();
  // On `sim` the time goes into the simulator, so kernels are compiled as quickly as can be.
  bool optimizes = kind == rt::TargetKind::Cpu;
  auto machine = createMachine(
      llvm::Triple(llvm::sys::getProcessTriple()), llvm::sys::getHostCPUName(), hostFeatures(),
      optimizes ? llvm::CodeGenOptLevel::Default : llvm::CodeGenOptLevel::None);
  auto prepare = [&](llvm::Module &translated) -> llvm::Error {
    if (!optimizes || module->hasAttr(simt::kOwnAttr))
      for (llvm::Function &function : translated)
        function.addFnAttr("warn-stack-size", std::to_string(rt::kFiberFrameBytes));
    if (!optimizes)
      return llvm::Error::success();
    if (module->hasAttr(simt::kOwnAttr))
      return optimize(translated, *machine, "default<O2>");
    useVectorMaths(translated);
    return optimize(translated, *machine, kCpuPasses);
  };
  return generateCode(module, *machine, prepare, form, llvm::CodeGenFileType::ObjectFile);
}

} // namespace fusec::compiler
