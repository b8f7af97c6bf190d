// Decides how each slice update is carried out. By default it is a choice at every element,
//
//   update(x, v)[i]  =  i in slice ? v[i - start] : x[i]
//
// which fuses with everything but goes over all of x. One marked `in_place` writes only its slice,
// into x's memory, and ends a kernel. A concatenation of many parts becomes such updates too, since
// as a choice it would compute every part at every element. Conversely, a record of what one kernel
// stored, step by step, is written a few steps at a time:
//
//   r[t] = a; r[t + 1] = b  ->  r[t:t + 2] = concat(a, b)

#include "compiler/analysis/cost_model.h"
#include "compiler/analysis/reads.h"
#include "compiler/fusion/passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fusec::compiler {
namespace {

using mlir::Value;

/// A scalar costs a kernel one parameter and one select, so a table of them comes in long pieces.
constexpr size_t kMaxScalarChoices = 128;

void splitConcat(fuse::ConcatOp concat) {
  mlir::OpBuilder builder(concat);
  mlir::Location location = concat.getLoc();
  auto axis = static_cast<size_t>(concat.getAxis());
  llvm::SmallVector<fuse::Range> ranges;
  for (int64_t extent : fuse::shapeOf(concat))
    ranges.push_back({0, 1, extent});

  bool isTable = llvm::all_of(concat.getInputs(),
                              [](Value part) { return fuse::isScalar(behindViews(part)); });
  Value whole = fuse::EmptyOp::create(builder, location, concat.getType());
  for (mlir::ValueRange rest = concat.getInputs(); !rest.empty();) {
    mlir::ValueRange parts = rest.take_front(isTable ? kMaxScalarChoices : kMaxChoices);
    rest = rest.drop_front(parts.size());
    Value piece =
        parts.size() == 1 ? parts.front() : fuse::ConcatOp::create(builder, location, parts, axis);
    ranges[axis].count = fuse::shapeOf(piece)[axis];
    auto update = fuse::UpdateOp::create(builder, location, whole, piece, ranges);
    update.setInPlace(true);
    whole = update;
    ranges[axis].start += ranges[axis].count;
  }
  concat.replaceAllUsesWith(whole);
  concat.erase();
}

/// The axis along which `next` writes right after `update`, what the same fusion stored.
std::optional<size_t> axisOfRun(fuse::UpdateOp update, fuse::UpdateOp next) {
  auto fusion = behindViews(update.getValue()).getDefiningOp<fuse::FusionOp>();
  if (!fusion || next.getDestination() != update ||
      behindViews(next.getValue()).getDefiningOp() != fusion ||
      next.getValue().getType() != update.getValue().getType())
    return std::nullopt;
  for (size_t axis : llvm::seq(fuse::shapeOf(update).size())) {
    auto ranges = update.getRanges();
    ranges[axis].start += ranges[axis].count;
    if (ranges[axis].step == 1 && ranges == next.getRanges() &&
        llvm::equal(fuse::shapeOf(next.getValue()),
                    llvm::map_range(ranges, std::mem_fn(&fuse::Range::count))))
      return axis;
  }
  return std::nullopt;
}

/// Leaves the updates of the run that starts at `first` unused.
void joinRun(fuse::UpdateOp first, llvm::SmallSetVector<mlir::Operation *, 8> &unused) {
  llvm::SmallVector<fuse::UpdateOp> run{first};
  std::optional<size_t> axis;
  while (run.size() < kMaxChoices && run.back()->hasOneUse()) {
    auto next = llvm::dyn_cast<fuse::UpdateOp>(*run.back()->user_begin());
    std::optional<size_t> along = next ? axisOfRun(run.back(), next) : std::nullopt;
    if (!along || along != axis.value_or(*along))
      break;
    axis = along;
    run.push_back(next);
  }
  if (!axis)
    return;
  mlir::OpBuilder builder(run.back());
  auto parts = llvm::map_to_vector(run, [](fuse::UpdateOp op) -> Value { return op.getValue(); });
  auto ranges = first.getRanges();
  ranges[*axis].count *= std::ssize(run);
  run.back().replaceAllUsesWith(
      fuse::UpdateOp::create(builder, first.getLoc(), first.getDestination(),
                             fuse::ConcatOp::create(builder, first.getLoc(), parts, *axis), ranges)
          .getResult());
  unused.insert_range(run);
}

class PlaceUpdates
    : public mlir::PassWrapper<PlaceUpdates, mlir::OperationPass<mlir::func::FuncOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PlaceUpdates)

  explicit PlaceUpdates(const rt::Target &target) : cost(target) {}

  llvm::StringRef getArgument() const override { return "fuse-place-updates"; }
  llvm::StringRef getDescription() const override {
    return "Mark the slice updates that write only their slice";
  }

  void runOnOperation() override {
    mlir::func::FuncOp function = getOperation();
    llvm::SmallSetVector<mlir::Operation *, 8> unused;
    for (auto update : llvm::to_vector(function.getOps<fuse::UpdateOp>()))
      if (!unused.contains(update))
        joinRun(update, unused);
    while (!unused.empty())
      unused.pop_back_val()->erase();
    for (auto concat : llvm::make_early_inc_range(function.getOps<fuse::ConcatOp>()))
      if (concat.getInputs().size() > kMaxChoices)
        splitConcat(concat);

    llvm::DenseSet<Value> writable;
    for (unsigned result : llvm::seq(function.getNumResults()))
      if (std::optional<int> into = fuse::intoOf(function, result))
        writable.insert(function.getArgument(*into));

    llvm::DenseMap<Value, size_t> choices;
    for (auto update : function.getOps<fuse::UpdateOp>()) {
      Value destination = update.getDestination();
      size_t depth = choices.lookup(destination) + 1;
      bool inMemory = writable.contains(destination) || writerOf(destination);
      if (isSmall(update.getValue(), destination) &&
          (inMemory || depth > 2 * kMaxChoices || savesAPass(update)) && makeLastUse(update))
        update.setInPlace(true);
      choices[update] = update.getInPlace() ? 0 : depth;
    }
  }

private:
  static bool isSmall(Value part, Value whole) {
    return 2 * fuse::sizeOf(part) <= fuse::sizeOf(whole);
  }

  /// Succeeds if all that reads the destination after the update are small slices, as in a swap.
  /// They move before it.
  static bool makeLastUse(fuse::UpdateOp update) {
    Value destination = update.getDestination();
    auto later = llvm::filter_to_vector(destination.getUsers(), [&](mlir::Operation *user) {
      return update->isBeforeInBlock(user);
    });
    if (!llvm::all_of(later, [&](mlir::Operation *user) {
          return llvm::isa<fuse::SliceOp>(user) && isSmall(user->getResult(0), destination);
        }))
      return false;
    for (mlir::Operation *slice : later)
      slice->moveBefore(update);
    return true;
  }

  /// A computed array that others read too, as when a border is copied from its neighbours, is
  /// stored in any case. Choosing would take another pass over it.
  bool savesAPass(fuse::UpdateOp update) const {
    Value destination = update.getDestination();
    double bytes = 2.0 * fuse::sizeOf(destination) * itemsize(fuse::dtypeOf(destination));
    return destination.getDefiningOp() && !destination.hasOneUse() &&
           cost.move(bytes) > 2 * cost.launch();
  }

  CostModel cost;
};

} // namespace

std::unique_ptr<mlir::Pass> createPlaceUpdatesPass(const rt::Target &target) {
  return std::make_unique<PlaceUpdates>(target);
}

} // namespace fusec::compiler
