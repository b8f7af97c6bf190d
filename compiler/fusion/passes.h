// Fusion: turns a simplified function into one that holds only fuse.fusion ops.
#pragma once

#include "runtime/core/target.h"

#include "mlir/Pass/Pass.h"

namespace fusec::compiler {

/// The most alternatives that an element chooses among.
inline constexpr size_t kMaxChoices = 8;

/// `fuse-lower-matmul`: turns each matrix product into a sum that fuses, or into a library's gemm.
std::unique_ptr<mlir::Pass> createLowerMatmulPass(const rt::Target &target = {});
/// `fuse-one-pass`: lets a sum run beside the max or the mean that it depends on.
std::unique_ptr<mlir::Pass> createOnePassPass(const rt::Target &target = {});
/// `fuse-batch-gathers`: reads at once the slices that the turns of a loop read one by one.
std::unique_ptr<mlir::Pass> createBatchGathersPass();
/// `fuse-form-stencils`: groups several steps of a stencil into each kernel.
std::unique_ptr<mlir::Pass> createFormStencilsPass(const rt::Target &target = {});
/// `fuse-batch-scatters`: writes at once the slices that the turns of a loop record.
std::unique_ptr<mlir::Pass> createBatchScattersPass();
/// `fuse-place-updates`: picks the slice updates that write only their slice.
std::unique_ptr<mlir::Pass> createPlaceUpdatesPass(const rt::Target &target = {});
/// `fuse-form-fusions`: groups the ops into kernels.
std::unique_ptr<mlir::Pass> createFormFusionsPass(const rt::Target &target = {});

} // namespace fusec::compiler
