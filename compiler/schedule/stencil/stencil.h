// The kernel of a fusion that is streamed.
#pragma once

#include "compiler/schedule/kernel_builder.h"
#include "compiler/schedule/schedule.h"

namespace fusec::compiler::stencil {

/// Adds the stencil's kernel. Gives the nests that then join the blocks' shares of each total.
mlir::FailureOr<std::vector<Nest>> scheduleStencil(fuse::FusionOp fusion,
                                                   std::vector<ArrayLayout> arrays,
                                                   const CostModel &cost, Schedule &schedule);
/// Fills the kernel that the builder stands in, for a form that has a StencilForm.
void emitStencil(KernelBuilder &builder, const Form &form);

} // namespace fusec::compiler::stencil
