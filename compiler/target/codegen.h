// The steps from the llvm dialect to machine code that all targets share.
#pragma once

#include "compiler/target/target.h"

#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace fusec::compiler {

/// The target must be initialised. Floating-point operations are never fused: the fuse dialect has
/// already made every fma that there will be.
std::unique_ptr<llvm::TargetMachine> createMachine(const llvm::Triple &triple, llvm::StringRef cpu,
                                                   llvm::StringRef features,
                                                   llvm::CodeGenOptLevel level);

/// Runs passes given in the syntax of `opt -passes`.
llvm::Error optimize(llvm::Module &module, llvm::TargetMachine &machine, llvm::StringRef passes);

/// Translates `source`, lets `prepare` link and optimise it, and gives it in the form asked for.
mlir::FailureOr<std::string> generateCode(mlir::Operation *source, llvm::TargetMachine &machine,
                                          llvm::function_ref<llvm::Error(llvm::Module &)> prepare,
                                          CodeForm form, llvm::CodeGenFileType file);

} // namespace fusec::compiler
