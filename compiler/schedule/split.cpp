// Both halves start as copies of the nest. Each keeps its own stores, and pruning does the rest.

#include "compiler/schedule/split.h"

#include "compiler/analysis/layouts.h"

namespace fusec::compiler {

SplitNest split(const Nest &nest, int64_t ways, bool resultsAdjacent, int64_t &arenaBytes) {
  bool acrossRows = nest.reducesAcrossRows();
  Variable kept = acrossRows ? kColumn : kRow, reduced = acrossRows ? kRow : kColumn;
  int64_t results = nest.extents[kept];
  SplitNest halves{nest, {{results, ways, 1}, nest.arrays}};
  auto &[partial, total] = halves;
  partial.extents[kSplit] = ways;
  auto place = [&](const Index &result, const Index &share) {
    return resultsAdjacent ? share * results + result : result * ways + share;
  };

  // The second kernel's rows are the results.
  Nest renamed = nest;
  std::array<Index, 3> variables;
  variables[kept] = total.variable(kRow);
  renamed.substitute(variables);

  std::vector<int> inTotal;
  for (auto [id, node] : llvm::enumerate(nest.nodes)) {
    NestNode copy = std::move(renamed.nodes[id]);
    for (int &operand : copy.op.operands)
      operand = inTotal[operand];
    if (node.op.kind == NodeKind::Reduce && node.op.acrossRows == acrossRows) {
      copy.op.acrossRows = false;
      copy.op.operands.clear();
      for (DType dtype : nest.tupleOf(node.op)) {
        uint64_t scratch = partial.arrays.size();
        partial.arrays.push_back(arenaLayout(arenaBytes, dtype, {results * ways}));
        total.arrays.push_back(partial.arrays.back());
        arenaBytes += llvm::alignTo(partial.arrays.back().buffer.bytes, rt::kArenaAlignment);
        auto member = static_cast<uint8_t>(copy.op.operands.size());
        int part = partial.add({{NodeKind::Part, dtype, {static_cast<int>(id)}, member}});
        partial.add({{NodeKind::Store, dtype, {part}},
                     scratch,
                     place(partial.variable(kept), partial.variable(kSplit))});
        copy.op.operands.push_back(
            total.add({{NodeKind::Load, dtype},
                       scratch,
                       place(total.variable(kRow), total.variable(kColumn))}));
      }
    }
    if (node.op.kind == NodeKind::Store)
      (node.mentions(reduced) ? copy : partial.nodes[id]) = {};
    inTotal.push_back(total.add(std::move(copy)));
  }
  partial.prune();
  total.prune();
  return halves;
}

} // namespace fusec::compiler
