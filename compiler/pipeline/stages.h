// The order of the passes.
#pragma once

#include "compiler/pipeline/import.h"
#include "compiler/pipeline/source.h"
#include "compiler/pipeline/workspace.h"
#include "compiler/schedule/form.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace fusec::compiler {

enum class Stage : uint8_t {
  // Of the whole program.
  Input,
  Inferred,
  Simplified,
  Fused,
  Planned,
  // Of each kernel.
  Scheduled,
  Nvvm,
  Llvm,
  Ptx,
};

/// A program on its way through the stages up to Planned.
class Unit {
public:
  using Functions = llvm::SmallVector<mlir::func::FuncOp>;

  Unit(const Source &source, llvm::ArrayRef<rt::Parameter> arguments, const rt::Target &target);

  void advanceTo(Stage stage);
  mlir::func::FuncOp function() { return llvm::cast<mlir::func::FuncOp>(module->front()); }
  /// Whether function() has loops, branches or launches. From Fused on, it then only calls its
  /// pieces.
  bool hasLoops();
  /// The functions of straight-line code, from Fused on: function() itself, or those that it calls.
  Functions pieces();
  /// That step of Fused alone.
  mlir::LogicalResult takeLoopsApart();
  std::string print();

  Workspace workspace;
  OwnCalls calls;

private:
  mlir::LogicalResult enter(Stage stage);

  llvm::ArrayRef<rt::Parameter> arguments;
  rt::Target target;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  bool isTraced;
  Stage reached = Stage::Input;
};

/// Inserts a gpu.module that holds one kernel.
using KernelEmitter = llvm::function_ref<mlir::Operation *(mlir::OpBuilder &)>;

/// A kernel as it stands after a stage from Scheduled on. For a target on the host, Nvvm is the
/// llvm dialect, and Ptx an object file.
std::string lowerKernel(KernelEmitter emit, const rt::Target &target, Stage stage, bool keepsLines);
std::string lowerKernel(const Form &form, llvm::StringRef name, const rt::Target &target,
                        Stage stage, bool keepsLines = false);

/// Writes the text of each stage from `first` on, if the settings name a folder for that.
void dumpStages(Stage first, llvm::function_ref<std::string(Stage)> textAfter);

} // namespace fusec::compiler
