// Wraps libmvec's AVX2 functions.

#include "compiler/target/host/vector_maths.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/Host.h"

#include <dlfcn.h>

namespace fusec::compiler {
namespace {

using llvm::Function;
using llvm::Value;

constexpr unsigned kRegisterBits = 256;

bool libraryHas(const std::string &symbol) {
  static void *const library = llvm::sys::getHostCPUFeatures().lookup("avx2")
                                   ? dlopen(kVectorMathsLibrary, RTLD_LAZY | RTLD_LOCAL)
                                   : nullptr;
  return library && dlsym(library, symbol.c_str());
}

/// A name in the vector function ABI, such as "_ZGVdN8v_expf".
std::string mangle(llvm::StringRef isa, unsigned lanes, const Function &scalar,
                   llvm::StringRef name) {
  return ("_ZGV" + isa + "N" + llvm::Twine(lanes) + std::string(scalar.arg_size(), 'v') + "_" +
          name)
      .str();
}

void markPure(Function &function) {
  function.setDoesNotAccessMemory();
  function.setDoesNotThrow();
  function.setWillReturn();
  function.setSpeculatable();
}

/// A function like `scalar`, on so many lanes; on plain numbers if that is one.
Function *declare(Function &scalar, unsigned lanes, const llvm::Twine &name) {
  llvm::Type *type = scalar.getReturnType();
  type = lanes > 1 ? llvm::FixedVectorType::get(type, lanes) : type;
  Function *function =
      Function::Create(llvm::FunctionType::get(
                           type, llvm::SmallVector<llvm::Type *>(scalar.arg_size(), type), false),
                       Function::ExternalLinkage, name, scalar.getParent());
  markPure(*function);
  return function;
}

/// Defines `wrapper` by calls to `native`, which has `width` lanes.
void forward(Function &wrapper, Function &native, unsigned width) {
  wrapper.setLinkage(Function::InternalLinkage);
  wrapper.addFnAttr(llvm::Attribute::AlwaysInline);
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(wrapper.getContext(), "", &wrapper));
  auto call = [&](auto part) {
    llvm::SmallVector<Value *> arguments;
    for (Value &argument : wrapper.args())
      arguments.push_back(part(&argument));
    return builder.CreateCall(&native, arguments);
  };
  if (!wrapper.getReturnType()->isVectorTy()) {
    Value *all = call([&](Value *x) { return builder.CreateVectorSplat(width, x); });
    builder.CreateRet(builder.CreateExtractElement(all, uint64_t{0}));
    return;
  }
  llvm::SmallVector<Value *> parts;
  for (unsigned first = 0; first < kMathsLanes; first += width)
    parts.push_back(call([&](Value *x) {
      return builder.CreateShuffleVector(x, llvm::createSequentialMask(first, width, 0));
    }));
  builder.CreateRet(parts.size() == 1 ? parts.front() : llvm::concatenateVectors(builder, parts));
}

} // namespace

void useVectorMaths(llvm::Module &module) {
  auto isMaths = [](Function *f) { return f->isDeclaration() && !f->isIntrinsic(); };
  for (Function *scalar : llvm::filter_to_vector(llvm::make_pointer_range(module), isMaths)) {
    markPure(*scalar);
    // LLVM would otherwise turn calls of the functions that it knows into intrinsics.
    scalar->addFnAttr(llvm::Attribute::NoBuiltin);
    unsigned width = kRegisterBits / scalar->getReturnType()->getScalarSizeInBits();
    std::string symbol = mangle("d", width, *scalar, scalar->getName());
    if (!libraryHas(symbol))
      continue;
    Function *native = declare(*scalar, width, symbol);
    Function *one = declare(*scalar, 1, "one." + scalar->getName());
    Function *many = declare(*scalar, kMathsLanes, "many." + scalar->getName());
    forward(*one, *native, width);
    forward(*many, *native, width);
    scalar->replaceAllUsesWith(one);
    std::string variant =
        mangle("_LLVM_", kMathsLanes, *scalar, one->getName()) + "(" + many->getName().str() + ")";
    for (llvm::User *user : one->users())
      llvm::cast<llvm::CallInst>(user)->addFnAttr(
          llvm::Attribute::get(module.getContext(), llvm::VFABI::MappingsAttrName, variant));
  }
}

} // namespace fusec::compiler
