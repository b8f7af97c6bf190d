// Bookkeeping for groups and their demands; the decisions are in decide.cpp.

#include "compiler/fusion/groups.h"

namespace fusec::compiler {

using mlir::Value;

bool takesAnAccess(Value value) {
  return !llvm::isa_and_present<fuse::ConstantOp, fuse::EmptyOp, fuse::IotaOp>(
      value.getDefiningOp());
}

std::optional<Traits> Traits::with(const Traits &other) const {
  Traits both{revisits || other.revisits, reduces || other.reduces, scans || other.scans,
              accumulates || other.accumulates, sorted ? sorted : other.sorted};
  int kinds = (both.reduces || both.scans) + both.accumulates + (both.sorted != nullptr);
  if (kinds > 1 || (both.scans && both.revisits) || (other.sorted && other.sorted != both.sorted))
    return std::nullopt;
  return both;
}

Group *Groups::create(int64_t rows, std::string cut) {
  return &groups.emplace_back(Group{.rows = rows, .cut = std::move(cut)});
}

llvm::SmallVector<Group *> Groups::all() {
  llvm::SmallVector<Group *> alive;
  for (Group &group : groups)
    if (!group.mergedInto)
      alive.push_back(&group);
  return alive;
}

void Groups::demand(Value value, Demand demand) {
  auto &existing = demands[value];
  // The latest demands are the likeliest to be this group's.
  for (Demand &other : llvm::reverse(existing)) {
    if (other.group == demand.group && other.at == demand.at && other.inMemory == demand.inMemory) {
      other.perColumn |= demand.perColumn;
      return;
    }
  }
  demand.group->wanted.insert(value);
  demand.group->accesses += takesAnAccess(value);
  existing.push_back(std::move(demand));
}

llvm::ArrayRef<Demand> Groups::demandsOn(Value value) const {
  auto found = demands.find(value);
  return found == demands.end() ? llvm::ArrayRef<Demand>() : llvm::ArrayRef(found->second);
}

llvm::SmallVector<Demand, 1> Groups::settle(Value value) {
  auto settled = std::move(demands[value]);
  demands.erase(value);
  for (Demand &demand : settled)
    demand.group->wanted.remove(value);
  return settled;
}

void Groups::substitute(Group &group, llvm::ArrayRef<Index> variables,
                        llvm::function_ref<void(Demand &)> adjust) {
  for (Root &root : group.roots)
    root.placement = root.placement.substitute(variables);
  for (Value value : group.wanted) {
    for (Demand &demand : demands[value]) {
      if (demand.group != &group)
        continue;
      for (Index &index : demand.at)
        index = index.substitute(variables);
      adjust(demand);
    }
  }
}

void Groups::relayout(Group &group, int64_t rows, int64_t columns, const Index &row) {
  group.rows = rows;
  group.columns = columns;
  substitute(group, row, [&](Demand &demand) { demand.perColumn = row.dependsOn(kColumn); });
}

void Groups::transpose(Group &group) {
  std::swap(group.rows, group.columns);
  substitute(group, {group.column(), group.row()}, [](Demand &) {});
  llvm::append_range(group.acrossRows,
                     llvm::make_filter_range(group.members, llvm::IsaPred<fuse::ReduceOp>));
}

void Groups::merge(Group &into, Group &from) {
  for (Value value : from.wanted) {
    auto &all = demands[value];
    auto moves = [&](const Demand &demand) { return demand.group == &from; };
    auto moved = llvm::filter_to_vector<1>(all, moves);
    llvm::erase_if(all, moves);
    for (Demand &old : moved) {
      from.accesses -= takesAnAccess(value);
      old.group = &into;
      demand(value, std::move(old));
    }
  }
  into.roots.append(from.roots);
  into.members.append(from.members);
  into.producers.append(from.producers);
  into.acrossRows.append(from.acrossRows);
  into.traits = into.traits.with(from.traits).value_or(into.traits);
  into.accesses += from.accesses;
  into.operations += from.operations;
  if (into.cut.empty())
    into.cut = std::move(from.cut);
  from = {.mergedInto = &into};
}

Group *Groups::current(Group *group) {
  while (group->mergedInto)
    group = group->mergedInto;
  return group;
}

llvm::SmallSetVector<Group *, 4> Groups::producersOf(const Group &group) {
  llvm::SmallSetVector<Group *, 4> producers;
  for (Group *producer : group.producers)
    producers.insert(current(producer));
  return producers;
}

// The search goes toward the arguments, where few groups exist yet, and is bounded so that fusion
// stays linear in the size of the program.
bool Groups::mayDependOn(Group &later, Group &earlier) {
  constexpr size_t kMaxVisited = 128;
  llvm::SmallSetVector<Group *, 16> visited;
  visited.insert(&later);
  for (size_t next = 0; next < visited.size(); ++next) {
    if (visited[next] == &earlier || visited.size() > kMaxVisited)
      return true;
    for (Group *producer : visited[next]->producers)
      visited.insert(current(producer));
  }
  return false;
}

} // namespace fusec::compiler
