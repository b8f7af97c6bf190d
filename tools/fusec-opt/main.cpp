// fusec-opt runs any of the compiler's passes, each under its own flag, on IR in text.

#include "compiler/pipeline/registration.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  fusec::compiler::registerDialects(registry);
  fusec::compiler::registerPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs the passes of fusec\n", registry));
}
