// Ops lie in the order in which the program made them. A slab and the next op like it suggest a
// period; the run in which the ops recur at that period gives the turns; their operands confirm it.
#include "compiler/simplify/recurrence/repeats.h"

#include "compiler/simplify/recurrence/stacks.h"

namespace fusec::compiler::recurrence {
namespace {

using namespace mlir;
using namespace fuse;

constexpr size_t kMaxPeriod = 384;
constexpr int kMaxGuesses = 32;
/// A turn may do the same to several arrays, and so be a multiple of the period of its tokens.
constexpr size_t kMaxMultiple = 3;

SmallVector<Range> boxOf(Operation *op) {
  if (auto slice = dyn_cast<SliceOp>(op))
    return slice.getRanges();
  auto update = dyn_cast<UpdateOp>(op);
  return update ? update.getRanges() : SmallVector<Range>();
}

bool isSlab(Operation *op) {
  SmallVector<Range> box = boxOf(op);
  for (auto [axis, range] : llvm::enumerate(box))
    if (range.count == 1 && shapeOf(op->getOperand(0))[axis] >= kMinTurns)
      return true;
  return false;
}

/// Compares turns with the model, from the first on.
class Matcher {
public:
  Matcher(ArrayRef<Operation *> ops, size_t period, const DenseMap<Operation *, size_t> &positions)
      : repeat{ops, period}, positions(positions), begin(positions.at(ops.front())) {}

  std::optional<Repeat> run() && {
    for (size_t slot : llvm::seq(repeat.period))
      findCursor(slot);
    // Rolling leaves such a run of views behind, so to roll one would never end.
    bool onlyViews = llvm::all_of(repeat.ops.take_front(repeat.period),
                                  llvm::IsaPred<SliceOp, ReshapeOp, ConstantOp>);
    if (repeat.cursors.empty() || onlyViews)
      return std::nullopt;
    auto matches = [&](size_t slot) { return matchesModel(repeat.turns, slot); };
    while ((repeat.turns + 1) * repeat.period <= repeat.ops.size() &&
           llvm::all_of(llvm::seq(repeat.period), matches))
      ++repeat.turns;
    if (repeat.turns < kMinTurns)
      return std::nullopt;
    repeat.ops = repeat.ops.take_front(repeat.turns * repeat.period);
    for (auto &[model, values] : repeat.given)
      values.truncate(repeat.turns);
    return std::move(repeat);
  }

private:
  void findCursor(size_t slot) {
    SmallVector<Range> first = boxOf(repeat.at(0, slot)), second = boxOf(repeat.at(1, slot));
    for (auto [axis, a, b] : llvm::enumerate(first, second))
      if (a.start != b.start && a.count == 1)
        repeat.cursors[slot] = {first, static_cast<int64_t>(axis), b.start - a.start};
  }

  /// In the run, or nothing if it comes from before.
  std::optional<size_t> placeOf(Value value) const {
    auto found = positions.find(value.getDefiningOp());
    if (found == positions.end() || found->second < begin)
      return std::nullopt;
    return found->second - begin;
  }

  bool matchesModel(int64_t turn, size_t slot) {
    Operation *op = repeat.at(turn, slot), *model = repeat.at(kMaxLag, slot);
    auto cursor = repeat.cursors.find(slot);
    if (boxOf(op) !=
        (cursor != repeat.cursors.end() ? cursor->second.after(turn).box : boxOf(model)))
      return false;
    if (isa<ConstantOp>(op))
      return takeGiven(turn, op->getResult(0), model->getResult(0));
    return llvm::equal(op->getOperands(), model->getOperands(),
                       [&](Value own, Value like) { return matchesOperand(turn, own, like); });
  }

