// From the llvm dialect to an object file for this machine. Objects, unlike code in memory, can be
// kept in the cache on disk.

#include "compiler/target/codegen.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

namespace fusec::compiler {
namespace {

const std::string &hostFeatures() {
  static const std::string features = [] {
    llvm::SmallVector<std::string> all;
    for (const auto &[name, present] : llvm::sys::getHostCPUFeatures()) {
      // These instructions flush subnormals when they round to bfloat16.
      bool inexact = name == "avx512bf16" || name == "avxneconvert";
      all.push_back((present && !inexact ? "+" : "-") + name.str());
    }
    llvm::sort(all);
    return llvm::join(all, ",");
  }();
  return features;
}

} // namespace

const std::string &hostProcessor() {
  static const std::string processor = llvm::sys::getHostCPUName().str() + hostFeatures();
  return processor;
}

mlir::FailureOr<std::string> generateHostObject(mlir::Operation *module, CodeForm form) {
  [[maybe_unused]] static const bool initialized =
      !llvm::InitializeNativeTarget() && !llvm::InitializeNativeTargetAsmPrinter();
  // On `sim` the time goes into the simulator, so kernels are compiled as quickly as can be.
  auto machine =
      createMachine(llvm::Triple(llvm::sys::getProcessTriple()), llvm::sys::getHostCPUName(),
                    hostFeatures(), llvm::CodeGenOptLevel::None);
  return generateCode(
      module, *machine, [](llvm::Module &) { return llvm::Error::success(); }, form,
      llvm::CodeGenFileType::ObjectFile);
}

} // namespace fusec::compiler
