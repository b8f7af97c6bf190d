// Describes the nodes that depend on sharded arrays, numbered among themselves.
#include "compiler/api/sharded/agreement.h"

#include "compiler/api/call.h"
#include "compiler/partition/rows.h"
#include "fusec/settings.h"
#include "runtime/core/hash.h"

#include <charconv>

namespace fusec::api {

rt::Communicator &ranksOf(const compiler::Graph &graph) {
  rt::Communicator *ranks = nullptr;
  for (const compiler::Node &node : graph.nodes) {
    if (!node.split)
      continue;
    if (ranks && ranks != node.split.division->communicator)
      fail("this needs arrays that are sharded over different communicators. Evaluate or gather "
           "those of each apart.");
    ranks = node.split.division->communicator;
  }
  return *ranks;
}

Agreement::Agreement(const compiler::Graph &graph, std::span<const ValuePtr> arguments) {
  constexpr int kPlain = -1;
  std::vector<int> numbering;
  int count = 0;
  work << settings().halo_rows;
  for (const compiler::Node &node : graph.nodes) {
    const bool collective = node.split || std::ranges::any_of(node.operands, [&](int operand) {
                              return numbering[operand] != kPlain;
                            });
    numbering.push_back(collective ? count++ : kPlain);
    if (collective || node.opcode == Opcode::Random)
      for (const int operand : node.operands)
        if (operand < std::ssize(arguments) && !arguments[operand]->block)
          numbers << arguments[operand]->op.numbers;
    if (!collective)
      continue;
    work << node.opcode << node.kind << node.dtype << node.shape << node.operands.size();
    // An argument's position counts the plain ones too.
    if (node.opcode != Opcode::Argument)
      work << node.numbers;
    if (node.split)
      work << node.split.axis << node.split.division->bounds;
    for (const int operand : node.operands)
      work << numbering[operand] << graph.nodes[operand].shape;
  }
  for (const compiler::Output &output : graph.outputs)
    if (numbering[output.node] != kPlain)
      work << numbering[output.node];
}

uint64_t digestOf(std::string_view bytes) {
  constexpr int kBase = 16, kDigits = 16;
  const std::string hex = rt::hashHex(bytes);
  uint64_t digest = 0;
  std::from_chars(hex.data(), hex.data() + kDigits, digest, kBase);
  return digest;
}

} // namespace fusec::api
