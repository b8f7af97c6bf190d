// The steps of a plan that come from the IR rather than from a schedule.
#pragma once

#include "compiler/pipeline/workspace.h"
#include "dialects/fuse/ops.h"

namespace fusec::compiler {

/// Adds what `explain` says of a fusion: its ops, their lines, and its cut.
void annotate(rt::StepNote &note, fuse::FusionOp fusion);

/// A step that runs a fusion, whose memory is planned, on the reference interpreter.
rt::Step interpretFusion(Workspace &workspace, fuse::FusionOp fusion);
/// Likewise for a whole function that is simplified, but not fused.
rt::Step interpretFunction(Workspace &workspace, mlir::func::FuncOp function);

} // namespace fusec::compiler
