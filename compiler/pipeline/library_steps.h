// Steps that a library runs.
#pragma once

#include "compiler/pipeline/workspace.h"
#include "dialects/fuse/ops.h"

namespace fusec::compiler {

/// For a fusion whose one op is a fuse.gemm. `arenaBytes` grows by any scratch that it needs.
rt::Step libraryStep(Workspace &workspace, fuse::FusionOp fusion, int64_t &arenaBytes);

} // namespace fusec::compiler
