// Moves the straight-line code before, within and after loops and branches into functions of its
// own, the pieces, which later passes compile as they do any program. What is left only says where
// values lie, and in which order the pieces run:
//
//   %a = exp %x                       %0 = empty
//   %b = for_loop (%u = %a) {    ->   %a = call @f.0(%0, %x)
//     yield sin %u                    %b = for_loop (%u = %a) {
//   }                                   yield call @f.1(%u)
//                                     }
//
// The results of a piece, a loop or a branch overwrite its first operands. Memory
// that is not an argument starts as a fuse.empty. A value is put where the block must leave it, if
// that memory is free by then, so a copy is rare.

#include "compiler/memory/passes.h"
#include "compiler/memory/stretches.h"
#include "dialects/fuse/turns.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

#include <deque>

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using llvm::SmallVector;
using mlir::Operation;
using mlir::Value;
using mlir::func::FuncOp;

/// Memory for one array, or a scalar.
struct Place {
  /// What stands for its present contents in the new code.
  Value contents;
  /// The attributes of the function's argument, if it is one.
  mlir::DictionaryAttr layout;
  bool writable = false;
  /// When its present contents are last read.
  int busyUntil = -1;
};

/// A value of the old code that a piece leaves in a place.
struct Output {
  Value value;
  Place *place;
};

/// Adds pieces to a module, after their caller.
class Pieces {
public:
  Pieces(FuncOp caller, mlir::SymbolTable &symbols)
      : caller(caller), last(caller), symbols(symbols) {}

  FuncOp create(mlir::Location location, mlir::FunctionType type) {
    auto piece =
        FuncOp::create(location, (caller.getName() + "." + llvm::Twine(count++)).str(), type);
    piece.setPrivate();
    symbols.insert(piece, std::next(last->getIterator()));
    return last = piece;
  }

private:
  FuncOp caller, last;
  mlir::SymbolTable &symbols;
  int count = 0;
};

/// Only an innermost while_loop takes two turns at a time, or the steps would double at each level.
bool mayAlternate(mlir::Block &body) {
  auto stop = [](fuse::WhileLoopOp) { return mlir::WalkResult::interrupt(); };
  return llvm::isa<fuse::WhileLoopOp>(body.getParentOp()) && !body.walk(stop).wasInterrupted();
}

/// Builds the new form of one block.
class Outliner {
public:
  Outliner(mlir::Block &old, mlir::Block &replacement, Pieces &pieces)
      : old(old), stretches(old), pieces(pieces),
        builder(mlir::ImplicitLocOpBuilder::atBlockEnd(old.getParentOp()->getLoc(), &replacement)) {
  }

  /// Says where an argument of the old block lies.
  Place *bind(Value argument, Place *place) {
    place->busyUntil = stretches.lastUse(argument);
    return placeOf[argument] = place;
  }

  Place *add(Place place) { return &places.emplace_back(place); }

  Place *freshPlaceFor(Value value) {
    mlir::Type type =
        fuse::arrayType(value.getContext(), fuse::dtypeOf(value), fuse::shapeOf(value));
    return add({fuse::EmptyOp::create(builder, type), nullptr, true});
  }

  /// `exits` says where each operand of the terminator must end up.
  void run(ArrayRef<Place *> exits) {
    targets = exits;
    for (auto constant : old.getOps<fuse::ConstantOp>())
      if (constant->hasAttr(fuse::kPassedAttr))
        placeOf[constant] = scalarPlaceFor(constant);
    for (auto [number, loop] : llvm::enumerate(stretches.loops()))
      outlineThrough(number, loop);

    SmallVector<Output> outputs;
    for (auto [value, target] : llvm::zip_equal(old.getTerminator()->getOperands(), targets))
      if (placeOf.lookup(value) != target)
        outputs.push_back({value, target});
    FuncOp last = callPiece(outputs);
    if (last && mayAlternate(old))
      last->setAttr(fuse::kAlternatesAttr, builder.getUnitAttr());
    builder.clone(*old.getTerminator())->setOperands(contentsOf(targets));
  }

private:
  static SmallVector<Value> contentsOf(ArrayRef<Place *> list) {
    return llvm::map_to_vector(list, [](Place *place) { return place->contents; });
  }

