// Visits the ops from last to first. By then all that an op's users want of it is known, as demands
// in their groups' iteration spaces, and three things can happen:
//
//   - groups that ask for the same elements merge, and so share one read;
//   - the op joins the groups that ask for it, and they ask for its operands instead;
//   - it is stored, by one of those groups if that visits each element once, or else by a new one.

#include "compiler/fusion/decide.h"

#include "compiler/fusion/estimates.h"

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using mlir::Value;

/// Bounds on one kernel. Accesses stand for registers: all that a point asks for is live at once.
constexpr int kMaxAccesses = 64;
constexpr int kMaxOperations = 1024;
constexpr int kMaxIndexDepth = 3;
/// How many of the groups that ask for a value each is compared with.
constexpr size_t kMaxMergeTries = 8;

/// The element of `value` that a demand asks for, if it asks for each and for nothing else. The
/// terms say which digits of the group's variables tell the elements apart.
std::optional<llvm::SmallVector<Term>> coversOnce(Value value, const Demand &demand) {
  for (auto [index, extent] : llvm::zip_equal(demand.at, fuse::shapeOf(value)))
    if (!index.isWithin(extent))
      return std::nullopt;
  return asMixedRadix(flatten(demand.at, fuse::shapeOf(value)), fuse::sizeOf(value));
}

/// The row of a group without reductions, given which `element` its digits `used` spell, and with
/// `rest` spelled by its other digits.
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

bool overlapsUnevenly(ArrayRef<fuse::Range> a, ArrayRef<fuse::Range> b) {
  bool same = true;
  for (auto [x, y] : llvm::zip_equal(a, b)) {
    Index first = Index::variable(kRow, x.count) * x.step + x.start;
    Index second = Index::variable(kRow, y.count) * y.step + y.start;
    if (first.max() < second.min() || second.max() < first.min())
      return false;
    same &= first == second;
  }
  return !same;
}

class Decider {
public:
  Decider(mlir::Block &body, const CostModel &cost)
      : body(body), cost(cost), required(requiredValues(body)), estimates(body, required, cost) {}

  Decisions run() && {
    for (mlir::Operation &op : llvm::reverse(body.without_terminator()))
      decide(op.getResult(0));
    for (Value argument : body.getArguments())
      mergeReaders(argument);
    return std::move(decisions);
  }

private:
  static llvm::DenseSet<Value> requiredValues(mlir::Block &body) {
    llvm::DenseSet<Value> required;
    required.insert_range(body.getTerminator()->getOperands());
    for (auto update : body.getOps<fuse::UpdateOp>()) {
      if (!update.getInPlace())
        continue;
      required.insert_range(std::array<Value, 2>{update, update.getDestination()});
      // A slice that is computed from its own surroundings must be complete before it is written.
      bool readsNearby = llvm::any_of(update.getDestination().getUsers(), [&](auto *user) {
        auto slice = llvm::dyn_cast<fuse::SliceOp>(user);
        return slice && overlapsUnevenly(slice.getRanges(), update.getRanges());
      });
      if (readsNearby && update.getValue().getDefiningOp() && takesAnAccess(update.getValue()))
        required.insert(update.getValue());
    }
    return required;
  }

  void decide(Value value) {
    mlir::Operation *op = value.getDefiningOp();
    bool mustStore = required.contains(value) && !llvm::isa<fuse::EmptyOp>(op);
    if (!mustStore && groups.demandsOn(value).empty())
      return;
    if (fuse::UpdateOp update = inPlaceUpdateOf(value))
      return updateInPlace(update);
    if (!mustStore && !takesAnAccess(value))
      return computeIn(op, groups.settle(value));
    mergeReaders(value);

    std::optional<std::string> reason;
    if (mustStore)
      reason = writers.contains(value) ? "it is then updated in place" : "";
    if (auto reduction = llvm::dyn_cast<fuse::ReduceOp>(op))
      return decideReduction(reduction, reason);
    decideElementwise(op, std::move(reason));
  }

  void decideElementwise(mlir::Operation *op, std::optional<std::string> reason) {
    Value value = op->getResult(0);
    auto demands = groups.settle(value);
    const Demand *host = findHost(value, demands);
    if (auto limit = exceededLimit(op, demands)) {
      reason = limit;
      host = nullptr;
    }
    if (!reason && !isView(op))
      reason = estimates.reasonToStore(value, demands, !host);
    if (!reason)
      return computeIn(op, demands);

    Demand own = host ? *host : wholeOf(value, std::move(*reason));
    store(value, own, demands);
    computeIn(op, own);
  }

