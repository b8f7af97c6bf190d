// The ranks compare digests of their graphs, in which there are no addresses.
#include "compiler/api/sharded/agreement.h"

#include "compiler/api/cache.h"
#include "compiler/api/call.h"
#include "compiler/api/sharded/traffic.h"
#include "compiler/partition/rows.h"
#include "fusec/settings.h"
#include "runtime/core/hash.h"

#include <charconv>

namespace fusec::api {
namespace {

using compiler::Graph;
using compiler::Node;
using Digests = rt::Communicator::Digests;

constexpr int kPlain = -1;

uint64_t digestOf(std::string_view bytes) {
  constexpr int kBase = 16, kDigits = 16;
  const std::string hex = rt::hashHex(bytes);
  uint64_t digest = 0;
  std::from_chars(hex.data(), hex.data() + kDigits, digest, kBase);
  return digest;
}

/// Numbers the nodes that depend on sharded arrays among themselves.
std::vector<int> numberCollective(const Graph &graph) {
  std::vector<int> numbering;
  int count = 0;
  for (const Node &node : graph.nodes) {
    const bool collective = node.split || std::ranges::any_of(node.operands, [&](int operand) {
                              return numbering[operand] != kPlain;
                            });
    numbering.push_back(collective ? count++ : kPlain);
  }
  return numbering;
}

void describe(Key &key, const Node &node) {
  key << node.opcode << node.kind << node.dtype << node.shape << node.operands.size();
  // An argument's position counts the plain ones too.
  if (node.opcode != Opcode::Argument)
    key << node.numbers;
}

/// All that the messages depend on.
uint64_t digestOfWork(const Graph &graph, const std::vector<int> &numbering, const Offer &offer) {
  Key key;
  key << settings().halo_rows << offer.terms;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node &node = graph.nodes[i];
    if (numbering[i] == kPlain)
      continue;
    describe(key, node);
    if (node.split)
      key << node.split.axis << node.split.division->bounds;
    for (const int operand : node.operands)
      key << numbering[operand] << graph.nodes[operand].shape;
  }
  for (const compiler::Output &output : graph.outputs)
    if (numbering[output.node] != kPlain && offer.terms == Terms::Hopeful)
      key << numbering[output.node];
  for (const int node : offer.required)
    if (numbering[node] != kPlain)
      key << numbering[node];
  return digestOf(key.bytes());
}

/// Of the plain work that sharded arrays meet: its ops, and its host scalars. A rank computes some
/// of its neighbours' rows too, which would be wrong if those differed.
std::pair<uint64_t, uint64_t> digestsOfPlain(const Graph &graph, const std::vector<int> &numbering,
                                             std::span<const ValuePtr> arguments) {
  Key ops, numbers;
  std::vector<bool> met(graph.nodes.size());
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    if (numbering[i] == kPlain && !met[i])
      continue;
    for (const int operand : graph.nodes[i].operands)
      met[operand] = true;
    const bool isScalar = i < arguments.size() && !arguments[i]->block;
    if (numbering[i] == kPlain)
      describe(ops << isScalar, graph.nodes[i]);
    if (isScalar)
      numbers << arguments[i]->op.numbers;
  }
  return {digestOf(ops.bytes()), digestOf(numbers.bytes())};
}

auto compare(rt::Communicator &ranks, const Digests &digests) {
  countTraffic([](mpi::Traffic &traffic) { ++traffic.checks; });
  return ranks.compare(digests, placeOfCall());
}

[[noreturn]] void endOverOtherWork(rt::Communicator &ranks) {
  ranks.abort(
      fmt::format("{}: another rank is computing something else. Every rank must make the "
                  "same calls on sharded arrays. To print on one rank, first gather on all.",
                  placeOfCall()));
}

} // namespace

rt::Communicator &ranksOf(const Graph &graph) {
  rt::Communicator *ranks = nullptr;
  for (const Node &node : graph.nodes) {
    if (!node.split)
      continue;
    if (ranks && ranks != node.split.division->communicator)
      fail("this needs arrays that are sharded over different communicators. Evaluate or gather "
           "those of each apart.");
    ranks = node.split.division->communicator;
  }
  return *ranks;
}

std::vector<bool> agreeOnOutputs(const Graph &graph, std::span<const ValuePtr> arguments,
                                 const Offer &offer) {
  rt::Communicator &ranks = ranksOf(graph);
  const std::vector<int> numbering = numberCollective(graph);
  const auto [ops, numbers] = digestsOfPlain(graph, numbering, arguments);
  const auto [sameWork, sameOps, sameNumbers] =
      compare(ranks, {digestOfWork(graph, numbering, offer), ops, numbers});
  // If a rank has evaluated some of the plain work already, its numbers cannot be compared.
  const bool consistent = sameNumbers || !sameOps;
  if (offer.terms == Terms::Hopeful)
    return std::vector(sameWork && consistent ? graph.outputs.size() : 0, true);
  if (!sameWork)
    endOverOtherWork(ranks);
  if (!consistent)
    fail("the ranks combine a sharded array with different numbers, or draw it with different "
         "seeds. Seed the generator, or make what differs between ranks with mpi.from_local.");

  std::vector unwanted(std::ranges::max(numbering) + 1, std::byte{1});
  for (const compiler::Output &output : graph.outputs)
    if (const int number = numbering[output.node]; number != kPlain)
      unwanted[number] = std::byte{0};
  uniteBits(ranks, unwanted);
  std::vector<bool> wanted;
  for (const compiler::Output &output : graph.outputs) {
    const int number = numbering[output.node];
    wanted.push_back(number == kPlain || unwanted[number] == std::byte{0});
  }
  return wanted;
}

bool agreeOnCall(rt::Communicator &ranks, std::string_view name, std::string_view facts) {
  const auto same = compare(ranks, {digestOf(name), digestOf(facts)});
  if (!same[0])
    endOverOtherWork(ranks);
  return same[1];
}

void uniteBits(rt::Communicator &ranks, std::span<std::byte> bytes) {
  ranks.allReduce(bytes, [&](const std::byte *earlier, std::byte *later) {
    std::transform(earlier, earlier + bytes.size(), later, later, std::bit_or());
  });
}

std::string placeOfCall() { return Call::place("a call on sharded arrays"); }

} // namespace fusec::api