  Place *scalarPlaceFor(fuse::ConstantOp constant) {
    return add({builder.clone(*constant)->getResult(0)});
  }

  /// Where the block must leave the value, or a later version of it. Null if nowhere.
  [[nodiscard]] Place *targetOf(Value value) const {
    for (mlir::OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      if (user == old.getTerminator())
        return targets[use.getOperandNumber()];
      if (auto control = llvm::dyn_cast<fuse::ControlOp>(user))
        for (mlir::OpResult result : user->getResults())
          if (control.getSource(result.getResultNumber()) == &use)
            return targetOf(result);
    }
    return nullptr;
  }

  /// A place that a stretch may write, and in which `value` then lies.
  Place *choosePlace(Value value, size_t stretch) {
    Place *place = targetOf(value);
    if (!place || place->busyUntil > Stretches::timeOfStretch(stretch))
      place = freshPlaceFor(value);
    place->busyUntil = std::max(stretches.lastUse(value), Stretches::timeOfLoop(stretch));
    return place;
  }

  /// Whether loop `number` has this operand once, and nothing needs it afterwards.
  [[nodiscard]] bool isSpent(Value operand, size_t number) const {
    return stretches.lastUse(operand) == Stretches::timeOfLoop(number) &&
           llvm::count(stretches.loops()[number]->getOperands(), operand) == 1;
  }

  /// The operand that a result starts as. A branch takes one only if it can overwrite it as it is:
  /// that which lies where the result must end up, or else an earlier version of the result.
  mlir::OpOperand *startOf(mlir::OpResult result, size_t number, ArrayRef<int> positions) const {
    fuse::ControlOp control = stretches.loops()[number];
    mlir::OpOperand *source = control.getSource(result.getResultNumber());
    if (result.getResultNumber() < control.getNumCarried())
      return source;
    auto mayOverwrite = [&](mlir::OpOperand &use) {
      Place *place = placeOf.lookup(use.get());
      return positions[use.getOperandNumber()] < 0 && isSpent(use.get(), number) &&
             (!place || place->writable);
    };
    if (Place *target = targetOf(result))
      for (mlir::OpOperand &use : control->getOpOperands().take_front(control.getInputs().size()))
        if (placeOf.lookup(use.get()) == target && mayOverwrite(use))
          return &use;
    return source && mayOverwrite(*source) ? source : nullptr;
  }

  /// The stretch before a loop or a branch, and that op.
  void outlineThrough(size_t number, fuse::ControlOp control) {
    const int time = Stretches::timeOfLoop(number);
    SmallVector<Output> outputs;
    // Those of the new op, which start with a place for each result, and where the old ones went.
    SmallVector<Place *> operands;
    SmallVector<int> positions(control->getNumOperands(), -1);
    for (mlir::OpResult last : control->getResults()) {
      mlir::OpOperand *first = startOf(last, number, positions);
      Place *place = first ? placeOf.lookup(first->get()) : nullptr;
      if (!place || !place->writable || !isSpent(first->get(), number)) {
        place = choosePlace(last, number);
        if (first && !first->get().getDefiningOp<fuse::EmptyOp>())
          outputs.push_back({first->get(), place});
      }
      if (first)
        positions[first->getOperandNumber()] = static_cast<int>(operands.size());
      place->busyUntil = std::max(stretches.lastUse(last), time);
      operands.push_back(place);
    }

    llvm::DenseMap<Value, Place *> stored;
    auto store = [&](Value value) {
      Place *&place = stored[value];
      if (!place) {
        place = choosePlace(value, number);
        outputs.push_back({value, place});
      }
      return place;
    };
    for (Operation *op : stretches.opsOf(number))
      if (Value value = op->getResult(0); stretches.lastUse(value) > time)
        store(value);
    for (auto [capture, position] : llvm::zip_equal(control->getOperands(), positions)) {
      if (position >= 0)
        continue;
      position = static_cast<int>(operands.size());
      if (auto constant = capture.getDefiningOp<fuse::ConstantOp>())
        operands.push_back(scalarPlaceFor(constant));
      else
        operands.push_back(placeOf.contains(capture) ? placeOf[capture] : store(capture));
    }

    callPiece(outputs);
    // A free value is computed again by each stretch, so its place is this loop's alone.
    for (auto [value, place] : stored)
      if (!Stretches::isFree(value.getDefiningOp()))
        placeOf[value] = place;
    rebuild(control, operands, positions);
  }

