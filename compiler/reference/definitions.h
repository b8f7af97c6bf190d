// The semantics of the ops that have files of their own.
#pragma once

#include "compiler/reference/semantics.h"
#include "dialects/fuse/ops.h"

namespace fusec::compiler {

inline Layout layoutOf(mlir::Value value) { return Layout::rowMajor(fuse::shapeOf(value)); }

// irregular.cpp
Semantics define(fuse::GatherOp op);
Semantics define(fuse::ScatterOp op);
Semantics define(fuse::ScanOp op);
Semantics define(fuse::SortOp op);
Semantics define(fuse::PhiloxOp op);

// linear.cpp
Semantics define(fuse::MatmulOp op);
Semantics define(fuse::GemmOp op);

} // namespace fusec::compiler
