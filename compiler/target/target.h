// The back ends: from a gpu.module that holds one kernel, its simt.reduce ops expanded, to code.
#pragma once

#include "runtime/core/plan.h"

#include "mlir/Pass/Pass.h"

namespace fusec::compiler {

/// Where to stop.
enum class CodeForm : uint8_t { LlvmIr, Final };

/// `simt-lower-to-nvvm`: to the nvvm and llvm dialects.
std::unique_ptr<mlir::Pass> createLowerToNvvmPass(int arch);
/// `simt-lower-to-sim`: to the llvm dialect, with calls into the simulator. Without `checks`,
/// accesses go straight to memory, and blocks may run on several of the host's threads.
std::unique_ptr<mlir::Pass> createLowerToSimPass(bool checks = true);
/// `simt-lower-to-cpu`: to the llvm dialect, for a kernel whose blocks are one thread.
std::unique_ptr<mlir::Pass> createLowerToCpuPass();

/// What those passes and the functions below need in their context.
void insertTargetDialects(mlir::DialectRegistry &registry);

/// Makes the locations of a module in the llvm dialect into the line table of its code.
void addLineTable(mlir::Operation *module);

/// The architecture to write PTX for so that it runs on `arch`; nothing if that is too old.
std::optional<int> ptxArchFor(int arch);
/// PTX, with libdevice linked in. Fails with a diagnostic.
mlir::FailureOr<std::string> generatePtx(mlir::Operation *module, int arch, CodeForm form);

/// The processor and the C library that host code is generated for; part of its key.
const std::string &hostProcessor();
/// An object file for `sim` or `cpu` on this machine. Fails with a diagnostic.
mlir::FailureOr<std::string> generateHostObject(mlir::Operation *module, rt::TargetKind kind,
                                                CodeForm form);
/// Makes the runtime able to load those.
void installHostLinker();

} // namespace fusec::compiler
