// Builds a for_loop from the model turn of a repeat. Its state is what a later turn reads, and what
// is used after the run: of the last few turns alone, or as a stack of all. A scalar that differs
// from turn to turn is looked up in a table.
#include "compiler/simplify/recurrence/recurrence.h"
#include "compiler/simplify/recurrence/repeats.h"
#include "compiler/simplify/recurrence/stacks.h"

#include "mlir/IR/IRMapping.h"

namespace fusec::compiler::recurrence {
namespace {

using namespace mlir;
using namespace fuse;

bool areEqual(Value a, Value b) {
  return a == b || (isScalar(a) && constantBits(a) && constantBits(a) == constantBits(b));
}

class Roller {
public:
  explicit Roller(const Repeat &repeat)
      : repeat(repeat), builder(repeat.ops.back()->getNextNode()),
        outside(builder, repeat.ops.back()->getNextNode()), depths(repeat.period) {}

  /// Gives the first op after the scan, or null if the loop is no recurrence.
  Operation *run() && {
    findUses();
    if (!gatherState() || state.empty())
      return nullptr;
    SmallVector<Value> captures;
    for (const auto &[model, values] : repeat.given)
      captures.push_back(isUniform(values) ? values.front() : tableOf(values));
    loop = ForLoopOp::create(builder, repeat.ops.back()->getLoc(), repeat.turns, state, captures);
    fillBody();
    std::optional<SmallVector<Value>> results = resultsAsScan(loop);
    if (results)
      redirectUses(*results);
    Operation *next = loop->getNextNode();
    loop.erase();
    return results ? next : nullptr;
  }

private:
  struct Use {
    OpOperand *operand;
    int64_t turn;
    size_t slot;
  };

  static bool isUniform(ArrayRef<Value> values) {
    return llvm::all_of(values, [&](Value value) { return areEqual(value, values.front()); });
  }

  Value modelOf(size_t slot, int64_t lag = 0) const {
    return repeat.at(kMaxLag - lag, slot)->getResult(0);
  }

  void findUses() {
    for (const auto &[key, first] : repeat.firsts)
      depths[key.first] = std::max(depths[key.first], key.second);
    for (auto [position, op] : llvm::enumerate(repeat.ops))
      for (OpOperand &use : op->getUses())
        if (!isa<ConstantOp>(op) && repeat.ops.back()->isBeforeInBlock(use.getOwner()))
          uses.push_back(
              {&use, static_cast<int64_t>(position / repeat.period), position % repeat.period});
    for (const Use &use : uses)
      if (repeat.turns - use.turn > kMaxLag)
        stacks.insert({use.slot, 0});
    for (const Use &use : uses)
      if (!stacks.contains(use.slot))
        depths[use.slot] = std::max(depths[use.slot], repeat.turns - use.turn);
  }

  bool gatherState() {
    for (auto [slot, depth] : llvm::enumerate(depths)) {
      starts.push_back(state.size());
      for (int64_t lag = 1; lag <= depth; ++lag) {
        Value first = repeat.firsts.lookup({slot, lag});
        state.push_back(first ? first
                              : zeros(outside, dtypeOf(modelOf(slot)), shapeOf(modelOf(slot))));
      }
    }
    for (auto &[slot, number] : stacks) {
      const Checked<Shape> shape = checkShape(stacked(repeat.turns, shapeOf(modelOf(slot))));
      if (!shape)
        return false;
      number = state.size();
      state.push_back(zeros(outside, dtypeOf(modelOf(slot)), *shape));
    }
    return true;
  }

  Value tableOf(ArrayRef<Value> scalars) {
    auto entries = llvm::map_to_vector(scalars, [&](Value scalar) {
      return outside.conform(outside.of(scalar), dtypeOf(scalar), 1);
    });
    return outside.create<ConcatOp>(ValueRange(entries), 0).value;
  }

