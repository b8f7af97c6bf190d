// Steps that a library runs.
#pragma once

#include "compiler/pipeline/workspace.h"
#include "dialects/fuse/ops.h"

namespace fusec::compiler {

/// For a fusion that calls a library, and whose memory is planned. `arenaBytes` grows by any
/// scratch that it needs.
rt::Step libraryStep(Workspace &workspace, fuse::FusionOp fusion, const rt::Target &target,
                     int64_t &arenaBytes);

} // namespace fusec::compiler