  void decideReduction(fuse::ReduceOp op, std::optional<std::string> reason) {
    Value value = op.getResult();
    std::string refusal = "its result is read away from the row that it was reduced from";
    Group *joined = join(op, refusal);
    if (!joined && shouldUnroll(op, groups.demandsOn(value))) {
      decisions.unrolled.insert(op);
      return decideElementwise(op, std::move(reason));
    }
    if (joined)
      mergeReaders(value, /*suppliersOnly=*/true);
    auto demands = groups.settle(value);
    Group *group = joined ? Groups::current(joined)
                          : wholeOf(value, demands.empty() ? *reason : refusal).group;
    group->columns = reducedExtent(op);
    if (reason || llvm::any_of(demands, [&](const Demand &d) { return d.group != group; }))
      store(value, {group, unflatten(group->row(), fuse::shapeOf(value))}, demands);
    group->members.push_back(op);
    group->accesses -= 1;
    group->operations += 1;
    groups.demand(op.getInput(), {group, reducedElement(op, group->row(), group->column()), true});
  }

  void updateInPlace(fuse::UpdateOp update) {
    Demand own = wholeOf(update.getValue(), "it writes a slice in place");
    Group &group = *own.group;
    group.members.push_back(update);
    group.roots.push_back({update, group.row()});
    supply(update, group, groups.settle(update));
    writers[update.getDestination()] = &group;
    groups.demand(update.getValue(), std::move(own));
  }

  /// A new group with a point for each element of `value`, and its demand for that element.
  Demand wholeOf(Value value, std::string cut) {
    Group *group = groups.create(fuse::sizeOf(value), std::move(cut));
    group->accesses = 1;
    return {group, unflatten(group->row(), fuse::shapeOf(value))};
  }

  void computeIn(mlir::Operation *op, ArrayRef<Demand> demands) {
    for (const Demand &demand : demands) {
      Group &group = *demand.group;
      group.members.push_back(op);
      group.accesses -= takesAnAccess(op->getResult(0));
      group.operations += 1;
      for (Read &read : readsOf(op, demand.at))
        groups.demand(read.operand, {&group, std::move(read.at), demand.perColumn});
    }
  }

  void store(Value value, const Demand &own, ArrayRef<Demand> demands) {
    own.group->roots.push_back({value, flatten(own.at, fuse::shapeOf(value))});
    own.group->accesses += 1;
    supply(value, *own.group, demands);
  }

  void supply(Value value, Group &producer, ArrayRef<Demand> demands) {
    for (Group *consumer : consumersOf(value, demands))
      if (consumer != &producer)
        consumer->producers.push_back(&producer);
  }

  /// The groups that must run after `value` is computed.
  llvm::SmallSetVector<Group *, 4> consumersOf(Value value, ArrayRef<Demand> demands) const {
    llvm::SmallSetVector<Group *, 4> consumers;
    for (const Demand &demand : demands)
      consumers.insert(demand.group);
    if (Group *writer = writers.lookup(value))
      consumers.insert(Groups::current(writer));
    return consumers;
  }

  /// Whether the demand's group can be the one that computes `value` for all its consumers.
  bool maySupply(Value value, const Demand &own, ArrayRef<Demand> demands) const {
    Group *writer = writers.lookup(value);
    auto isOwn = [&](const Demand &demand) { return demand.group == own.group; };
    return (!writer || Groups::current(writer) != own.group) &&
           llvm::count_if(demands, isOwn) == 1 &&
           llvm::none_of(consumersOf(value, demands), [&](Group *consumer) {
             return consumer != own.group && Groups::mayDependOn(*own.group, *consumer);
           });
  }

  /// Whether the demand asks for each element at just one point, or in just one row.
  static bool visitsOnce(Value value, const Demand &demand) {
    Index element = flatten(demand.at, fuse::shapeOf(value));
    const Group &group = *demand.group;
    return coversOnce(value, demand) &&
           fuse::sizeOf(value) == (element.dependsOn(kColumn) ? group.points() : group.rows);
  }

  const Demand *findHost(Value value, ArrayRef<Demand> demands) const {
    for (const Demand &demand : llvm::reverse(demands.take_back(kMaxMergeTries))) {
      const Group &group = *demand.group;
      // A loop that reads it transposed would have to store it so too.
      bool inOrder = group.reduces() || flatten(demand.at, fuse::shapeOf(value)) == group.row();
      // What is stored on the way to an update in place is stored so as to be complete before it.
      bool updates =
          llvm::any_of(group.roots, [](const Root &r) { return inPlaceUpdateOf(r.value); });
      if (inOrder && !updates && group.accesses < kMaxAccesses && visitsOnce(value, demand) &&
          maySupply(value, demand, demands))
        return &demand;
    }
    return nullptr;
  }

  std::optional<std::string> exceededLimit(mlir::Operation *op, ArrayRef<Demand> demands) const {
    llvm::SmallDenseMap<Group *, int> added;
    for (const Demand &demand : demands) {
      if (llvm::any_of(demand.at, [](const Index &i) { return i.depth() > kMaxIndexDepth; }))
        return "its reader's index would take too many divisions";
      int more = -1;
      for (const Read &read : readsOf(op, demand.at))
        more += takesAnAccess(read.operand) &&
                llvm::none_of(groups.demandsOn(read.operand).take_back(kMaxAccesses),
                              [&](const Demand &other) {
                                return other.group == demand.group && other.at == read.at;
                              });
      if (more > 0 && demand.group->accesses + (added[demand.group] += more) > kMaxAccesses)
        return "its reader would need too many registers";
      // The limit is soft for ops that add no load, so that small leftovers are not cut off.
      if (demand.group->operations > (more > 0 ? kMaxOperations : 2 * kMaxOperations))
        return "its reader's code would be too long";
    }
    return std::nullopt;
  }

