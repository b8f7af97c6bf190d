// A field is a value that is read at several distances, or that follows from such values and has
// about their shape. What leaves the fields by any other op, as a sum along an axis does, can come
// back only in a later epoch, and so in a later kernel.

#include "compiler/fusion/stencil/levels.h"

#include "compiler/analysis/stencil/stencil.h"
#include "compiler/fusion/stencil/outline.h"

#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/MapVector.h"

#include <map>

namespace fusec::compiler::stencil {
namespace {

using mlir::Operation;
using mlir::Value;

/// A coefficient that takes so few instructions is computed in each kernel that needs it.
constexpr int kCheapInstructions = 8;
constexpr int kModestInstructions = 64;

bool isReadAtDistances(Value value) {
  llvm::ArrayRef<int64_t> shape = fuse::shapeOf(value);
  if (shape.empty() || shape.size() > kAxes.size())
    return false;
  llvm::SmallPtrSet<mlir::Type, 4> sliced;
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    if (!llvm::isa<fuse::SliceOp, fuse::RollOp>(user) || !isLocal(user))
      return false;
    return llvm::isa<fuse::RollOp>(user) || (areSimilar(fuse::shapeOf(user->getResult(0)), shape) &&
                                             !sliced.insert(user->getResult(0).getType()).second);
  });
}

struct Info {
  /// The field that it is, or of which it is a view or a few points.
  Value field;
  int epoch = 0, level = 0;
  /// Whether its op is in a level, and whether it follows from one that is.
  bool owned = false, computed = false;
  /// Whether it is a field that is read at several distances, or a view at one of them.
  bool tapped = false, shifted = false;
  /// The last level that reads it.
  int lastUse = 0;
  /// Of a value that follows from no field: what computing it takes, and how many arrays of its
  /// size.
  int instructions = 0, sources = 1;
};

class Finder {
public:
  Finder(mlir::Block &body, Levels &levels) : body(body), levels(levels) {
    for (Value argument : body.getArguments())
      enter(argument, {});
    for (Operation &op : body.without_terminator()) {
      levels.positions.try_emplace(&op, levels.positions.size());
      Info info = classify(&op);
      for (Value result : op.getResults())
        enter(result, info);
    }
  }

  /// Moves an op to the level of its readers, unless more would then cross from one to the other.
  /// A field that is read at distances ends its step, and moves only if less would.
  void sink() {
    llvm::DenseMap<Operation *, int> firstUses;
    for (Operation &op : llvm::reverse(body.without_terminator())) {
      Info &info = infos[op.getResult(0)];
      if (!info.field)
        continue;
      int firstUse = std::numeric_limits<int>::max();
      for (Operation *user : op.getUsers()) {
        bool follows = firstUses.contains(user) && infos[user->getResult(0)].epoch == info.epoch;
        firstUse = std::min(firstUse, follows ? firstUses[user] : 0);
      }
      if (info.owned && firstUse > info.level) {
        auto ending = llvm::filter_to_vector(
            fieldsOf(&op), [&](Value field) { return infos[field].lastUse <= info.level; });
        if (ending.size() <= (info.tapped && !copiesEdge(&op) ? 0 : 1))
          for (++info.level; Value field : ending)
            infos[field].lastUse = info.level;
      }
      firstUses[&op] = info.owned ? info.level : firstUse;
    }
  }

  std::vector<Chain> chains() {
    std::map<int, llvm::MapVector<Value, Chain>> epochs;
    for (Operation &op : body.without_terminator()) {
      const Info &info = infos[op.getResult(0)];
      bool totals = isTotal(&op) && coversField(op.getOperand(0));
      if (!info.owned && !totals)
        continue;
      const Info &place = totals ? infos[op.getOperand(0)] : info;
      Chain &chain = epochs[place.epoch][coupled.getOrInsertLeaderValue(place.field)];
      // Work that comes before any neighbour is read goes with the first step.
      size_t number = std::max(place.level, 1) - 1;
      chain.resize(std::max(chain.size(), number + 1));
      auto map = llvm::dyn_cast<fuse::MapOp>(op);
      chain[number].ops.push_back(&op);
      chain[number].signature += llvm::hash_combine(op.getName(), op.getResult(0).getType(),
                                                    map ? map.getKind() : fuse::MapKind());
    }
    std::vector<Chain> chains;
    for (auto &epoch : llvm::make_second_range(epochs)) {
      for (Chain &chain : llvm::make_second_range(epoch)) {
        std::erase_if(chain, [](const Level &level) { return level.ops.empty(); });
        chains.push_back(std::move(chain));
      }
    }
    return chains;
  }

private:
  void enter(Value value, Info info) {
    info.tapped = isReadAtDistances(value);
    if (info.owned || (info.tapped && !info.field))
      info.field = value;
    infos[value] = info;
  }

  bool coversField(Value value) {
    const Info &info = infos[value];
    return info.field && info.computed &&
           areSimilar(fuse::shapeOf(value), fuse::shapeOf(info.field));
  }

