// The passes that take a program as it was written to the primitives that fusion sees. Each runs on
// a func.func, and its source file says what it does.
#pragma once

#include "runtime/core/plan.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace fusec::compiler {

/// Gives the function these arguments, and every value its static shape. On failure there is a
/// diagnostic, and the function is of no further use.
llvm::LogicalResult bindArguments(mlir::func::FuncOp function,
                                  llvm::ArrayRef<rt::Parameter> arguments);

std::unique_ptr<mlir::Pass> createInferShapesPass();
std::unique_ptr<mlir::Pass> createFormRecurrencesPass();
std::unique_ptr<mlir::Pass> createSplitComplexPass();
std::unique_ptr<mlir::Pass> createDecomposePass();
std::unique_ptr<mlir::Pass> createSimplifyPass();
std::unique_ptr<mlir::Pass> createRelaxPass();
std::unique_ptr<mlir::Pass> createContractPass();
std::unique_ptr<mlir::Pass> createSinkGathersPass();
/// It prepares for fusion, and is not among those that addSimplifyPasses adds.
std::unique_ptr<mlir::Pass> createUnrollLoopsPass();

/// Adds all that follow binding, to a pass manager of func.func or of the module around it.
void addSimplifyPasses(mlir::OpPassManager &manager);
void registerSimplifyPasses();

} // namespace fusec::compiler
