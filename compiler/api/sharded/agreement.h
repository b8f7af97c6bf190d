// What all the ranks must have in common to evaluate a graph together.
#pragma once

#include "compiler/api/cache.h"
#include "compiler/api/value.h"
#include "runtime/mpi/communicator.h"

namespace fusec::api {

/// Fails unless the graph's sharded arrays, of which it has some, are of one communicator.
rt::Communicator &ranksOf(const compiler::Graph &graph);

/// Neither key has an address in it, or anything of the work that no sharded array lies behind.
struct Agreement {
  Agreement(const compiler::Graph &graph, std::span<const ValuePtr> arguments);

  /// All that the messages depend on.
  Key work;
  /// The host scalars that meet sharded arrays, and the seeds of draws. A rank computes some of its
  /// neighbours' rows too, which would be wrong if these differed.
  Key numbers;
};

uint64_t digestOf(std::string_view bytes);

} // namespace fusec::api
