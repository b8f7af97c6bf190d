// Evaluating a graph on sharded arrays, which all the ranks do together.
#pragma once

#include "compiler/api/sharded/agreement.h"
#include "fusec/program.h"

namespace fusec::api {

/// `arguments` are the graph's: in memory, or host scalars. Gives a block for each output that the
/// ranks agree on, and null for the others; or nothing, if a hopeful offer fails. A sharded
/// output's block has this rank's rows, with the split axis outermost.
Few<BlockPtr> runOnRanks(compiler::Graph graph, std::span<const ValuePtr> arguments,
                         const Offer &offer, Device device);

/// What this rank would do. It talks to no other.
Explanation explainOnRanks(const compiler::Graph &graph, std::span<const ValuePtr> arguments,
                           Device device);

} // namespace fusec::api
