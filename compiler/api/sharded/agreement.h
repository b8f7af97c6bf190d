// How the ranks make sure that they are about to do the same work. A message that one of them does
// not expect would hang the job, or be taken for another.
#pragma once

#include "compiler/api/value.h"
#include "runtime/mpi/communicator.h"

#include <set>

namespace fusec::api {

/// Ranks that make the same calls may still hold different results, and so want to store different
/// ones. Mostly they do not, so they first try for all that they want.
enum class Terms : uint8_t { Hopeful, Strict };

struct Offer {
  Terms terms = Terms::Strict;
  /// The nodes among the outputs that the program asked for.
  std::set<int> required;
};

/// Fails unless the graph's sharded arrays, of which it has some, are of one communicator.
rt::Communicator &ranksOf(const compiler::Graph &graph);

/// For each of the graph's outputs, whether to compute it. Hopeful ranks that differ get an empty
/// list. Strict ones get what they all want; if their work differs, the job ends.
std::vector<bool> agreeOnOutputs(const compiler::Graph &graph, std::span<const ValuePtr> arguments,
                                 const Offer &offer);

/// Ends the job unless every rank has come to this call. Returns whether all have the same `facts`.
bool agreeOnCall(rt::Communicator &ranks, std::string_view name, std::string_view facts);

/// Leaves in `bytes` each bit that any rank has set.
void uniteBits(rt::Communicator &ranks, std::span<std::byte> bytes);

/// The line of the current call, for a message.
std::string placeOfCall();

} // namespace fusec::api
