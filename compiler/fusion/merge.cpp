// Two groups merge in one of three ways:
//
//   - they have one iteration space, and ask for the same element at each point;
//   - one is a loop over elements that the other, a reduction or a scan, visits once each;
//   - one reduces the rows of an array and the other its columns.

#include "compiler/fusion/merge.h"

namespace fusec::compiler {
namespace {

using mlir::Value;

Index elementOf(Value value, const Demand &demand) {
  return flatten(demand.at, fuse::shapeOf(value));
}

bool areAlike(Value value, const Demand &a, const Demand &b) {
  const Group &group = *a.group;
  // Reductions that share no more than a vector along their columns may run over their large
  // operands in different directions.
  return group.rows == b.group->rows && group.columns == b.group->columns && a.at == b.at &&
         (!group.sweeps() || group.rows == 1 || elementOf(value, a).dependsOn(kRow));
}

bool areCrosswise(Value value, const Demand &along, const Demand &across, const CostModel &cost) {
  const Group &group = *along.group, &other = *across.group;
  return group.sweeps() && other.sweeps() && group.rows == other.columns &&
         group.columns == other.rows && !other.traits.revisits && other.acrossRows.empty() &&
         !group.traits.scans && !other.traits.scans && !group.traits.sorted &&
         fuse::sizeOf(value) == group.points() && cost.reducesBothWays(group.shape) &&
         elementOf(value, along) ==
             elementOf(value, across).substitute({group.column(), group.row()});
}

bool scatters(const Group &group) {
  return llvm::any_of(group.roots, [](const Root &root) {
    return llvm::isa_and_present<fuse::ScatterOp>(root.value.getDefiningOp());
  });
}

bool tryMerge(Groups &groups, Value value, const Demand &stays, const Demand &moves,
              const CostModel &cost) {
  Group &into = *stays.group, &from = *moves.group;
  if (&into == &from || into.accesses + from.accesses > kMaxAccesses ||
      into.operations + from.operations > kMaxOperations || !into.traits.with(from.traits) ||
      ((into.traits.scans || from.traits.scans) &&
       !(into.acrossRows.empty() && from.acrossRows.empty())))
    return false;
  // To share one element, such as the number of a turn, a record would wait for later steps, and
  // keep all the fields between in memory.
  if (fuse::sizeOf(value) == 1 && scatters(into) != scatters(from))
    return false;
  std::optional<Index> row;
  if (into.sweeps() && !into.traits.sorted && !from.sweeps() && visitsOnce(value, stays) &&
      visitsOnce(value, moves))
    row = rowFrom(*coveringDigits(value, moves), from.rows, elementOf(value, stays), 0);
  bool absorbs = row && row->depth() == 0, alike = areAlike(value, stays, moves);
  if (!(alike || absorbs || areCrosswise(value, stays, moves, cost)) ||
      Groups::mayDependOn(into, from) || Groups::mayDependOn(from, into))
    return false;
  if (absorbs)
    groups.relayout(from, into.rows, into.columns, *row);
  else if (!alike)
    groups.transpose(from);
  groups.merge(into, from);
  return true;
}

} // namespace

std::optional<llvm::SmallVector<Term>> coveringDigits(Value value, const Demand &demand) {
  if (demand.inMemory)
    return std::nullopt;
  for (auto [index, extent] : llvm::zip_equal(demand.at, fuse::shapeOf(value)))
    if (!index.isWithin(extent))
      return std::nullopt;
  return asMixedRadix(elementOf(value, demand), fuse::sizeOf(value));
}

bool visitsOnce(Value value, const Demand &demand) {
  const Group &group = *demand.group;
  return coveringDigits(value, demand) &&
         fuse::sizeOf(value) ==
             (elementOf(value, demand).dependsOn(kColumn) ? group.points() : group.rows);
}

Index rowFrom(llvm::SmallVector<Term> used, int64_t rows, const Index &element, const Index &rest) {
  auto digitOf = [](const Index &x, int64_t stride, int64_t extent) {
    return Index(Digit{kRow, nullptr, stride, extent}).substitute(x);
  };
  llvm::sort(used, [](const Term &a, const Term &b) { return a.digit.stride < b.digit.stride; });
  used.push_back({Digit{kRow, nullptr, rows, 1}});
  Index row;
  int64_t covered = 1, restStride = 1;
  for (const auto &[digit, place] : used) {
    int64_t gap = digit.stride / covered;
    row = row + digitOf(rest, restStride, gap) * covered +
          digitOf(element, place, digit.extent) * digit.stride;
    restStride *= gap;
    covered = digit.stride * digit.extent;
  }
  return row;
}

void mergeReaders(Groups &groups, Value value, const CostModel &cost,
                  llvm::function_ref<bool(const Demand &)> eligible) {
  if (fuse::isScalar(value))
    return;
  auto mayMerge = [&](const Demand &d) { return !d.inMemory && (!eligible || eligible(d)); };
  // A merge takes one group's demands out of the list, or moves them to its end.
  for (size_t next = 1; next < groups.demandsOn(value).size();) {
    llvm::ArrayRef<Demand> demands = groups.demandsOn(value);
    auto merges = [&](const Demand &other) {
      return mayMerge(other) && (tryMerge(groups, value, other, demands[next], cost) ||
                                 tryMerge(groups, value, demands[next], other, cost));
    };
    bool merged = mayMerge(demands[next]) &&
                  llvm::any_of(demands.take_front(next).take_back(kMaxTries), merges);
    next = merged ? std::max<size_t>(1, next - 1) : next + 1;
  }
}

} // namespace fusec::compiler
