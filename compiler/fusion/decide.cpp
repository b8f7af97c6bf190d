// Visits the ops from last to first. By then all that an op's users want of it is known, as demands
// in their groups' iteration spaces, and three things can happen:
//
//   - groups that ask for the same elements merge, and so share one read;
//   - the op joins the groups that ask for it, and they ask for its operands instead;
//   - it is stored, by one of those groups if that visits each element once, or else by a new one.

#include "compiler/fusion/decide.h"

#include "compiler/fusion/estimates.h"
#include "compiler/fusion/join.h"
#include "compiler/fusion/merge.h"
#include "compiler/fusion/required.h"

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using mlir::Value;

constexpr int kMaxIndexDepth = 3;
/// The code that combines a reduction between threads is as long as that of so many other ops.
constexpr int kReductionOperations = 16;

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
  void decide(Value value) {
    mlir::Operation *op = value.getDefiningOp();
    if (llvm::isa<fuse::FusionOp>(op))
      return keepAsItIs(op);
    if (llvm::isa<fuse::EmptyOp>(op)) {
      groups.settle(value);
      return;
    }
    bool mustStore = required.contains(value);
    if (!mustStore && groups.demandsOn(value).empty())
      return;
    if (writerOf(value))
      return writeInPlace(op);
    if (llvm::isa<fuse::GemmOp>(op))
      return callLibrary(op);
    if (!mustStore && !takesAnAccess(value))
      return computeIn(op, groups.settle(value));
    mergeReaders(groups, value, cost);

    std::optional<std::string> reason;
    if (mustStore)
      reason = llvm::any_of(groups.demandsOn(value), std::mem_fn(&Demand::inMemory))
                   ? "its reader needs it whole, in memory"
                   : "";
    if (llvm::isa<fuse::ReduceOp, fuse::ScanOp, fuse::SortOp>(op))
      return decideSweep(op, reason);
    decideElementwise(op, std::move(reason));
  }

  void decideElementwise(mlir::Operation *op, std::optional<std::string> reason) {
    Value value = op->getResult(0);
    auto demands = groups.settle(value);
    const Demand *host = findHost(value, demands);
    // The group that stores it will merge with its readers at the reduction. If they loaded it,
    // they would have to run after that.
    if (reason && !host && estimates.followsRowsOf(value, demands)) {
      Demand own = wholeOf(value, std::move(*reason));
      store(value, own, {});
      demands.push_back(std::move(own));
      return computeIn(op, demands);
    }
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
    if (!reason && overloadsNarrowGroup(op, demands)) {
      reason = "its reader has too few blocks to read so much";
      host = nullptr;
    }
    if (!reason)
      return computeIn(op, demands);

    Demand own = host ? *host : wholeOf(value, std::move(*reason));
    store(value, own, demands);
    computeIn(op, own);
  }

  void decideSweep(mlir::Operation *op, std::optional<std::string> reason) {
    Value value = op->getResult(0);
    ReductionShape shape = sweptShape(op);
    std::string refusal = endsRows(op)
                              ? "its result is read away from the row that it was reduced from"
                              : "its result is not read once at each element";
    Group *joined = join(groups, op, cost, refusal);
    if (!joined && shouldUnroll(op, groups.demandsOn(value))) {
      decisions.unrolled.insert(op);
      return decideElementwise(op, std::move(reason));
    }
    // Once one reader is to compute the value, only those that could do so too may join it.
    if (joined) {
      joined->traits = joined->traits.with(traitsOf(op, false)).value_or(joined->traits);
      mergeReaders(groups, value, cost, [&](const Demand &demand) {
        Traits traits = traitsOf(op, demand.perColumn);
        return maySupply(demand, groups.demandsOn(value)) &&
               (!traits.revisits ||
                (cost.keepsRowsWhole(shape) && demand.group->traits.with(traits) &&
                 Groups::current(joined)->traits.with(traits)));
      });
    }
    auto demands = groups.settle(value);
    Group *group = joined ? Groups::current(joined)
                          : groups.create(shape.rows, demands.empty() ? *reason : refusal);
    group->columns = shape.columns;
    group->shape = shape;
    bool perColumn =
        llvm::any_of(demands, [&](const Demand &d) { return d.group == group && d.perColumn; });
    group->traits = group->traits.with(traitsOf(op, perColumn)).value_or(group->traits);

    Indices element = sweptElement(op, group->row(), group->column());
    if (reason || llvm::any_of(demands, [&](const Demand &d) { return d.group != group; }))
      store(value, {group, endsRows(op) ? unflatten(group->row(), fuse::shapeOf(value)) : element},
            demands);
    group->members.push_back(op);
    group->accesses -= joined != nullptr;
    group->operations += kReductionOperations;
    for (Value input : op->getOperands())
      groups.demand(input, {group, element, true});
  }

  void writeInPlace(mlir::Operation *op) {
    Value value = op->getResult(0), destination = op->getOperand(0);
    auto scatter = llvm::dyn_cast<fuse::ScatterOp>(op);
    Demand own =
        wholeOf(computedPart(value), scatter ? "it scatters" : "it writes a slice in place");
    Group &group = *own.group;
    group.members.push_back(op);
    group.roots.push_back({value, group.row()});
    group.traits.accumulates = scatter && combinerOf(scatter.getKind());
    supply(group, groups.settle(value));
    writers[destination] = &group;
    groups.demand(destination, {.group = &group, .inMemory = true});
    if (!scatter)
      return groups.demand(computedPart(value), std::move(own));
    for (Read &read : readsOf(op, own.at))
      groups.demand(read.operand, {&group, std::move(read.at)});
  }

  void callLibrary(mlir::Operation *op) {
    Value value = op->getResult(0);
    Demand own = wholeOf(value, "a library computes it");
    store(value, own, groups.settle(value));
    own.group->members.push_back(op);
    for (Value operand : op->getOperands())
      groups.demand(operand, {.group = own.group, .inMemory = true});
  }

  void keepAsItIs(mlir::Operation *fusion) {
    Group *group = groups.create(1, "");
    group->members.push_back(fusion);
    for (Value result : fusion->getResults())
      supply(*group, groups.settle(result));
    for (Value operand : fusion->getOperands())
      groups.demand(operand, {.group = group, .inMemory = true});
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
      for (Read &read : readsOf(op, demand.at)) {
        Value source = read.gathers ? memoryOf(read.operand) : read.operand;
        if (source != read.operand)
          group.members.push_back(read.operand.getDefiningOp());
        groups.demand(source, {&group, read.gathers ? Indices() : std::move(read.at),
                               demand.perColumn, read.gathers});
      }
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

  static const Demand *findHost(Value value, ArrayRef<Demand> demands) {
    for (const Demand &demand : llvm::reverse(demands.take_back(kMaxTries))) {
      if (!visitsOnce(value, demand))
        continue;
      const Group &group = *demand.group;
      // A loop that reads it transposed would have to store it so too.
      bool inOrder = group.sweeps() || flatten(demand.at, fuse::shapeOf(value)) == group.row();
      // What is stored on the way to an update in place is stored so as to be complete before it.
      bool updates = llvm::any_of(group.roots, [](const Root &r) { return writerOf(r.value); });
      if (inOrder && !updates && !group.traits.sorted && group.accesses < kMaxAccesses &&
          maySupply(demand, demands))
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

  /// Only an op that joins two arrays of the group's own size adds to what it reads.
  bool overloadsNarrowGroup(mlir::Operation *op, ArrayRef<Demand> demands) const {
    if (demands.size() != 1)
      return false;
    const Group &group = *demands.front().group;
    auto isNew = [&](Value operand) {
      return fuse::sizeOf(operand) == group.points() &&
             llvm::none_of(groups.demandsOn(operand).take_back(kMaxAccesses),
                           [&](const Demand &other) { return other.group == &group; });
    };
    return group.traits.revisits && llvm::count_if(op->getOperands(), isNew) > 1 &&
           cost.isTooNarrowFor(group.shape, group.accesses);
  }

  static bool shouldUnroll(mlir::Operation *sweep, ArrayRef<Demand> demands) {
    auto op = llvm::dyn_cast<fuse::ReduceOp>(sweep);
    bool nested = llvm::all_of(demands, [](const Demand &demand) { return demand.perColumn; });
    return op && !demands.empty() && !findsPosition(op.getKind()) && !corrects(op.getKind()) &&
           sweptExtent(op) <= (nested ? kMaxUnrolledExtent : kHeldExtent);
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
