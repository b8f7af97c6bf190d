// Builds a Nest by asking for each result's element, and following the reads back to the operands.

#include "compiler/analysis/nest.h"

#include "runtime/core/shapes.h"

#include <map>

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using mlir::Value;

template <class Range>
std::strong_ordering compareRanges(const Range &a, const Range &b) {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end());
}

struct ByContents {
  bool operator()(const NestNode &a, const NestNode &b) const {
    auto head = [](const NestNode &n) {
      return std::tie(n.op.kind, n.op.dtype, n.op.variant, n.op.approximate, n.op.acrossRows,
                      n.number, n.index, n.lookup);
    };
    auto order = head(a) <=> head(b);
    if (order == 0)
      order = compareRanges(a.op.operands, b.op.operands);
    return (order == 0 ? compareRanges(a.bounds, b.bounds) : order) < 0;
  }
};

class NestBuilder {
public:
  NestBuilder(fuse::FusionOp fusion, std::vector<ArrayLayout> arrays, bool wideSums)
      : wideSums(wideSums) {
    nest.extents = {fusion.getRows(), fusion.getColumns(), 1};
    nest.arrays = std::move(arrays);
  }

  void store(unsigned array, Value value, const Index &placement) {
    Value part = computedPart(value);
    Indices at = unflatten(placement, fuse::shapeOf(part));
    int element = valueAt(part, at);
    if (fuse::UpdateOp update = inPlaceUpdateOf(value))
      at = sliceElement(update.getRanges(), at);
    NestNode node = access(NodeKind::Store, value, array, at);
    node.op.operands = {element};
    node.bounds.clear();
    nest.add(std::move(node));
  }

  Nest nest;
  /// A reduction or a gather that stands where fusion would not have put it.
  mlir::Operation *misplaced = nullptr;

private:
  int unique(NestNode node) {
    auto [entry, isNew] = known.try_emplace(node, nest.nodes.size());
    if (isNew)
      nest.add(std::move(node));
    return entry->second;
  }

  int map(fuse::MapKind kind, DType dtype, ArrayRef<int> operands, bool approximate = false) {
    return unique({{NodeKind::Map, dtype, llvm::SmallVector<int, 3>(operands),
                    static_cast<uint8_t>(kind), approximate}});
  }

  int cast(int operand, DType dtype) {
    return nest.nodes[operand].op.dtype == dtype ? operand
                                                 : unique({{NodeKind::Cast, dtype, {operand}}});
  }

  int position(const Index &index) {
    bool narrow = llvm::isInt<32>(index.min()) && llvm::isInt<32>(index.max() + 1);
    return unique(
        {.op = {NodeKind::Position, narrow ? DType::Int32 : DType::Int64}, .index = index});
  }

  /// An access is guarded by its own indices alone, not by the choices that lead to it, so that
  /// all who read an element share one load.
  NestNode access(NodeKind kind, Value array, unsigned number, const Indices &at) {
    NestNode node{.op = {kind, fuse::dtypeOf(array)}, .number = number, .at = at};
    for (auto [index, extent, stride] :
         llvm::zip_equal(at, fuse::shapeOf(array), nest.arrays[number].strides)) {
      node.index = node.index + index * (extent == 1 ? 0 : stride);
      if (extent != 1 && !index.isWithin(extent))
        node.bounds.push_back({index, extent});
    }
    return node;
  }

  int valueAt(Value value, const Indices &at) {
    auto &elements = computed[value];
    auto *found = llvm::find_if(elements, [&](const auto &entry) { return entry.first == at; });
    if (found != elements.end())
      return found->second;
    int node = compute(value, at);
    computed[value].emplace_back(at, node);
    return node;
  }

