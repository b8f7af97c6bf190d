// What each op does to an axis of an operand. The API decides by these rules where a result is
// split, and the partitioner what a rank must read.
#pragma once

#include "compiler/pipeline/graph.h"

namespace fusec::compiler {

/// One axis of a node's operand.
struct OperandAxis {
  size_t operand;
  const Shape &shape;
  int axis;
};

/// Whether a range of the result's rows along `axis` needs only some rows along `from`.
bool runsAlong(const Node &node, OperandAxis from, int axis);

/// Whether the result is a combination of what ranges of rows along `from` give, each on its own.
bool combinesAlong(const Node &node, OperandAxis from);

} // namespace fusec::compiler