  void rebuild(fuse::ControlOp control, ArrayRef<Place *> operands, ArrayRef<int> positions) {
    const size_t written = control->getNumResults();
    fuse::ControlOp next = control.cloneEmpty(builder, contentsOf(operands));
    for (auto [region, replacement] : llvm::zip_equal(control->getRegions(), next->getRegions())) {
      Outliner inner(region.front(), replacement.front(), pieces);
      if (llvm::isa<fuse::ForLoopOp>(control))
        inner.bind(region.getArgument(0), inner.add({replacement.getArgument(0)}));
      SmallVector<Place *> parameters;
      for (auto [number, parameter] : llvm::enumerate(next.getParameters(replacement)))
        parameters.push_back(inner.add({parameter, operands[number]->layout, number < written}));
      for (auto [parameter, position] : llvm::zip(control.getParameters(region), positions))
        inner.bind(parameter, parameters[position]);
      inner.run(ArrayRef(parameters).take_front(written));
    }

    for (auto [result, last, place] :
         llvm::zip(control->getResults(), next->getResults(), operands)) {
      place->contents = last;
      placeOf[result] = place;
    }
  }

  /// The ops that compute `outputs` from what is in memory, in the block's order, and those inputs.
  std::pair<SmallVector<Operation *>, llvm::SetVector<Value>>
  sliceFor(ArrayRef<Output> outputs) const {
    SmallVector<Operation *> ops;
    llvm::SetVector<Value> inputs;
    llvm::DenseSet<Value> seen;
    SmallVector<Value> wanted = llvm::map_to_vector(outputs, std::mem_fn(&Output::value));
    while (!wanted.empty()) {
      Value value = wanted.pop_back_val();
      if (placeOf.contains(value))
        inputs.insert(value);
      else if (seen.insert(value).second)
        llvm::append_range(wanted, ops.emplace_back(value.getDefiningOp())->getOperands());
    }
    llvm::sort(ops, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
    return {ops, inputs};
  }

  /// Null if there is nothing to compute.
  FuncOp callPiece(ArrayRef<Output> outputs) {
    if (outputs.empty())
      return nullptr;
    auto [ops, inputs] = sliceFor(outputs);
    llvm::SetVector<Place *> used;
    for (const Output &output : outputs)
      used.insert(output.place);
    for (Value input : inputs)
      used.insert(placeOf[input]);

    SmallVector<Value> operands = contentsOf(used.getArrayRef());
    mlir::TypeRange types = mlir::ValueRange(operands).getTypes();
    FuncOp piece = pieces.create(builder.getLoc(),
                                 builder.getFunctionType(types, types.take_front(outputs.size())));
    auto inside = mlir::OpBuilder::atBlockEnd(piece.addEntryBlock());
    llvm::DenseMap<Place *, Value> arguments;
    for (auto [number, place] : llvm::enumerate(used)) {
      arguments[place] = piece.getArgument(number);
      if (place->layout)
        piece.setArgAttrs(number, place->layout);
    }
    mlir::IRMapping copies;
    for (Value input : inputs)
      copies.map(input, arguments[placeOf[input]]);
    for (Operation *op : ops)
      inside.clone(*op, copies);
    SmallVector<Value> results;
    for (auto [number, output] : llvm::enumerate(outputs)) {
      Value result = copies.lookup(output.value);
      if (fuse::isScalar(result))
        result = fuse::BroadcastOp::create(inside, result.getLoc(), result, ArrayRef<int64_t>());
      results.push_back(result);
      piece.setResultAttr(number, fuse::kIntoAttr, builder.getI64IntegerAttr(number));
    }
    mlir::func::ReturnOp::create(inside, builder.getLoc(), results);

    auto call = mlir::func::CallOp::create(builder, piece, operands);
    for (auto [output, result] : llvm::zip_equal(outputs, call.getResults()))
      output.place->contents = result;
    return piece;
  }

  mlir::Block &old;
  const Stretches stretches;
  Pieces &pieces;
  mlir::ImplicitLocOpBuilder builder;
  std::deque<Place> places;
  ArrayRef<Place *> targets;
  /// For the old values that are in memory, or were.
  llvm::DenseMap<Value, Place *> placeOf;
};

void outline(FuncOp function, mlir::SymbolTable &symbols) {
  // The runtime looks for a predicate in memory, as a user's kernel does for an array.
  auto putInMemory = [](mlir::OpOperand &use) {
    if (mlir::OpBuilder builder(use.getOwner()); fuse::isScalar(use.get()))
      use.set(fuse::BroadcastOp::create(builder, use.getOwner()->getLoc(), use.get(),
                                        ArrayRef<int64_t>()));
  };
  function.walk([&](fuse::CondOp cond) { putInMemory(cond.getPredicateMutable()); });
  function.walk([&](fuse::LaunchOp launch) {
    llvm::for_each(launch->getOpOperands().drop_back(launch.getScalars()), putInMemory);
  });
  mlir::Block &old = function.front();
  mlir::Block &replacement = function.getBody().emplaceBlock();
  Pieces pieces(function, symbols);
  Outliner outliner(old, replacement, pieces);
  SmallVector<Place *> arguments, targets;
  for (mlir::BlockArgument argument : old.getArguments())
    arguments.push_back(outliner.bind(
        argument, outliner.add({replacement.addArgument(argument.getType(), argument.getLoc()),
                                function.getArgAttrDict(argument.getArgNumber())})));
  for (auto [number, result] : llvm::enumerate(old.getTerminator()->getOperands())) {
    std::optional<int> into = fuse::intoOf(function, number);
    targets.push_back(into ? arguments[*into] : outliner.freshPlaceFor(result));
    targets.back()->writable = true;
  }
  outliner.run(targets);
  old.dropAllDefinedValueUses();
  old.erase();
}

class OutlineLoops : public mlir::PassWrapper<OutlineLoops, mlir::OperationPass<mlir::ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(OutlineLoops)

