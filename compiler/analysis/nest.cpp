// What can be asked of a nest, and done to it.

#include "compiler/analysis/nest.h"

#include "compiler/analysis/cost_model.h"

#include "compiler/analysis/stencil/stencil.h"
#include "runtime/core/shapes.h"

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using mlir::Value;

bool areDisjoint(ArrayRef<Index> a, ArrayRef<Index> b) {
  return llvm::any_of(llvm::zip_equal(a, b), [](auto pair) {
    auto &[x, y] = pair;
    return x.max() < y.min() || y.max() < x.min();
  });
}

/// Which nodes every thread of a row needs, and not just the one that stores the row's results.
std::vector<bool> neededInEveryColumn(const Nest &nest) {
  std::vector<bool> needed(nest.nodes.size());
  for (auto [id, node] : llvm::reverse(llvm::zip_equal(llvm::seq(needed.size()), nest.nodes))) {
    if (needed[id] || node.op.sweeps() ||
        (node.op.kind == NodeKind::Store && node.mentions(kColumn)))
      for (int operand : node.op.operands)
        needed[operand] = true;
  }
  return needed;
}

/// Whether the store's last axis is a pair of neighbouring rows, and the load stays in that pair.
bool staysInPair(const Nest &nest, const NestNode &load, const NestNode &store) {
  return nest.columns() == 1 && !load.op.looksUp() && !store.op.looksUp() && !store.at.empty() &&
         store.at.back() == Index(Digit{kRow, nullptr, 1, 2}) &&
         llvm::ArrayRef(load.at).drop_back() == llvm::ArrayRef(store.at).drop_back();
}

} // namespace

bool NestNode::mentions(int variable) const {
  return index.dependsOn(variable) || point.dependsOn(variable) ||
         llvm::any_of(bounds, [&](const Bound &bound) { return bound.value.dependsOn(variable); });
}

bool Nest::reducesAcrossRows() const {
  return llvm::any_of(nodes, [](const NestNode &node) { return node.op.acrossRows; });
}

bool Nest::has(NodeKind kind) const {
  return llvm::any_of(nodes, [&](const NestNode &node) { return node.op.kind == kind; });
}

bool Nest::accumulates() const {
  return llvm::any_of(nodes, [](const NestNode &node) { return node.op.accumulation(); });
}

llvm::SmallVector<DType, 3> Nest::tupleOf(const Operation &op) const {
  return op.kind == NodeKind::Scan
             ? compiler::tupleOf(combiners[op.variant])
             : compiler::tupleOf(op.reduceKind(), op.dtype, nodes[op.operands.back()].op.dtype);
}

bool Nest::overwritesPairs() const {
  return llvm::any_of(nodes, [&](const NestNode &store) {
    return store.op.kind == NodeKind::Store && accesses(NodeKind::Load, store.number) &&
           llvm::any_of(nodes, [&](const NestNode &load) {
             return load.op.kind == NodeKind::Load && load.at.size() == store.at.size() &&
                    load.at != store.at && staysInPair(*this, load, store);
           });
  });
}

bool Nest::accesses(NodeKind kind, size_t array) const {
  auto place = [&](size_t number) {
    const rt::Buffer &buffer = arrays[number].buffer;
    return std::tie(buffer.space, buffer.index, buffer.begin);
  };
  return llvm::any_of(nodes, [&](const NestNode &node) {
    return node.op.kind == kind && place(node.number) == place(array);
  });
}

int Nest::instructionsOf(const Operation &op) const {
  if (op.kind == NodeKind::Map)
    return fuse::instructionCost(op.mapKind(), nodes[op.operands.back()].op.dtype, op.approximate);
  if (op.kind == NodeKind::Philox)
    return kPhiloxInstructions;
  if (op.kind == NodeKind::Scan)
    return 4 * combiners[op.variant].instructions();
  return op.isAccess() ? kAccessInstructions : 1;
}

int Nest::add(NestNode node) {
  nodes.push_back(std::move(node));
  return static_cast<int>(nodes.size()) - 1;
}

void Nest::substitute(ArrayRef<Index> values) {
  for (NestNode &node : nodes) {
    node.index = node.index.substitute(values);
    node.point = node.point.substitute(values);
    for (Bound &bound : node.bounds)
      bound.value = bound.value.substitute(values);
    node.at.clear();
  }
}

void Nest::prune() {
  std::vector<bool> live(nodes.size());
  for (size_t id : llvm::reverse(llvm::seq(nodes.size()))) {
    live[id] = live[id] || nodes[id].op.kind == NodeKind::Store;
    for (int operand : nodes[id].op.operands)
      live[operand] = live[operand] || live[id];
  }
  std::vector<NestNode> old = std::exchange(nodes, {});
  std::vector<int> renumbered(old.size());
  for (auto [id, node] : llvm::enumerate(old)) {
    if (!live[id])
      continue;
    for (int &operand : node.op.operands)
      operand = renumbered[operand];
    renumbered[id] = add(std::move(node));
  }
}

bool addsProduct(fuse::ReduceKind kind, const Operation &term) {
  return kind == fuse::ReduceKind::Sum && is_float(term.dtype) && term.kind == NodeKind::Map &&
         term.mapKind() == fuse::MapKind::Multiply;
}

llvm::SmallVector<DType, 3> tupleOf(fuse::ReduceKind kind, DType first, DType last) {
  if (kind == fuse::ReduceKind::SumSquares)
    return {first, first, first};
  if (kind == fuse::ReduceKind::SumExp || findsPosition(kind))
    return {first, last};
  return {first};
}

llvm::SmallVector<DType, 3> tupleOf(const fuse::ScalarFunction &combiner) {
  auto dtypes = llvm::map_to_vector<3>(combiner.results,
                                       [&](int step) { return combiner.steps[step].dtype; });
  if (!combiner.asReduction())
    dtypes.push_back(DType::Bool);
  return dtypes;
}

bool callsLibrary(fuse::FusionOp fusion) { return !fusion.getOps<fuse::GemmOp>().empty(); }

llvm::SmallVector<Value> arraysOf(fuse::FusionOp fusion) {
  llvm::SmallVector<Value> arrays(fusion->getOperands());
  llvm::append_range(arrays, fusion->getResults());
  return arrays;
}

bool mayOverwrite(fuse::FusionOp fusion, unsigned result, Value operand) {
  if (callsLibrary(fusion) || stencil::isStreamed(fusion))
    return !llvm::is_contained(fusion.getInputs(), operand);
  std::vector<ArrayLayout> arrays;
  for (Value value : arraysOf(fusion))
    arrays.push_back({.strides = rt::rowMajorStrides(fuse::shapeOf(value))});
  mlir::FailureOr<Nest> nest = buildNest(fusion, std::move(arrays));
  if (failed(nest))
    return false;

  const NestNode &store = *llvm::find_if(nest->nodes, [&](const NestNode &node) {
    return node.op.kind == NodeKind::Store && node.number == fusion->getNumOperands() + result;
  });
  std::vector<bool> shared = neededInEveryColumn(*nest);
  return llvm::all_of(llvm::enumerate(nest->nodes), [&](auto entry) {
    const NestNode &load = entry.value();
    if (load.op.kind != NodeKind::Load || fusion->getOperand(load.number) != operand)
      return true;
    bool oneReader = store.mentions(kColumn) || !shared[entry.index()];
    return areDisjoint(load.at, store.at) || staysInPair(*nest, load, store) ||
           (load.index == store.index && !load.op.looksUp() && !store.op.looksUp() && oneReader);
  });
}

} // namespace fusec::compiler
