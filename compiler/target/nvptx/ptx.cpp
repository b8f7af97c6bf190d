// From the nvvm and llvm dialects to PTX, through LLVM's NVPTX back end.

#include "compiler/target/codegen.h"
#include "compiler/target/nvptx/narrow_integers.h"
#include "dialects/simt/ops.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/TargetSelect.h"

extern "C" const char fusecLibdeviceBegin[], fusecLibdeviceEnd[];

namespace fusec::compiler {
namespace {

/// PTX runs on its own architecture and on all later ones.
constexpr int kArchitectures[] = {70, 75, 80, 86, 89, 90, 100, 120};

/// Kernels arrive unrolled and vectorised, and ptxas optimises again. What is left for LLVM is to
/// inline libdevice, and to tidy the index arithmetic.
constexpr llvm::StringLiteral kPasses =
    "nvvm-reflect,always-inline,globaldce,"
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),"
    "early-cse,adce)";

constexpr llvm::StringLiteral kOwnPasses = "nvvm-reflect,always-inline,globaldce,default<O3>";

/// Turns off those of the back end's own passes whose work ptxas does again, and sooner.
class PassFilter final : public llvm::OptPassGate {
public:
  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef /*unit*/) const override {
    return pass != "slsr" && pass != "nary-reassociate";
  }
};

/// libdevice asks at compile time whether it may round less well. It may not.
void demandFullPrecision(llvm::Module &module) {
  llvm::Function *reflect = module.getFunction("__nvvm_reflect");
  if (!reflect)
    return;
  for (llvm::User *user : llvm::make_early_inc_range(reflect->users())) {
    auto *call = llvm::cast<llvm::CallInst>(user);
    llvm::StringRef question;
    if (llvm::getConstantStringInfo(call->getArgOperand(0), question) &&
        question.starts_with("__CUDA_PREC_")) {
      call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), 1));
      call->eraseFromParent();
    }
  }
}

llvm::Error linkLibdevice(llvm::Module &module) {
  auto isWanted = [](const llvm::Function &f) { return f.getName().starts_with("__nv_"); };
  if (llvm::none_of(module, isWanted))
    return llvm::Error::success();
  llvm::StringRef bitcode(fusecLibdeviceBegin, fusecLibdeviceEnd - fusecLibdeviceBegin);
  auto library = llvm::getLazyBitcodeModule({bitcode, "libdevice"}, module.getContext());
  if (!library)
    return library.takeError();
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded))
    return llvm::createStringError("libdevice could not be linked");

  for (llvm::GlobalValue &value : module.global_values()) {
    auto *function = llvm::dyn_cast<llvm::Function>(&value);
    if (function && isWanted(*function) && function->isDeclaration())
      return llvm::createStringError("libdevice has no " + function->getName());
    if (!value.isDeclaration() && !(function && function->hasKernelCallingConv()))
      value.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  demandFullPrecision(module);
  return llvm::Error::success();
}

} // namespace

std::optional<int> ptxArchFor(int arch) {
  const int *later = llvm::upper_bound(kArchitectures, arch);
  return later == std::begin(kArchitectures) ? std::nullopt : std::optional(later[-1]);
}

mlir::FailureOr<std::string> generatePtx(mlir::Operation *module, int arch, CodeForm form) {
  [[maybe_unused]] static const bool initialized = [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    return true;
  }();
  // PTX 7.8 came with CUDA 11.8, and the relaxed cluster barrier with 8.0. For later architectures,
  // LLVM picks the first version that has them.
  const char *version = arch < 90 ? "+ptx78" : arch == 90 ? "+ptx80" : "";
  const bool own = module->hasAttr(simt::kOwnAttr);
  auto machine =
      createMachine(llvm::Triple("nvptx64-nvidia-cuda"), "sm_" + std::to_string(arch), version,
                    own ? llvm::CodeGenOptLevel::Aggressive : llvm::CodeGenOptLevel::Less);
  PassFilter filter;
  auto prepare = [&](llvm::Module &translated) {
    if (!own)
      translated.getContext().setOptPassGate(filter);
    llvm::Error error = linkLibdevice(translated);
    return error ? std::move(error) : optimize(translated, *machine, own ? kOwnPasses : kPasses);
  };
  auto code = generateCode(module, *machine, prepare, form, llvm::CodeGenFileType::AssemblyFile);
  return succeeded(code) && form == CodeForm::Final ? widenNarrowIntegers(*code) : code;
}

} // namespace fusec::compiler
