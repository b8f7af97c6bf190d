// The order of the passes.
#pragma once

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
  /// Whether function() has loops or branches. From Fused on, it then only calls its pieces.
  bool hasLoops();
  /// The functions of straight-line code, from Fused on: function() itself, or those that it calls.
  Functions pieces();
  std::string print();

  Workspace workspace;

private:
  mlir::LogicalResult enter(Stage stage);
  mlir::LogicalResult takeLoopsApart();

  llvm::ArrayRef<rt::Parameter> arguments;
  rt::Target target;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  bool isTraced;
  Stage reached = Stage::Input;
};

/// A kernel as it stands after a stage from Scheduled on. For a target on the host, Nvvm is the
/// llvm dialect, and Ptx an object file.
std::string lowerKernel(const Form &form, llvm::StringRef name, const rt::Target &target,
                        Stage stage);

} // namespace fusec::compiler
