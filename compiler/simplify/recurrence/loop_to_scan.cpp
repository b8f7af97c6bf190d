// Works back from the results of a loop, and finds when each value of its body can be had:
//
//   before the loop, the same for all turns     a capture, and what is made of such
//   before the loop, as a stack                 the turn, slabs of such arrays, and maps of those
//   only turn by turn, in the combiner          the state, and maps of it
//
// An array of the state that is only written and read through cursors is a tape. What a turn reads
// from it was there at the start, or was written a fixed number of turns ago, and is then carried.
#include "compiler/simplify/recurrence/cursors.h"
#include "compiler/simplify/recurrence/recurrence.h"
#include "compiler/simplify/recurrence/stepper.h"
#include "dialects/fuse/control.h"

#include "mlir/IR/IRMapping.h"

namespace fusec::compiler::recurrence {
namespace {

using namespace mlir;
using namespace fuse;

/// Each takes registers in every thread.
constexpr size_t kMaxMembers = 48;
constexpr int64_t kMaxDelay = 8;
constexpr size_t kMaxBodyOps = 512;

struct Term {
  enum Kind : uint8_t { Fixed, Stack, Element };
  Kind kind;
  Value value;
};
using MaybeTerm = std::optional<Term>;

/// One version of a tape.
struct Version {
  /// The tape before the loop, and where each turn writes.
  Value first;
  Cursor cursor;
  /// What this turn has written so far, if anything, and what it writes last.
  Value written, lastWritten;
  bool isLast = false;
};

class Translator {
public:
  explicit Translator(ForLoopOp loop)
      : loop(loop), turns(loop.getCount()), builder(loop), formula(builder, loop),
        stepper(formula, loop.getLoc(), turns) {}

  std::optional<SmallVector<Value>> run() && {
    for (auto [first, state, next] :
         llvm::zip(loop.getInputs(), loop.getParameters(), loop.getYielded()))
      findTape(first, state, next);
    for (Value next : loop.getYielded())
      if (!expose(endsTape(next) ? versions.at(next).written : next))
        return std::nullopt;
    while (!awaited.empty()) {
      auto [state, next, shape] = awaited.pop_back_val();
      Value element = elementOf(next, shape);
      if (!element)
        return std::nullopt;
      stepper.advance(state, element);
    }
    if (stepper.size() > kMaxMembers || (!moves && versions.empty()))
      return std::nullopt;
    for (Value element : exposed)
      stepper.expose(element);
    return llvm::map_to_vector(loop.getYielded(), [&](Value next) { return resultFor(next); });
  }

private:
  void findTape(Value first, Value state, Value next) {
    SmallVector<std::pair<Value, Access>> writes;
    for (Value version = next; version != state; version = writes.back().second.array) {
      std::optional<Access> write = accessOf(loop, version);
      if (!write || !write->written ||
          (!writes.empty() && write->cursor != writes.front().second.cursor))
        return;
      writes.emplace_back(version, std::move(*write));
    }
    if (writes.empty())
      return;
    const Access &last = writes.front().second;
    versions[state] = {first, last.cursor, nullptr, last.written};
    for (const auto &[version, write] : writes)
      versions[version] = {first, last.cursor, write.written, last.written, version == next};
  }

  bool endsTape(Value value) const {
    auto version = versions.find(value);
    return version != versions.end() && version->second.isLast;
  }

  bool expose(Value value) {
    MaybeTerm term = termOf(value);
    if (term && term->kind == Term::Element)
      exposed.push_back(term->value);
    return term.has_value();
  }

  MaybeTerm termOf(Value value) {
    if (auto known = terms.find(value); known != terms.end())
      return known->second;
    MaybeTerm term;
    if (!versions.contains(value) && sizeOf(value) > 0 &&
        checkShape(stacked(turns, shapeOf(value))))
      term = isa<BlockArgument>(value) ? parameter(cast<BlockArgument>(value)) : computed(value);
    if (term && term->kind == Term::Element && !stepper.admits(shapeOf(value)))
      term.reset();
    return terms[value] = term;
  }