  /// Finds a group whose columns the reduction can run over, and lays it out for that.
  Group *join(fuse::ReduceOp op, std::string &refusal) {
    Value value = op.getResult();
    int64_t rows = fuse::sizeOf(value), columns = reducedExtent(op);
    ArrayRef<Demand> demands = groups.demandsOn(value);
    auto candidates = llvm::to_vector(llvm::make_pointer_range(demands.take_back(kMaxMergeTries)));
    llvm::sort(candidates, [](const Demand *a, const Demand *b) {
      return std::pair(b->group->points(), a) < std::pair(a->group->points(), b);
    });

    for (const Demand *demand : candidates) {
      Group &group = *demand->group;
      auto digits = coversOnce(value, *demand);
      bool fits = group.reduces() ? group.rows == rows && group.columns == columns &&
                                        flatten(demand->at, fuse::shapeOf(value)) == group.row()
                                  : group.rows == rows || group.rows == rows * columns;
      if (!digits || !fits || !maySupply(value, *demand, demands))
        continue;
      bool broadcast = group.reduces() ? demand->perColumn : group.rows != rows;
      if (broadcast && !cost.keepsRowsWhole(reductionShapeOf(op))) {
        refusal = "its rows are too few and too long to keep each within one block";
        continue;
      }
      if (!group.reduces())
        groups.relayout(group, rows, columns,
                        rowFrom(*digits, group.rows, Index::variable(kRow, rows),
                                Index::variable(kColumn, columns)));
      return &group;
    }
    return nullptr;
  }

  static bool shouldUnroll(fuse::ReduceOp op, ArrayRef<Demand> demands) {
    bool nested = llvm::all_of(demands, [](const Demand &demand) { return demand.perColumn; });
    return !demands.empty() && !findsPosition(op.getKind()) &&
           reducedExtent(op) <= (nested ? kMaxUnrolledExtent : kHeldExtent);
  }

  /// Once one of the readers is to compute the value, only those that could do so too may merge.
  void mergeReaders(Value value, bool suppliersOnly = false) {
    if (fuse::isScalar(value))
      return;
    // A merge takes one group's demands out of the list, or moves them to its end.
    for (size_t next = 1; next < groups.demandsOn(value).size();) {
      ArrayRef<Demand> demands = groups.demandsOn(value);
      auto eligible = [&](const Demand &d) { return !suppliersOnly || maySupply(value, d, demands); };
      auto merges = [&](const Demand &other) {
        return eligible(other) &&
               (tryMerge(value, other, demands[next]) || tryMerge(value, demands[next], other));
      };
      bool merged = eligible(demands[next]) &&
                    llvm::any_of(demands.take_front(next).take_back(kMaxMergeTries), merges);
      next = merged ? std::max<size_t>(1, next - 1) : next + 1;
    }
  }

  bool tryMerge(Value value, const Demand &stays, const Demand &moves) {
    Group &into = *stays.group, &from = *moves.group;
    if (&into == &from || into.accesses + from.accesses > kMaxAccesses ||
        into.operations + from.operations > kMaxOperations)
      return false;
    Index element = flatten(stays.at, fuse::shapeOf(value));
    // Reductions that share no more than a vector along their columns may run over their large
    // operands in different directions.
    bool alike = into.rows == from.rows && into.columns == from.columns && stays.at == moves.at &&
                 (!into.reduces() || into.rows == 1 || element.dependsOn(kRow));
    bool absorbs =
        into.reduces() && !from.reduces() && visitsOnce(value, stays) && visitsOnce(value, moves);
    if (!(alike || absorbs) || Groups::mayDependOn(into, from) || Groups::mayDependOn(from, into))
      return false;
    if (absorbs) {
      Index row = rowFrom(*coversOnce(value, moves), from.rows, element, 0);
      if (row.depth() > 0)
        return false;
      groups.relayout(from, into.rows, into.columns, row);
    }
    groups.merge(into, from);
    return true;
  }

  mlir::Block &body;
  const CostModel &cost;
  const llvm::DenseSet<Value> required;
  const Estimates estimates;
  Decisions decisions;
  Groups &groups = decisions.groups;
  /// For the destination of an update in place, the group that writes into it.
  llvm::DenseMap<Value, Group *> writers;
};

} // namespace

Decisions decideFusions(mlir::Block &body, const CostModel &cost) {
  return Decider(body, cost).run();
}

} // namespace fusec::compiler
