// What fusec-opt needs in order to run each pass by its flag.
#pragma once

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace fusec::compiler {

void registerDialects(mlir::DialectRegistry &registry);
/// The passes that depend on a target take the default one.
void registerPasses();

} // namespace fusec::compiler
