// Evaluating a graph on sharded arrays, which all the ranks do together.
#pragma once

#include "compiler/api/value.h"
#include "fusec/program.h"
#include "fusec/sharding.h"

namespace fusec::api {

/// `arguments` are the graph's: in memory, or host scalars. Gives a block for each output; a
/// sharded one has this rank's rows, with the split axis outermost.
Few<BlockPtr> runOnRanks(const compiler::Graph &graph, std::span<const ValuePtr> arguments,
                         Device device);

/// What this rank would do. It talks to no other.
Explanation explainOnRanks(const compiler::Graph &graph, std::span<const ValuePtr> arguments,
                           Device device);

/// As Communicator::agree, for any call, which the message names.
bool agree(rt::Communicator &ranks, std::string_view work, std::string_view numbers);

} // namespace fusec::api
