// Visits the ops from last to first. By then all that an op's users want of it is known, as demands
// in their groups' iteration spaces, and three things can happen:
//
//   - groups that ask for the same elements merge, and so share one read;
//   - the op joins the groups that ask for it, and they ask for its operands instead;
//   - it is stored, by one of those groups if that visits each element once, or else by a new one.

#include "compiler/fusion/decide.h"

#include "compiler/fusion/estimates.h"
#include "compiler/fusion/merge.h"

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using mlir::Value;

constexpr int kMaxIndexDepth = 3;
/// The code that combines a reduction between threads is as long as that of so many other ops.
constexpr int kReductionOperations = 16;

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
      mergeReaders(groups, argument, cost);
    return std::move(decisions);
  }

private:
  static llvm::DenseSet<Value> requiredValues(mlir::Block &body) {
    llvm::DenseSet<Value> required;
    required.insert_range(body.getTerminator()->getOperands());
    for (auto gather : body.getOps<fuse::GatherOp>())
      required.insert(gather.getInput());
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
    if (llvm::isa<fuse::EmptyOp>(op) &&
        !llvm::any_of(op->getUsers(), llvm::IsaPred<fuse::GatherOp>)) {
      groups.settle(value);
      return;
    }
    bool mustStore = required.contains(value);
    if (!mustStore && groups.demandsOn(value).empty())
      return;
    if (fuse::UpdateOp update = inPlaceUpdateOf(value))
      return updateInPlace(update);
    if (!mustStore && !takesAnAccess(value))
      return computeIn(op, groups.settle(value));
    mergeReaders(groups, value, cost);

    std::optional<std::string> reason;
    if (mustStore)
      reason = llvm::any_of(groups.demandsOn(value), std::mem_fn(&Demand::inMemory))
                   ? "it is gathered from, or updated in place"
                   : "";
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
    if (!reason && isOverwrittenBeforeUse(op, demands)) {
      reason = "it is read from an array that is updated before it is used";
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
    // Once one reader is to compute the value, only those that could do so too may join it.
    if (joined)
      mergeReaders(groups, value, cost, [&](const Demand &demand) {
        return maySupply(demand, groups.demandsOn(value)) &&
               (!demand.perColumn || cost.keepsRowsWhole(reductionShapeOf(op)));
      });
    auto demands = groups.settle(value);
    Group *group = joined ? Groups::current(joined)
                          : wholeOf(value, demands.empty() ? *reason : refusal).group;
    group->columns = reducedExtent(op);
    group->shape = reductionShapeOf(op);
    group->revisits |=
        llvm::any_of(demands, [&](const Demand &d) { return d.group == group && d.perColumn; });
    if (reason || llvm::any_of(demands, [&](const Demand &d) { return d.group != group; }))
      store(value, {group, unflatten(group->row(), fuse::shapeOf(value))}, demands);
    group->members.push_back(op);
    group->accesses -= 1;
    group->operations += kReductionOperations;
    groups.demand(op.getInput(), {group, reducedElement(op, group->row(), group->column()), true});
  }

  void updateInPlace(fuse::UpdateOp update) {
    Demand own = wholeOf(update.getValue(), "it writes a slice in place");
    Group &group = *own.group;
    group.members.push_back(update);
    group.roots.push_back({update, group.row()});
    supply(group, groups.settle(update));
    writers[update.getDestination()] = &group;
    groups.demand(update.getDestination(), {.group = &group, .inMemory = true});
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
        groups.demand(read.operand, {&group, std::move(read.at), demand.perColumn, read.gathers});
    }
  }

  static void store(Value value, const Demand &own, ArrayRef<Demand> demands) {
    own.group->roots.push_back({value, flatten(own.at, fuse::shapeOf(value))});
    own.group->accesses += 1;
    supply(*own.group, demands);
  }

  static void supply(Group &producer, ArrayRef<Demand> demands) {
    for (const Demand &demand : demands)
      if (demand.group != &producer)
        demand.group->producers.push_back(&producer);
  }

  /// Whether the demand's group can be the one that computes the value for all of `demands`.
  static bool maySupply(const Demand &own, ArrayRef<Demand> demands) {
    return !own.inMemory && llvm::all_of(demands, [&](const Demand &other) {
      return &other == &own || !Groups::mayDependOn(*own.group, *other.group);
    });
  }

  static const Demand *findHost(Value value, ArrayRef<Demand> demands) {
    for (const Demand &demand : llvm::reverse(demands.take_back(kMaxTries))) {
      if (!visitsOnce(value, demand))
        continue;
      const Group &group = *demand.group;
      // A loop that reads it transposed would have to store it so too.
      bool inOrder = group.reduces() || flatten(demand.at, fuse::shapeOf(value)) == group.row();
      // What is stored on the way to an update in place is stored so as to be complete before it.
      bool updates =
          llvm::any_of(group.roots, [](const Root &r) { return inPlaceUpdateOf(r.value); });
      if (inOrder && !updates && group.accesses < kMaxAccesses && maySupply(demand, demands))
        return &demand;
    }
    return nullptr;
  }

  /// Whether the op takes a small part of an array that is then updated in place, for a group that
  /// must run after that. Unless the part is put by, the whole array would have to be.
  bool isOverwrittenBeforeUse(mlir::Operation *op, ArrayRef<Demand> demands) const {
    return llvm::any_of(op->getOperands(), [&](Value array) {
      Group *writer = writers.lookup(array);
      if (!writer || 2 * fuse::sizeOf(op->getResult(0)) > fuse::sizeOf(array))
        return false;
      writer = Groups::current(writer);
      return llvm::any_of(demands, [&](const Demand &demand) {
        return demand.group != writer && Groups::mayDependOn(*demand.group, *writer);
      });
    });
  }

  std::optional<std::string> exceededLimit(mlir::Operation *op, ArrayRef<Demand> demands) const {
    llvm::SmallDenseMap<Group *, int> added;
    for (const Demand &demand : demands) {
      if (demand.inMemory)
        continue;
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
    auto candidates = llvm::to_vector(llvm::make_pointer_range(demands.take_back(kMaxTries)));
    llvm::sort(candidates, [](const Demand *a, const Demand *b) {
      return std::pair(b->group->points(), a) < std::pair(a->group->points(), b);
    });

    for (const Demand *demand : candidates) {
      Group &group = *demand->group;
      auto digits = coveringDigits(value, *demand);
      if (!digits)
        continue;
      bool fits = group.reduces() ? group.rows == rows && group.columns == columns &&
                                        flatten(demand->at, fuse::shapeOf(value)) == group.row()
                                  : group.rows == rows || group.rows == rows * columns;
      if (!fits || !maySupply(*demand, demands))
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
    return !demands.empty() && !findsPosition(op.getKind()) && !corrects(op.getKind()) &&
           reducedExtent(op) <= (nested ? kMaxUnrolledExtent : kHeldExtent);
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