  bool matchesOperand(int64_t turn, Value own, Value like) {
    std::optional<size_t> place = placeOf(like);
    if (!place)
      return !placeOf(own) && (own == like || isScalar(own)) && own.getType() == like.getType() &&
             takeGiven(turn, own, like);
    size_t slot = *place % repeat.period;
    int64_t lag = kMaxLag - static_cast<int64_t>(*place / repeat.period);
    if (turn >= lag)
      return own == repeat.at(turn - lag, slot)->getResult(0);
    return !placeOf(own) && dtypeOf(own) == dtypeOf(like) && shapeOf(own) == shapeOf(like) &&
           repeat.firsts.insert({{slot, lag - turn}, own}).first->second == own;
  }

  bool takeGiven(int64_t turn, Value own, Value like) {
    auto &values = repeat.given[like];
    if (std::ssize(values) == turn)
      values.push_back(own);
    return values[turn] == own;
  }

  Repeat repeat;
  const DenseMap<Operation *, size_t> &positions;
  size_t begin;
};

} // namespace

RepeatFinder::RepeatFinder(Operation *first) {
  int64_t slabs = 0;
  for (Operation *op = first; op->getNextNode(); op = op->getNextNode())
    slabs += isSlab(ops.emplace_back(op));
  if (slabs < kMinTurns) {
    ops.clear();
    return;
  }
  // An op's token is the position of the first like it.
  DenseMap<std::tuple<OperationName, Type, Attribute>, size_t> latest;
  successors.assign(ops.size(), ops.size());
  for (auto [position, op] : llvm::enumerate(ops)) {
    positions[op] = position;
    tokens.push_back(position);
    if (op->getNumRegions() > 0 || op->getNumResults() != 1)
      continue;
    Attribute kind = isa<SliceOp, UpdateOp, ConstantOp>(op) ? nullptr : op->getAttrDictionary();
    auto [entry, isNew] =
        latest.try_emplace({op->getName(), op->getResult(0).getType(), kind}, position);
    if (!isNew) {
      tokens.back() = tokens[entry->second];
      successors[std::exchange(entry->second, position)] = position;
    }
  }
}

/// The ops before the loop may look like the end of its body, so the run may start anywhere in it.
/// A turn starts where the fewest values are alive.
size_t RepeatFinder::quietestCut(size_t begin, size_t period) const {
  SmallVector<int> alive(period);
  for (size_t user : llvm::seq(begin + period, begin + 2 * period))
    for (Value operand : ops[user]->getOperands())
      if (size_t source = positions.lookup_or(operand.getDefiningOp(), user);
          user - source <= period)
        for (size_t cut : llvm::seq(source + 1, user + 1))
          ++alive[(cut - begin) % period];
  return begin + (llvm::min_element(alive) - alive.begin());
}

std::optional<Repeat> RepeatFinder::within(size_t begin, size_t end, size_t period) const {
  for (size_t length : llvm::seq_inclusive<size_t>(1, kMaxMultiple)) {
    length *= period;
    if (begin + kMinTurns * length > end)
      break;
    // The first turns may differ from the rest.
    size_t first = quietestCut(begin, length);
    for (size_t start = first; start <= first + 2 * length && start + kMinTurns * length <= end;
         start += length)
      if (auto repeat = Matcher(ArrayRef(ops).slice(start, end - start), length, positions).run())
        return repeat;
  }
  return std::nullopt;
}

std::optional<Repeat> RepeatFinder::next() {
  for (; cursor < ops.size(); ++cursor) {
    size_t twin = isSlab(ops[cursor]) ? successors[cursor] : ops.size();
    for (int guess = 0; guess < kMaxGuesses && twin < std::min(ops.size(), cursor + kMaxPeriod);
         ++guess, twin = successors[twin]) {
      size_t period = twin - cursor, begin = cursor, end = twin;
      while (end < ops.size() && tokens[end] == tokens[end - period])
        ++end;
      while (begin > floor && tokens[begin - 1] == tokens[begin - 1 + period])
        --begin;
      if (begin + kMinTurns * period > end)
        continue;
      std::optional<Repeat> repeat = within(begin, end, period);
      floor = cursor = repeat ? positions.at(repeat->ops.back()) + 1 : end;
      if (repeat)
        return repeat;
      --cursor;
      break;
    }
  }
  return std::nullopt;
}

} // namespace fusec::compiler::recurrence