  llvm::SmallSetVector<Value, 3> fieldsOf(Operation *op) {
    llvm::SmallSetVector<Value, 3> fields;
    for (Value operand : op->getOperands())
      if (Value field = infos[operand].field)
        fields.insert(field);
    return fields;
  }

  /// Whether the op repeats an element of the operand so often that it lies at no short distance.
  /// Only an edge may be repeated at all.
  static bool spreads(mlir::OpOperand &operand) {
    Operation *op = operand.getOwner();
    int64_t size = fuse::sizeOf(operand.get()), filled = fuse::sizeOf(op->getResult(0));
    if (auto update = llvm::dyn_cast<fuse::UpdateOp>(op); update && operand.getOperandNumber() == 1)
      return kMaxRadius * size < llvm::product_of(llvm::map_range(
                                     update.getRanges(), std::mem_fn(&fuse::Range::count)));
    if (llvm::isa<fuse::PadOp>(op))
      return operand.getOperandNumber() == 1;
    return llvm::isa<fuse::MapOp>(op)
               ? size < filled
               : llvm::isa<fuse::BroadcastOp>(op) && kMaxRadius * size < filled;
  }

  Info classify(Operation *op) {
    Value result = op->getResult(0);
    Info info;
    auto derived = llvm::filter_to_vector(op->getOperands(),
                                          [&](Value v) { return infos[v].field != nullptr; });
    for (Value operand : op->getOperands())
      info.epoch = std::max(info.epoch, infos[operand].epoch);
    bool local = isLocal(op) && llvm::none_of(op->getOpOperands(), [&](mlir::OpOperand &operand) {
                   return infos[operand.get()].field && spreads(operand);
                 });
    if (local && derived.empty())
      return coefficient(op, info);

    auto likeResult = [&](Value value) {
      return areSimilar(fuse::shapeOf(value), fuse::shapeOf(result));
    };
    auto fields = fieldsOf(op);
    info.owned = local && !isView(op) && llvm::any_of(derived, likeResult) &&
                 llvm::all_of(fields, likeResult);
    bool carried =
        local && !info.owned && (isView(op) || (!picks(op) && isFewOf(result, fields.front())));
    if (!info.owned && !carried) {
      for (Value operand : derived)
        info.epoch = std::max(info.epoch, infos[operand].epoch + infos[operand].computed);
      return info;
    }

    for (Value operand : derived) {
      const Info &source = infos[operand];
      info.level =
          std::max(info.level, source.epoch == info.epoch ? source.level : int{source.shifted});
      info.computed |= source.computed || info.owned;
    }
    if (carried) {
      const Info &source = infos[derived.front()];
      info.field = source.field;
      bool taps = isView(op) && source.tapped && source.field == derived.front() &&
                  likeResult(source.field);
      info.shifted = taps || source.shifted;
      info.level += taps;
      levels.copying[op] = Copying::Always;
    }
    for (Value field : fields) {
      coupled.unionSets(field, carried ? info.field : result);
      infos[field].lastUse = std::max(infos[field].lastUse, info.level);
    }
    return info;
  }

  /// For a local op that reads no field. It is one if it is read as one.
  Info coefficient(Operation *op, Info info) {
    Value result = op->getResult(0);
    if (!isView(op) && op->getNumOperands() > 0 && isReadAtDistances(result)) {
      info.owned = info.computed = true;
      return info;
    }
    auto map = llvm::dyn_cast<fuse::MapOp>(op);
    int instructions = map ? fuse::instructionCost(map.getKind(), DType::Float32)
                           : !isView(op) && op->getNumOperands() > 0;
    int sources = 0;
    for (Value operand : llvm::SmallSetVector<Value, 3>(op->operand_begin(), op->operand_end())) {
      instructions += infos[operand].instructions;
      sources += isFewOf(operand, result) ? 0 : infos[operand].sources;
    }
    if (instructions > kModestInstructions)
      return info;
    bool always = isView(op) || (instructions <= kCheapInstructions && sources <= 1);
    levels.copying[op] = always ? Copying::Always : Copying::IfOnlyUser;
    info.instructions = instructions;
    info.sources = std::min(sources, 2);
    return info;
  }

  mlir::Block &body;
  Levels &levels;
  llvm::DenseMap<Value, Info> infos;
  llvm::EquivalenceClasses<Value> coupled;
};

} // namespace

Levels::Levels(mlir::Block &body) {
  if (llvm::none_of(llvm::make_pointer_range(body), llvm::IsaPred<fuse::SliceOp, fuse::RollOp>))
    return;
  Finder finder(body, *this);
  // An op that has sunk takes its operands across, which may let a later one follow for nothing.
  finder.sink();
  finder.sink();
  chains = finder.chains();
}

bool isProbe(Operation *op) {
  if (!llvm::isa<fuse::SliceOp>(op))
    return false;
  Output output = Output::of(op->getResult(0));
  return 3 * llvm::product_of(llvm::map_range(output.part, std::mem_fn(&Interval::size))) <=
         fuse::sizeOf(output.value);
}

} // namespace fusec::compiler::stencil