  int compute(Value value, const Indices &at) {
    DType dtype = fuse::dtypeOf(value);
    if (auto argument = llvm::dyn_cast<mlir::BlockArgument>(value)) {
      unsigned number = argument.getArgNumber();
      if (!fuse::isScalar(value))
        return unique(access(NodeKind::Load, value, number, at));
      return unique({{NodeKind::Scalar, dtype}, uint64_t(nest.arrays[number].buffer.index)});
    }
    mlir::Operation *op = value.getDefiningOp();
    if (auto constant = llvm::dyn_cast<fuse::ConstantOp>(op))
      return unique({{NodeKind::Constant, dtype}, constant.getBits()});
    if (llvm::isa<fuse::IotaOp>(op))
      return cast(position(at.front()), dtype);
    auto reduction = llvm::dyn_cast<fuse::ReduceOp>(op);
    if (reduction && !op->hasAttr(kUnrolledAttr))
      return reduce(reduction, at);
    if (auto gather = llvm::dyn_cast<fuse::GatherOp>(op))
      return lookUp(gather, at);

    auto reads = readsOf(op, at);
    if (reduction)
      return unroll(reduction, reads);
    llvm::SmallVector<int> operands;
    for (const Read &read : reads)
      operands.push_back(valueAt(read.operand, read.at));
    if (auto pointwise = llvm::dyn_cast<fuse::MapOp>(op))
      return map(pointwise.getKind(), dtype, operands, pointwise.getApproximate());
    if (llvm::isa<fuse::CastOp>(op))
      return cast(operands.front(), dtype);
    if (picks(op) && !reads.empty())
      return pick(dtype, reads, operands);
    // An empty array, or a position outside an array that nobody will pick.
    return unique({{NodeKind::Constant, dtype}});
  }

  int pick(DType dtype, ArrayRef<Read> reads, ArrayRef<int> values) {
    int picked = values.back();
    for (auto [read, value] : llvm::reverse(llvm::zip_equal(reads.drop_back(), values.drop_back())))
      picked = map(fuse::MapKind::Where, dtype,
                   {unique({.op = {NodeKind::Test}, .bounds = read.when}), value, picked});
    return picked;
  }

  int unroll(fuse::ReduceOp op, ArrayRef<Read> reads) {
    DType dtype = fuse::dtypeOf(op);
    int total = valueAt(op.getInput(), reads.front().at);
    for (const Read &read : reads.drop_front()) {
      int next = valueAt(op.getInput(), read.at);
      const Operation term = nest.nodes[next].op;
      total = addsProduct(op.getKind(), term)
                  ? map(fuse::MapKind::Fma, dtype, {term.operands[0], term.operands[1], total})
                  : map(combinerOf(op.getKind()), dtype, {total, next});
    }
    return total;
  }

  int reduce(fuse::ReduceOp op, const Indices &at) {
    bool acrossRows = op->hasAttr(kAcrossRowsAttr);
    Index kept = nest.variable(acrossRows ? kColumn : kRow);
    Index reduced = nest.variable(acrossRows ? kRow : kColumn);
    if (flatten(at, fuse::shapeOf(op)) != kept || reduced.max() + 1 != reducedExtent(op))
      misplaced = op;

    DType dtype = fuse::computeType(fuse::dtypeOf(op.getInput()));
    bool adds = combinerOf(op.getKind()) == fuse::MapKind::Add;
    dtype = wideSums && adds && dtype == DType::Float32 ? DType::Float64 : dtype;
    Operation tuple{NodeKind::Reduce,
                    dtype,
                    {cast(valueAt(op.getInput(), reducedElement(op, kept, reduced)), dtype)},
                    static_cast<uint8_t>(op.getKind()),
                    false,
                    acrossRows};
    if (findsPosition(op.getKind()))
      tuple.operands.push_back(position(reduced));

    auto members = tupleOf(op.getKind(), dtype, nest.nodes[tuple.operands.back()].op.dtype);
    auto part = [&](size_t k) {
      return unique({{NodeKind::Part, members[k], {unique({tuple})}, static_cast<uint8_t>(k)}});
    };
    int result = part(members.size() - 1);
    // The running sum passes over infinite maxima, but x - max(x) would have been NaN for them.
    if (op.getKind() == fuse::ReduceKind::SumExp)
      result = map(fuse::MapKind::Add, dtype,
                   {result, map(fuse::MapKind::Subtract, dtype, {part(0), part(0)})});
    return cast(result, fuse::dtypeOf(op));
  }