  MaybeTerm parameter(BlockArgument argument) {
    if (argument == loop.getTurn())
      return Term{Term::Stack, formula.create<IotaOp>(DType::Int64, turns).value};
    unsigned number = argument.getArgNumber() - 1;
    Value given = loop.getInputs()[number];
    if (number >= loop.getNumResults() || loop.getYielded()[number] == argument)
      return Term{Term::Fixed, given};
    Value state = stepper.carry(spread({Term::Fixed, given}, shapeOf(argument)));
    awaited.emplace_back(state, loop.getYielded()[number], shapeOf(argument));
    return Term{Term::Element, state};
  }

  MaybeTerm computed(Value value) {
    if (std::optional<Access> access = accessOf(loop, value); access && !access->written)
      return read(*access);
    Operation *op = value.getDefiningOp();
    Term::Kind latest = Term::Fixed;
    IRMapping outside;
    for (Value operand : op->getOperands()) {
      MaybeTerm term = termOf(operand);
      if (!term)
        return std::nullopt;
      latest = std::max(latest, term->kind);
      outside.map(operand, term->value);
    }
    if (latest == Term::Fixed && !isa<ControlOp>(op))
      return Term{latest, builder.clone(*op, outside)->getResult(0)};
    Value made = latest == Term::Element ? inCombiner(op) : onStacks(op);
    return made ? MaybeTerm({latest, made}) : std::nullopt;
  }

  /// Null for an op that has no such form, as is the next.
  Value onStacks(Operation *op) {
    ArrayRef<int64_t> shape = shapeOf(op->getResult(0));
    Term first = *termOf(op->getOperand(0));
    if (auto map = dyn_cast<MapOp>(op)) {
      auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
        Term term = *termOf(operand);
        return term.kind == Term::Fixed ? term.value : spread(term, shape);
      });
      return formula.create<MapOp>(map.getKind(), ValueRange(operands)).value;
    }
    if (isa<BroadcastOp>(op))
      return spread(first, shape);
    if (first.kind != Term::Stack)
      return nullptr;
    if (isa<CastOp>(op))
      return formula.create<CastOp>(first.value, dtypeOf(op->getResult(0))).value;
    if (isa<ReshapeOp>(op))
      return formula.reshape(formula.of(first.value), stacked(turns, shape)).value;
    auto slice = dyn_cast<SliceOp>(op);
    if (!slice)
      return nullptr;
    SmallVector<Range> box = slice.getRanges();
    box.insert(box.begin(), {.count = turns});
    return formula.create<SliceOp>(first.value, ArrayRef<Range>(box)).value;
  }

