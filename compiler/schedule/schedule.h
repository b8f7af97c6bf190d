// Scheduling: from a fusion to the launches that compute it, and from a launch's form to a kernel
// in the gpu dialect.
#pragma once

#include "compiler/schedule/form.h"

#include "mlir/Pass/Pass.h"

namespace fusec::compiler {

class KernelBuilder;

struct Schedule {
  std::vector<KernelCall> calls;
  /// How far into the arena its scratch reaches.
  int64_t arenaBytes = 0;
};

/// The fusion's memory must be planned. Its scratch, if any, lies after the function's temporaries.
mlir::FailureOr<Schedule> scheduleFusion(fuse::FusionOp fusion, const rt::Target &target);

/// Inserts a gpu.module that holds the form's kernel; both are called `name`.
mlir::Operation *emitKernel(mlir::OpBuilder &builder, const Form &form, llvm::StringRef name,
                            bool keepsLines = false);

/// The two halves of that: a parameter's type, and the code, from where the builder stands.
mlir::Type typeOf(mlir::Builder &builder, ParameterType type);
void emitBody(KernelBuilder &builder, const Form &form);

/// The dialects that emitKernel needs loaded.
void insertKernelDialects(mlir::DialectRegistry &registry);

/// `fuse-schedule`: adds each fusion's kernels to the module, and notes its launches on it.
std::unique_ptr<mlir::Pass> createSchedulePass(const rt::Target &target = {});
/// `simt-expand-reduce`.
std::unique_ptr<mlir::Pass> createExpandReducePass();

} // namespace fusec::compiler
