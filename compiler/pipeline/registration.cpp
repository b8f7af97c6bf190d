// The list of dialects, and of passes.

#include "compiler/pipeline/registration.h"

#include "compiler/fusion/passes.h"
#include "compiler/memory/passes.h"
#include "compiler/schedule/schedule.h"
#include "compiler/simplify/passes.h"
#include "compiler/target/target.h"

#include "mlir/Pass/PassRegistry.h"

namespace fusec::compiler {

void registerDialects(mlir::DialectRegistry &registry) {
  registry.insert<fuse::FuseDialect, mlir::func::FuncDialect>();
  insertKernelDialects(registry);
  insertTargetDialects(registry);
}

void registerPasses() {
  registerSimplifyPasses();
  mlir::registerPass(createOutlineLoopsPass);
  mlir::registerPass(createBatchGathersPass);
  mlir::registerPass(createBatchScattersPass);
  mlir::registerPass([] { return createLowerMatmulPass(); });
  mlir::registerPass([] { return createOnePassPass(); });
  mlir::registerPass([] { return createFormStencilsPass(); });
  mlir::registerPass([] { return createPlaceUpdatesPass(); });
  mlir::registerPass([] { return createFormFusionsPass(); });
  mlir::registerPass(createPlanMemoryPass);
  mlir::registerPass([] { return createSchedulePass(); });
  mlir::registerPass(createExpandReducePass);
  mlir::registerPass([] { return createLowerToNvvmPass(rt::Target().arch); });
  mlir::registerPass([] { return createLowerToSimPass(); });
  mlir::registerPass(createLowerToCpuPass);
}

} // namespace fusec::compiler
