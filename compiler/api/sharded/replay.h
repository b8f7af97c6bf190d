// A trace knows nothing of sharding. On sharded arrays its graph is made again as lazy values, and
// the host takes the turns of its loops, since the ranks talk between them.
#pragma once

#include "compiler/api/value.h"
#include "fusec/device.h"

namespace fusec::api {

bool anySharded(std::span<const ValuePtr> values);

/// The graph's outputs, whatever their `into` says.
std::vector<ValuePtr> replay(const compiler::Graph &graph, std::span<const ValuePtr> arguments,
                             Device device);

/// The members of a Loop, a While or a Cond.
std::vector<ValuePtr> unroll(const compiler::Node &op, std::vector<ValuePtr> operands,
                             Device device);

} // namespace fusec::api
