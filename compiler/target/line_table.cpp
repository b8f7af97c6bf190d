// LLVM keeps a line only if it has a scope. So each kernel becomes a subprogram, with a block for
// each source file, and an op that has no line takes that of the op before it.

#include "compiler/target/target.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/BinaryFormat/Dwarf.h"

namespace fusec::compiler {
namespace {

namespace LLVM = mlir::LLVM;

LLVM::DIFileAttr fileOf(mlir::FileLineColLoc line) {
  // PTX has no way to escape a quote.
  std::string name = line.getFilename().str();
  std::ranges::replace(name, '"', '\'');
  return LLVM::DIFileAttr::get(line.getContext(), name, "");
}

LLVM::DISubprogramAttr subprogramOf(LLVM::LLVMFuncOp kernel, mlir::FileLineColLoc first) {
  mlir::MLIRContext *context = kernel.getContext();
  auto unique = [&] { return mlir::DistinctAttr::create(mlir::UnitAttr::get(context)); };
  LLVM::DIFileAttr file = fileOf(first);
  auto unit = LLVM::DICompileUnitAttr::get(unique(), llvm::dwarf::DW_LANG_C_plus_plus, file,
                                           mlir::StringAttr::get(context, "fusec"), true,
                                           LLVM::DIEmissionKind::DebugDirectivesOnly);
  return LLVM::DISubprogramAttr::get(
      context, unique(), unit, file, kernel.getNameAttr(), kernel.getNameAttr(), file,
      first.getLine(), first.getLine(),
      LLVM::DISubprogramFlags::Definition | LLVM::DISubprogramFlags::Optimized,
      LLVM::DISubroutineTypeAttr::get(context, llvm::dwarf::DW_CC_normal, {}), {}, {});
}

mlir::FileLineColLoc lineOf(mlir::Operation *op) {
  return op->getLoc()->findInstanceOf<mlir::FileLineColLoc>();
}

} // namespace

void addLineTable(mlir::Operation *module) {
  module->walk([](LLVM::LLVMFuncOp kernel) {
    mlir::FileLineColLoc line;
    kernel.getBody().walk([&](mlir::Operation *op) { line = line ? line : lineOf(op); });
    if (!line)
      return;
    mlir::MLIRContext *context = kernel.getContext();
    LLVM::DISubprogramAttr subprogram = subprogramOf(kernel, line);
    kernel->setLoc(mlir::FusedLoc::get(context, {line}, subprogram));
    kernel.getBody().walk([&](mlir::Operation *op) {
      line = lineOf(op) ? lineOf(op) : line;
      auto scope = LLVM::DILexicalBlockFileAttr::get(subprogram, fileOf(line), 0);
      op->setLoc(mlir::FusedLoc::get(context, {line}, scope));
    });
  });
}

} // namespace fusec::compiler
