// Turns a traced graph into the fuse dialect.
#pragma once

#include "compiler/pipeline/graph.h"
#include "runtime/core/plan.h"

#include "mlir/IR/BuiltinOps.h"

namespace fusec::compiler {

/// What each fuse.launch refers to by its position.
using OwnCalls = std::vector<std::shared_ptr<const OwnCall>>;

/// A module of one function, with its shapes and layouts bound to `parameters`. Each op has the
/// type that its node claims, so the verifier finds a graph that breaks a rule. Null, after a
/// diagnostic, if the graph refers to a node or an argument that is not there.
mlir::OwningOpRef<mlir::ModuleOp> importGraph(mlir::MLIRContext &context, const Graph &graph,
                                              llvm::ArrayRef<rt::Parameter> parameters,
                                              OwnCalls &calls);

} // namespace fusec::compiler