  Value inCombiner(Operation *op) {
    Value result = op->getResult(0);
    if (!isa<MapOp, CastOp, ReshapeOp, BroadcastOp>(op) ||
        (!isa<MapOp>(op) && op->getNumOperands() > 1))
      return nullptr;
    auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value operand) { return elementOf(operand, shapeOf(result)); });
    if (llvm::is_contained(operands, nullptr))
      return nullptr;
    stepper.inside.setLoc(op->getLoc());
    if (auto map = dyn_cast<MapOp>(op))
      return MapOp::create(stepper.inside, map.getKind(), ValueRange(operands));
    return isa<CastOp>(op) ? CastOp::create(stepper.inside, operands.front(), dtypeOf(result))
                           : operands.front();
  }

  /// In the combiner, for an op that broadcasts it to `shape`. Null if it cannot be there.
  Value elementOf(Value value, ArrayRef<int64_t> shape) {
    MaybeTerm term = termOf(value);
    if (!term || !stepper.admits(shape))
      return nullptr;
    if (term->kind == Term::Element)
      return term->value;
    Value &element = elements[{value, builder.getDenseI64ArrayAttr(shape)}];
    if (auto constant = term->value.getDefiningOp<ConstantOp>(); !element)
      element = constant ? stepper.inside.clone(*constant)->getResult(0)
                         : stepper.read(spread(*term, shape));
    return element;
  }

  /// A stack whose values are those of the term, broadcast to `shape`.
  Value spread(Term term, ArrayRef<int64_t> shape) {
    Operand all = formula.of(term.value);
    if (term.kind == Term::Stack) {
      Shape own = shapeOf(term.value);
      own.insert(own.begin() + 1, shape.size() + 1 - own.size(), 1);
      all = formula.reshape(all, own);
    }
    return formula.conform(all, dtypeOf(term.value), stacked(turns, shape));
  }

  Term slabsOf(Value array, const Cursor &cursor) {
    Value trail = formula.create<SliceOp>(array, ArrayRef<Range>(cursor.trail(turns))).value;
    return {Term::Stack, splitAlong(formula, trail, cursor.axis)};
  }

  MaybeTerm read(const Access &access) {
    moves = true;
    if (auto version = versions.find(access.array); version != versions.end())
      return readTape(version->second, access.cursor);
    MaybeTerm array = termOf(access.array);
    return array && array->kind == Term::Fixed ? MaybeTerm(slabsOf(array->value, access.cursor))
                                               : std::nullopt;
  }

  MaybeTerm readTape(const Version &tape, const Cursor &cursor) {
    Cursor aligned = cursor;
    int64_t behind = tape.cursor.box[cursor.axis].start - cursor.box[cursor.axis].start;
    aligned.box[cursor.axis].start += behind;
    if (aligned != tape.cursor)
      return std::nullopt;
    int64_t delay = behind % cursor.stride == 0 ? behind / cursor.stride : -1;
    const Shape slab = countsOf(cursor.box);
    if (delay < 0 || (delay == 0 && !tape.written))
      return slabsOf(tape.first, cursor);
    if (delay == 0) {
      MaybeTerm term = termOf(tape.written);
      return term && term->kind != Term::Element ? Term{Term::Stack, spread(*term, slab)} : term;
    }
    if (delay > kMaxDelay)
      return std::nullopt;

    SmallVector<Value> &line = delayed[{tape.first, tape.lastWritten}];
    while (std::ssize(line) < delay) {
      Cursor before = tape.cursor.after(-1 - std::ssize(line));
      Value first = formula.create<SliceOp>(tape.first, ArrayRef<Range>(before.box)).value;
      Value state = stepper.carry(spread({Term::Fixed, first}, slab));
      if (line.empty())
        awaited.emplace_back(state, tape.lastWritten, slab);
      else
        stepper.advance(state, line.back());
      line.push_back(state);
    }
    return Term{Term::Element, line[delay - 1]};
  }

  Value resultFor(Value next) {
    if (endsTape(next)) {
      const Version &tape = versions.at(next);
      Term term = *termOf(tape.lastWritten);
      if (term.kind == Term::Element)
        term = {Term::Stack, stepper.stackOf(term.value, shapeOf(tape.lastWritten), false)};
      const Shape slab = countsOf(tape.cursor.box);
      Value trail = joinAlong(formula, spread(term, slab), slab, tape.cursor.axis);
      return formula.create<UpdateOp>(tape.first, trail, ArrayRef<Range>(tape.cursor.trail(turns)))
          .value;
    }
    Term term = *termOf(next);
    if (term.kind == Term::Element)
      return atTurn(formula, stepper.stackOf(term.value, shapeOf(next), true), 0);
    return term.kind == Term::Stack ? atTurn(formula, term.value, turns - 1)
                                    : formula.conform(formula.of(term.value), next);
  }

  ForLoopOp loop;
  int64_t turns;
  OpBuilder builder;
  Formula formula;
  Stepper stepper;
  /// Whether any read moves.
  bool moves = false;
  DenseMap<Value, Version> versions;
  DenseMap<Value, MaybeTerm> terms;
  DenseMap<std::pair<Value, Attribute>, Value> elements;
  /// For a tape: what was written one turn ago, two turns ago, and so on.
  DenseMap<std::pair<Value, Value>, SmallVector<Value>> delayed;
  /// States of the combiner, the values of the body that they take next, and their shapes.
  SmallVector<std::tuple<Value, Value, Shape>> awaited;
  SmallVector<Value> exposed;
};

} // namespace

std::optional<SmallVector<Value>> resultsAsScan(ForLoopOp loop) {
  if (loop.getCount() < kMinTurns || loop.getBody()->getOperations().size() > kMaxBodyOps)
    return std::nullopt;
  return Translator(loop).run();
}

} // namespace fusec::compiler::recurrence