  llvm::StringRef getArgument() const override { return "fuse-outline-loops"; }
  llvm::StringRef getDescription() const override {
    return "Move the code around and within control flow into functions that write in place";
  }

  void runOnOperation() override {
    mlir::SymbolTable symbols(getOperation());
    for (FuncOp function : llvm::to_vector(getOperation().getOps<FuncOp>())) {
      if (function.getOps<fuse::ControlOp>().empty())
        continue;
      if (failed(checkSimplified(function)))
        return signalPassFailure();
      outline(function, symbols);
    }
  }

private:
  static mlir::LogicalResult checkSimplified(FuncOp function) {
    if (!function.getBody().hasOneBlock())
      return function.emitOpError("must have exactly one block to be outlined");
    auto check = [&](Operation *op) {
      bool known = llvm::isa<FuncOp, mlir::func::ReturnOp>(op) ||
                   (llvm::isa_and_present<fuse::FuseDialect>(op->getDialect()) &&
                    !llvm::isa<fuse::FusionOp>(op));
      auto isBound = [](Value value) {
        return fuse::isArrayType(value.getType()) && fuse::sizeOf(value) != fuse::kUnknown;
      };
      if (known && llvm::all_of(op->getOperands(), isBound))
        return mlir::WalkResult::advance();
      op->emitOpError("cannot be outlined: only array ops with static shapes can");
      return mlir::WalkResult::interrupt();
    };
    return mlir::failure(function.walk(check).wasInterrupted());
  }
};

} // namespace

std::unique_ptr<mlir::Pass> createOutlineLoopsPass() { return std::make_unique<OutlineLoops>(); }

} // namespace fusec::compiler
