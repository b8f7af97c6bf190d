// The order of the simplify passes, and their flags.
#include "compiler/simplify/passes.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

namespace fusec::compiler {

using namespace mlir;

void addSimplifyPasses(OpPassManager &manager) {
  bool onFunction = manager.getOpName() == func::FuncOp::getOperationName();
  OpPassManager &functions = onFunction ? manager : manager.nest<func::FuncOp>();
  functions.addPass(createFormRecurrencesPass());
  functions.addPass(createSplitComplexPass());
  functions.addPass(createDecomposePass());
  functions.addPass(createSimplifyPass());
  // These two count uses, so they follow CSE. Relaxing reads sums and products, so it comes first.
  functions.addPass(createRelaxPass());
  functions.addPass(createContractPass());
  functions.addPass(createSinkGathersPass());
}

void registerSimplifyPasses() {
  for (auto create : {createInferShapesPass, createFormRecurrencesPass, createSplitComplexPass,
                      createDecomposePass, createSimplifyPass, createRelaxPass, createContractPass,
                      createSinkGathersPass, createUnrollLoopsPass})
    registerPass(create);
}

} // namespace fusec::compiler