  void fillBody() {
    auto inner = OpBuilder::atBlockEnd(loop.getBody());
    auto yield = YieldOp::create(inner, loop.getLoc(), ValueRange());
    inner.setInsertionPoint(yield);
    Formula formula(inner, yield);
    auto parameters = loop.getParameters();

    IRMapping copies;
    for (auto [entry, capture] :
         llvm::zip_equal(repeat.given, parameters.drop_front(state.size()))) {
      auto constant = entry.second.front().getDefiningOp<ConstantOp>();
      if (!isUniform(entry.second))
        copies.map(entry.first, atTurn(formula, read(formula, capture, along(capture)), 0));
      else
        copies.map(entry.first, constant ? inner.clone(*constant)->getResult(0) : Value(capture));
    }
    for (auto [slot, depth] : llvm::enumerate(depths))
      for (int64_t lag = 1; lag <= depth; ++lag)
        copies.map(modelOf(slot, lag), parameters[starts[slot] + lag - 1]);

    for (size_t slot : llvm::seq(repeat.period)) {
      Operation *op = repeat.at(kMaxLag, slot);
      auto cursor = repeat.cursors.find(slot);
      if (cursor == repeat.cursors.end() && !isa<ConstantOp>(op))
        inner.clone(*op, copies);
      else if (auto slice = dyn_cast<SliceOp>(op))
        copies.map(slice.getResult(),
                   read(formula, copies.lookup(slice.getInput()), cursor->second));
      else if (auto update = dyn_cast<UpdateOp>(op))
        copies.map(update.getResult(), write(formula, copies.lookup(update.getDestination()),
                                             copies.lookup(update.getValue()), cursor->second));
    }

    SmallVector<Value> next;
    for (auto [slot, depth] : llvm::enumerate(depths))
      for (int64_t lag = 0; lag < depth; ++lag)
        next.push_back(copies.lookup(modelOf(slot, lag)));
    for (auto [slot, number] : stacks)
      next.push_back(write(formula, parameters[number], copies.lookup(modelOf(slot)),
                           along(parameters[number])));
    yield->setOperands(next);
  }

  /// Through the turns of a stack.
  static Cursor along(Value stack) {
    Cursor cursor{wholeOf(shapeOf(stack)), 0, 1};
    cursor.box.front().count = 1;
    return cursor;
  }

  /// The part of the array that the cursor goes through, and its index there.
  std::pair<SliceOp, Value> locate(Formula &formula, Value array, const Cursor &cursor) {
    Operand part = formula.create<SliceOp>(array, ArrayRef<Range>(cursor.trail(repeat.turns)));
    return {part.value.getDefiningOp<SliceOp>(),
            formula.reshape(formula.of(loop.getTurn()), Shape(cursor.box.size(), 1)).value};
  }

  Value read(Formula &formula, Value array, const Cursor &cursor) {
    auto [part, index] = locate(formula, array, cursor);
    return formula.create<GatherOp>(part.getResult(), index, cursor.axis).value;
  }

  Value write(Formula &formula, Value array, Value value, const Cursor &cursor) {
    auto [part, index] = locate(formula, array, cursor);
    value = formula.conform(formula.of(value), dtypeOf(value), countsOf(cursor.box));
    Operand changed = formula.create<ScatterOp>(ScatterKind::Put, part.getResult(), index, value,
                                                Value(), cursor.axis);
    return formula.create<UpdateOp>(array, changed.value, ArrayRef<Range>(part.getRanges())).value;
  }

  /// A turn of a stack is taken just before its user, so that a later loop over them is a repeat.
  void redirectUses(ArrayRef<Value> results) {
    for (auto [operand, turn, slot] : uses) {
      Formula formula(builder, operand->getOwner());
      operand->set(stacks.contains(slot) ? atTurn(formula, results[stacks[slot]], turn)
                                         : results[starts[slot] + repeat.turns - turn - 1]);
    }
  }

  const Repeat &repeat;
  OpBuilder builder;
  Formula outside;
  ForLoopOp loop;
  SmallVector<Use> uses;
  SmallVector<Value> state;
  /// By slot: how many of its latest results are in the state, and where the first of them is.
  SmallVector<int64_t> depths;
  SmallVector<size_t> starts;
  /// By slot: where the stack of all its results is in the state.
  llvm::MapVector<size_t, size_t> stacks;
};

} // namespace

bool rollRepeats(Block &block) {
  bool tried = false;
  for (Operation *first = &block.front(); first;) {
    RepeatFinder finder(std::exchange(first, nullptr));
    while (std::optional<Repeat> repeat = first ? std::nullopt : finder.next()) {
      tried = true;
      first = Roller(*repeat).run();
    }
  }
  return tried;
}

} // namespace fusec::compiler::recurrence
