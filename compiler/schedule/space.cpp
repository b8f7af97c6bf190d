// Finds the dims of a nest.

#include "compiler/schedule/space.h"

#include "compiler/analysis/cost_model.h"

namespace fusec::compiler {
namespace {

/// The strides at which a variable is cut, ascending, from 1 to its extent. Each divides the next;
/// a digit that does not fit such a chain is left to a division in the kernel.
llvm::SmallVector<int64_t> cutsOf(const Nest &nest, int variable, bool paired) {
  llvm::SmallVector<int64_t> cuts{1};
  auto add = [&](int64_t cut) {
    if (llvm::all_of(cuts, [&](int64_t c) { return c != cut && (c % cut == 0 || cut % c == 0); }))
      cuts.push_back(cut);
  };
  auto visit = [&](const Digit &digit) {
    if (digit.variable == variable) {
      add(digit.stride);
      add(digit.stride * digit.extent);
    }
  };
  add(nest.extents[variable]);
  if (paired && variable == kRow)
    add(2);
  for (const NestNode &node : llvm::reverse(nest.nodes)) {
    node.index.forEachVariableDigit(visit);
    for (const Bound &bound : node.bounds)
      bound.value.forEachVariableDigit(visit);
  }
  llvm::sort(cuts);
  return cuts;
}

} // namespace

DimSet dimsOf(const Index &index) {
  DimSet set = 0;
  index.forEachVariableDigit([&](const Digit &digit) { set |= dimBit(digit.variable); });
  return set;
}

DimSet dimsOf(const Bounds &bounds) {
  DimSet set = 0;
  for (const Bound &bound : bounds)
    set |= dimsOf(bound.value);
  return set;
}

std::optional<int64_t> stepOf(const Index &index, int dim, int64_t extent) {
  int64_t step = 0;
  for (const auto &[digit, coefficient] : index.terms()) {
    if (digit.variable == dim && digit.extent == extent)
      step = coefficient;
    else if (digit.variable == dim || (digit.source && digit.source->dependsOn(dim)))
      return std::nullopt;
  }
  return step;
}

Space::Space(Nest source) : paired(source.overwritesPairs()) {
  cutIntoDims(source);
  if (followMemoryOrder(source))
    cutIntoDims(source);
  holdShortDims();
}

void Space::cutIntoDims(const Nest &source) {
  dims.clear();
  std::array<Index, 3> variables;
  for (Variable axis : {kRow, kColumn, kSplit}) {
    llvm::SmallVector<int64_t> cuts = cutsOf(source, axis, paired);
    for (size_t k = cuts.size() - 1; k > 0; --k) {
      int64_t extent = cuts[k] / cuts[k - 1];
      variables[axis] =
          variables[axis] + Index::variable(static_cast<int>(dims.size()), extent) * cuts[k - 1];
      dims.push_back({axis, extent});
    }
  }
  order = llvm::to_vector(llvm::seq(static_cast<int>(dims.size())));
  nest = source;
  nest.substitute(variables);

  dependence.clear();
  for (const NestNode &node : nest.nodes) {
    DimSet set = dimsOf(node.index) | dimsOf(node.bounds) | dimsOf(node.point);
    for (int operand : node.op.operands)
      set |= dependence[operand];
    if (node.op.kind == NodeKind::Reduce)
      set = node.op.acrossRows ? allOf(kColumn) | allOf(kSplit) : allOf(kRow);
    else if (node.op.sweeps())
      set = allOf(kRow) | allOf(kColumn);
    else if (node.op.kind == NodeKind::Last)
      set = allOf(kRow);
    dependence.push_back(set);
  }
}

// Any order of the rows gives the same results, and so does any of the columns of a reduction.
// Reductions follow their largest access, and loops their largest store, since scattered writes
// cost more than reads.
bool Space::followMemoryOrder(Nest &source) const {
  auto weight = [&](size_t node) -> int64_t {
    const Operation &op = nest.nodes[node].op;
    return op.kind == NodeKind::Store || (op.isAccess() && nest.columns() > 1) ? bytesOf(node) : 0;
  };
  auto ids = llvm::to_vector(llvm::seq(nest.nodes.size()));
  const Index &lead =
      nest.nodes[*llvm::max_element(ids, [&](size_t a, size_t b) { return weight(a) < weight(b); })]
          .index;
  auto step = [&](int dim) { return std::abs(stepOf(lead, dim, dims[dim].extent).value_or(0)); };

  std::array<Index, 3> variables{nest.variable(kRow), nest.variable(kColumn),
                                 nest.variable(kSplit)};
  bool reordered = false;
  for (Variable axis : {kRow, kColumn}) {
    llvm::SmallVector<int> before = spread(axis), after = before;
    llvm::sort(after, [&](int a, int b) { return std::pair(step(b), a) < std::pair(step(a), b); });
    if (after == before || step(after.back()) == 0 || (axis == kColumn && source.isOrdered()) ||
        (paired && after.back() != before.back()))
      continue;
    auto extent = [&](int dim) { return dims[dim].extent; };
    Indices moved = unflatten(variables[axis], llvm::map_to_vector(after, extent)),
            at(moved.size());
    for (auto [dim, index] : llvm::zip_equal(after, moved))
      at[dim - before.front()] = index;
    variables[axis] = flatten(at, llvm::map_to_vector(before, extent));
    reordered = true;
  }
  if (reordered)
    source.substitute(variables);
  return reordered;
}

// Holding a dim pays if it lets a thread read whole vectors, or compute something once for all of
// its elements, or reduce without other threads.
void Space::holdShortDims() {
  if (paired)
    dims[spread(kRow).back()].held = true;
  DimSet longDims = 0;
  for (auto [number, dim] : llvm::enumerate(dims))
    if (dim.extent > kHeldExtent && dim.axis != kSplit)
      longDims |= dimBit(number);

  for (int number : llvm::reverse(llvm::seq(static_cast<int>(dims.size())))) {
    Dim &dim = dims[number];
    if (dim.held || dim.axis == kSplit || heldPoints() * dim.extent > kHeldExtent)
      continue;
    // A thread's points of a scan must be neighbours, and a sort moves single points.
    if (dim.axis == kColumn && nest.isOrdered() &&
        (nest.has(NodeKind::Sort) || spread(kColumn).back() != number))
      continue;
    auto gains = [&](size_t id) {
      const NestNode &node = nest.nodes[id];
      if ((dependence[id] & longDims) != longDims)
        return false;
      if (!(dependence[id] & dimBit(number)))
        return node.op.kind == NodeKind::Load || node.op.kind == NodeKind::Map ||
               node.op.kind == NodeKind::Philox;
      return node.op.isAccess() && !node.op.scatters() &&
             std::abs(stepOf(node.index, number, dim.extent).value_or(0)) == 1;
    };
    // Whole vectors of a thread's own run would leave each store of a warp full of gaps, which
    // costs more than single elements do.
    auto leavesGaps = [&](size_t id) {
      const Operation &op = nest.nodes[id].op;
      return op.kind == NodeKind::Store && distance(id, number) == 1 && itemsize(op.dtype) >= 4 &&
             rt::kVectorBytes % (dim.extent * itemsize(op.dtype)) != 0;
    };
    if (nest.columns() == 1 && llvm::any_of(llvm::seq(nest.nodes.size()), leavesGaps))
      continue;
    dim.held = (dim.axis == kColumn && nest.columns() <= kHeldExtent) ||
               (longDims && llvm::any_of(llvm::seq(nest.nodes.size()), gains));
  }
}

llvm::SmallVector<int> Space::spread(Variable axis) const {
  return llvm::filter_to_vector(order,
                                [&](int dim) { return dims[dim].axis == axis && !dims[dim].held; });
}

void Space::moveInnermost(int dim) {
  llvm::erase(order, dim);
  order.push_back(dim);
}

int64_t Space::distance(size_t node, int dim) const {
  if (lookupDims(node) & dimBit(dim))
    return std::numeric_limits<int64_t>::max();
  return std::abs(stepOf(nest.nodes[node].index, dim, dims[dim].extent).value_or(1));
}

DimSet Space::allOf(Variable axis) const {
  DimSet set = 0;
  for (auto [number, dim] : llvm::enumerate(dims))
    set |= dim.axis == axis ? dimBit(number) : 0;
  return set;
}

DimSet Space::spreadSet(Variable axis) const {
  DimSet set = 0;
  for (int dim : spread(axis))
    set |= dimBit(dim);
  return set;
}

int64_t Space::count(DimSet set) const {
  int64_t points = 1;
  for (auto [number, dim] : llvm::enumerate(dims))
    points *= set & dimBit(number) ? dim.extent : 1;
  return points;
}

int64_t Space::heldPoints() const {
  int64_t points = 1;
  for (const Dim &dim : dims)
    points *= dim.held ? dim.extent : 1;
  return points;
}

bool Space::streams(size_t node) const {
  DimSet all = spreadSet();
  return nest.nodes[node].op.isAccess() &&
         ((dimsOf(nest.nodes[node].index) | lookupDims(node)) & all) == all;
}

DimSet Space::lookupDims(size_t node) const {
  DimSet set = 0;
  for (int operand : nest.nodes[node].op.addressOperands())
    set |= dependence[operand];
  return set;
}

int64_t Space::bytesOf(size_t node) const {
  return count(dependence[node]) * itemsize(nest.nodes[node].op.dtype);
}

} // namespace fusec::compiler