  int lookUp(fuse::GatherOp op, const Indices &at) {
    auto table = llvm::dyn_cast<mlir::BlockArgument>(op.getInput());
    if (!table) {
      misplaced = op;
      return unique({{NodeKind::Constant, fuse::dtypeOf(op)}});
    }
    auto reads = readsOf(op, at);
    auto axis = static_cast<size_t>(op.getAxis());
    NestNode node = access(NodeKind::Load, table, table.getArgNumber(), reads[0].at);
    node.op.operands = {valueAt(op.getIndices(), reads[1].at)};
    node.lookup = {fuse::shapeOf(table)[axis], nest.arrays[node.number].strides[axis]};
    node.at[axis] = Index::variable(kSplit, node.lookup.extent);
    // Outside its own result, the position is garbage, and must not be reported as a fault.
    for (auto [index, extent] : llvm::zip_equal(at, fuse::shapeOf(op)))
      if (!index.isWithin(extent))
        node.bounds.push_back({index, extent});
    return unique(std::move(node));
  }

  bool wideSums;
  llvm::DenseMap<Value, llvm::SmallVector<std::pair<Indices, int>, 1>> computed;
  std::map<NestNode, int, ByContents> known;
};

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
    if (needed[id] || node.op.kind == NodeKind::Reduce ||
        (node.op.kind == NodeKind::Store && node.mentions(kColumn)))
      for (int operand : node.op.operands)
        needed[operand] = true;
  }
  return needed;
}

} // namespace

bool NestNode::mentions(int variable) const {
  return index.dependsOn(variable) ||
         llvm::any_of(bounds, [&](const Bound &bound) { return bound.value.dependsOn(variable); });
}

bool Nest::reducesAcrossRows() const {
  return llvm::any_of(nodes, [](const NestNode &node) { return node.op.acrossRows; });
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

int Nest::add(NestNode node) {
  nodes.push_back(std::move(node));
  return static_cast<int>(nodes.size()) - 1;
}

void Nest::substitute(ArrayRef<Index> values) {
  for (NestNode &node : nodes) {
    node.index = node.index.substitute(values);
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

mlir::FailureOr<Nest> buildNest(fuse::FusionOp fusion, std::vector<ArrayLayout> arrays,
                                bool wideSums) {
  for (mlir::Operation &op : fusion.getBody()->without_terminator())
    if (!isFusable(&op))
      return op.emitOpError("is not a primitive on static shapes");
  NestBuilder builder(fusion, std::move(arrays), wideSums);
  for (auto [result, value] : llvm::enumerate(fusion.getYielded())) {
    mlir::AffineMap map = fusion.getPlacement(result);
    auto placement = Index::fromAffine(map.getResult(0), builder.nest.extents);
    if (!placement || !placement->isWithin(fuse::sizeOf(computedPart(value))))
      return fusion.emitOpError("places result ") << result << " outside its elements";
    builder.store(fusion->getNumOperands() + result, value, *placement);
  }
  if (builder.misplaced)
    return builder.misplaced->emitOpError("does not fit the fusion's rows and columns");
  builder.nest.prune();
  return std::move(builder.nest);
}

llvm::SmallVector<Value> arraysOf(fuse::FusionOp fusion) {
  llvm::SmallVector<Value> arrays(fusion->getOperands());
  llvm::append_range(arrays, fusion->getResults());
  return arrays;
}

bool mayOverwrite(fuse::FusionOp fusion, unsigned result, Value operand) {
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
    return areDisjoint(load.at, store.at) ||
           (load.index == store.index && load.op.operands.empty() && oneReader);
  });
}

} // namespace fusec::compiler
