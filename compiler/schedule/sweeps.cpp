// Orders a nest's reductions into sweeps, and measures what they ask of a thread.

#include "compiler/schedule/sweeps.h"

#include "compiler/analysis/cost_model.h"

#include "llvm/ADT/SetVector.h"

namespace fusec::compiler {
namespace {

double registersFor(DType dtype) { return itemsize(dtype) > 4 ? 2 : 1; }

/// For each node, the first sweep that needs it; the number of sweeps if only row stores do.
std::vector<size_t> firstNeeds(const Nest &nest, const Sweeps &sweeps) {
  std::vector<size_t> first(nest.nodes.size(), sweeps.overColumns.size());
  for (auto [number, sweep] : llvm::enumerate(sweeps.overColumns))
    for (int id : llvm::concat<const int>(sweep.reductions, sweep.crossings, sweep.stores))
      first[id] = number;
  for (size_t id : llvm::reverse(llvm::seq(first.size())))
    for (int operand : nest.nodes[id].op.operands)
      first[operand] = std::min(first[operand], first[id]);
  return first;
}

} // namespace

Sweeps orderSweeps(const Space &space) {
  const Nest &nest = space.nest;
  DimSet columns = space.allOf(kColumn), split = space.allOf(kSplit);
  Sweeps sweeps;
  llvm::SmallVector<int> stores;
  // How many sweeps must be over before each node can be computed.
  std::vector<size_t> awaited;
  auto sweep = [&](size_t number) -> Sweep & {
    sweeps.overColumns.resize(std::max(sweeps.overColumns.size(), number + 1));
    return sweeps.overColumns[number];
  };
  for (auto [id, node] : llvm::enumerate(nest.nodes)) {
    size_t count = 0;
    for (int operand : node.op.operands)
      count = std::max(count, awaited[operand]);
    bool storesColumns =
        node.op.kind == NodeKind::Store && (dimsOf(node.index) | dimsOf(node.point)) & columns;
    if (node.op.acrossRows) {
      sweep(count).crossings.push_back(static_cast<int>(id));
    } else if (storesColumns && dimsOf(node.index) & split) {
      sweeps.columnStores.push_back(static_cast<int>(id));
    } else if (node.op.sweeps()) {
      sweep(count++).reductions.push_back(static_cast<int>(id));
    } else if (storesColumns) {
      Sweep &earliest = sweep(count);
      (nest.accesses(NodeKind::Load, node.number) ? stores : earliest.stores)
          .push_back(static_cast<int>(id));
    } else if (node.op.kind == NodeKind::Store) {
      sweeps.rowStores.push_back(static_cast<int>(id));
    }
    awaited.push_back(count);
  }
  if (!stores.empty())
    sweeps.overColumns.back().stores.append(stores);
  return sweeps;
}

Burden measure(const Space &space, const Sweeps &sweeps) {
  const Nest &nest = space.nest;
  DimSet innermost = space.spreadSet(kColumn) ? space.spreadSet(kColumn) : space.spreadSet(kRow);
  auto share = [&](size_t id) {
    if (innermost && !(space.dependence[id] & innermost))
      return 0.0;
    return static_cast<double>(
               space.count(space.dependence[id] & ~space.spreadSet() & ~space.spreadSet(kSplit))) /
           static_cast<double>(space.heldPoints());
  };
  auto registers = [&](size_t id) {
    const Operation &op = nest.nodes[id].op;
    return share(id) * (op.kind == NodeKind::Scan
                            ? llvm::sum_of(llvm::map_range(nest.tupleOf(op), registersFor))
                            : registersFor(op.dtype));
  };

  std::vector<size_t> first = firstNeeds(nest, sweeps), lastSweep = first;
  // Without registers to carry values in, a sweep computes all that it needs anew.
  std::vector<size_t> lastNeed = first;
  for (size_t id : llvm::reverse(llvm::seq(first.size())))
    for (int operand : nest.nodes[id].op.operands)
      if (!nest.nodes[operand].op.sweeps())
        lastNeed[operand] = std::max(lastNeed[operand], lastNeed[id]);
  std::vector<size_t> lastUser(nest.nodes.size());
  for (auto [id, node] : llvm::enumerate(nest.nodes)) {
    for (int operand : node.op.operands) {
      lastUser[operand] = id;
      lastSweep[operand] = std::max(lastSweep[operand], first[id]);
    }
  }

  Burden burden;
  double live = 0, peak = 0;
  llvm::SmallVector<double> carried(sweeps.overColumns.size());
  for (auto [id, node] : llvm::enumerate(nest.nodes)) {
    const Operation &op = node.op;
    if (space.dependence[id] & space.allOf(kSplit)) {
      burden.crossingRegisters += op.kind == NodeKind::Part ? registers(id) : 0;
      continue;
    }
    burden.instructions += share(id) * nest.instructionsOf(op);
    if (op.kind == NodeKind::Reduce)
      burden.instructions += corrects(op.reduceKind())        ? 12
                             : findsPosition(op.reduceKind()) ? 6
                                                              : 1;

    bool streamed = op.kind == NodeKind::Load && space.streams(id);
    if (op.kind == NodeKind::Load) {
      burden.registers += share(id) * itemsize(op.dtype) / 4;
      burden.bytes += streamed ? share(id) * itemsize(op.dtype) : 0;
      if (streamed && !op.looksUp() && first[id] == 0 && lastNeed[id] > 0)
        burden.reloaded.push_back(static_cast<int>(id));
    } else if (op.kind == NodeKind::Store) {
      burden.storedBytes += space.streams(id) ? share(id) * itemsize(op.dtype) : 0;
    } else {
      peak = std::max(peak, live += registers(id));
    }
    for (int operand : llvm::SmallSetVector<int, 3>(op.operands.begin(), op.operands.end()))
      if (lastUser[operand] == id && nest.nodes[operand].op.kind != NodeKind::Load)
        live -= registers(operand);
    for (size_t sweep = streamed ? 0 : first[id]; sweep < lastSweep[id]; ++sweep)
      carried[sweep] += registers(id);
  }
  burden.registers += peak;
  burden.carriedRegisters = carried.empty() ? 0 : *llvm::max_element(carried);
  return burden;
}

} // namespace fusec::compiler
