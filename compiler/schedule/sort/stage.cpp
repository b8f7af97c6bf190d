// The producer and the consumer start as copies of the nest, and pruning does the rest.

#include "compiler/schedule/sort/stage.h"

#include "compiler/analysis/layouts.h"

namespace fusec::compiler {
namespace {

/// The same points, as a loop.
void flattenPoints(Nest &nest) {
  int64_t columns = nest.columns();
  nest.extents = {nest.rows() * columns, 1, 1};
  auto [row, column] = divide(nest.variable(kRow), columns);
  nest.substitute({row, column, 0});
  nest.prune();
}

} // namespace

StagedSort stage(const Nest &nest, int64_t &arenaBytes) {
  const Operation &tuple =
      llvm::find_if(nest.nodes, [](auto &node) { return node.op.kind == NodeKind::Sort; })->op;
  Index place = nest.variable(kRow) * nest.columns() + nest.variable(kColumn);
  // Each member of the tuple has an array. The keys are sorted in place.
  Nest base = nest;
  for (int operand : tuple.operands) {
    base.arrays.push_back(
        arenaLayout(arenaBytes, nest.nodes[operand].op.dtype, {nest.rows() * nest.columns()}));
    arenaBytes += llvm::alignTo(base.arrays.back().buffer.bytes, rt::kArenaAlignment);
  }
  auto load = [&](DType dtype, size_t member) -> NestNode {
    return {{NodeKind::Load, dtype}, nest.arrays.size() + member, place};
  };
  auto store = [&](DType dtype, size_t member, int value) -> NestNode {
    return {{NodeKind::Store, dtype, {value}}, nest.arrays.size() + member, place};
  };

  StagedSort stages{base, base, base};
  auto &[producer, sort, consumer] = stages;
  int key = tuple.operands.front();
  producer.add(store(tuple.dtype, 0, key));
  sort.nodes[key] = load(tuple.dtype, 0);
  for (auto [id, node] : llvm::enumerate(nest.nodes)) {
    const Operation &op = node.op;
    if (op.kind == NodeKind::Store)
      producer.nodes[id] = sort.nodes[id] = {};
    if (op.kind == NodeKind::Part && nest.nodes[op.operands.front()].op.kind == NodeKind::Sort) {
      sort.add(store(op.dtype, op.variant, static_cast<int>(id)));
      consumer.nodes[id] = load(op.dtype, op.variant);
    }
  }
  flattenPoints(producer);
  sort.prune();
  flattenPoints(consumer);
  return stages;
}

} // namespace fusec::compiler
