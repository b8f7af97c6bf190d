// Reads a program's text.
#pragma once

#include "compiler/pipeline/source.h"
#include "compiler/pipeline/workspace.h"

#include "mlir/IR/BuiltinOps.h"

namespace fusec::compiler {

/// A verified module that holds only the entry function, and in it only array ops.
mlir::OwningOpRef<mlir::ModuleOp> parse(Workspace &workspace, const Text &text);

} // namespace fusec::compiler
