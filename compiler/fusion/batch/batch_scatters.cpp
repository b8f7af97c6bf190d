// Unrolled turns that each record one slice, at evenly spaced positions, write them all at once:
//
//   put(put(d, i, v), i + 1, w) ...  ->  put(d, i + iota, concat(v, w, ...))
//
// A slice waits for the last turn only if it keeps no large array in memory. So this follows
// fuse-form-stencils, whose kernels store the few points that are recorded.

#include "compiler/fusion/batch/positions.h"
#include "compiler/fusion/batch/slices.h"
#include "compiler/fusion/passes.h"
#include "compiler/simplify/function_pass.h"

namespace fusec::compiler {
namespace {

using namespace mlir;
using namespace fuse;

/// Each slice is one of the accesses that a kernel may have.
constexpr int64_t kMaxSlices = 48;

/// The values that are small, and follow from such alone: a whole batch of them takes no more than
/// one of the function's arguments. An argument that is never overwritten costs nothing to keep.
DenseSet<Value> cheapToKeep(func::FuncOp function) {
  int64_t limit = kSmallBytes;
  DenseSet<Value> lasting(function.args_begin(), function.args_end());
  for (Value argument : function.getArguments())
    limit = std::max(limit, bytesOf(argument) / kMaxSlices);
  for (unsigned result : llvm::seq(function.getNumResults()))
    if (std::optional<int> into = intoOf(function, result))
      lasting.erase(function.getArgument(*into));

  DenseSet<Value> cheap;
  auto add = [&](ValueRange values) {
    cheap.insert_range(
        llvm::make_filter_range(values, [&](Value value) { return bytesOf(value) <= limit; }));
  };
  add(function.getArguments());
  for (Operation &op : function.front())
    if (isa<FusionOp>(op) || llvm::all_of(op.getOperands(), [&](Value operand) {
          return cheap.contains(operand) || lasting.contains(operand);
        }))
      add(op.getResults());
  return cheap;
}

/// In groups, which keeps it one choice: fuse-place-updates would give each a kernel.
Value concatenate(Formula &formula, ArrayRef<Value> slices, int64_t axis) {
  if (slices.size() == 1)
    return slices.front();
  if (slices.size() <= kMaxChoices)
    return formula.create<ConcatOp>(ValueRange(slices), axis).value;
  SmallVector<Value> groups;
  for (size_t first = 0; first < slices.size(); first += kMaxChoices)
    groups.push_back(concatenate(formula, slices.drop_front(first).take_front(kMaxChoices), axis));
  return concatenate(formula, groups, axis);
}

class Batcher {
public:
  explicit Batcher(func::FuncOp function)
      : body(function.front()), positions(body), cheap(cheapToKeep(function)) {}

  void run() const {
    DenseSet<Operation *> taken;
    for (ScatterOp op : llvm::to_vector(body.getOps<ScatterOp>())) {
      if (taken.contains(op) || !mayWait(op))
        continue;
      SmallVector<ScatterOp> chain = chainFrom(op);
      taken.insert_range(chain);
      if (chain.size() > 1)
        join(chain);
    }
  }

private:
  [[nodiscard]] bool mayWait(ScatterOp op) const {
    return !op.getMask() && cheap.contains(op.getValues()) &&
           isOneSlice(op.getValues(), op.getDestination(), op.getIndices(), op.getAxis());
  }

  /// The scatter that alone sees what `op` leaves, if it is of the same sort.
  [[nodiscard]] ScatterOp successorOf(ScatterOp op) const {
    auto next = op->hasOneUse() ? dyn_cast<ScatterOp>(*op->user_begin()) : nullptr;
    bool follows = next && next.getDestination() == op.getResult() && mayWait(next) &&
                   next.getKind() == op.getKind() && next.getAxis() == op.getAxis();
    return follows ? next : nullptr;
  }

  /// 0 if it is not known.
  [[nodiscard]] int64_t distance(ScatterOp from, ScatterOp to) const {
    return positions.distance(from.getIndices(), to.getIndices()).value_or(0);
  }

  /// No two may reach one element, as a negative position and one greater by the extent would.
  [[nodiscard]] SmallVector<ScatterOp> chainFrom(ScatterOp first) const {
    SmallVector<ScatterOp> chain{first};
    ScatterOp next = successorOf(first);
    int64_t step = next ? distance(first, next) : 0;
    for (; next && step != 0 && std::ssize(chain) < kMaxSlices; next = successorOf(next)) {
      int64_t wanted = step * std::ssize(chain);
      if (distance(first, next) != wanted || std::abs(wanted) >= shapeOf(first)[first.getAxis()])
        break;
      chain.push_back(next);
    }
    return chain;
  }

  void join(ArrayRef<ScatterOp> chain) const {
    ScatterOp first = chain.front(), last = chain.back();
    OpBuilder builder(last);
    Formula formula(builder, last);
    int64_t axis = first.getAxis();
    Value indices = evenlySpaced(formula, formula.of(first.getIndices()), distance(first, chain[1]),
                                 std::ssize(chain), first, axis);
    auto slices = llvm::map_to_vector(chain, [](ScatterOp op) -> Value { return op.getValues(); });
    Operand batch = formula.create<ScatterOp>(first.getKind(), first.getDestination(), indices,
                                              concatenate(formula, slices, axis), Value(), axis);
    last.replaceAllUsesWith(batch.value);
  }

  Block &body;
  const Positions positions;
  const DenseSet<Value> cheap;
};

class BatchScatters : public PassWrapper<BatchScatters, OperationPass<func::FuncOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(BatchScatters)

  StringRef getArgument() const override { return "fuse-batch-scatters"; }
  StringRef getDescription() const override {
    return "Join the scatters of single slices at even distances";
  }

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isExternal() || function.getOps<ScatterOp>().empty())
      return;
    Batcher(function).run();
    eraseDeadOps(function);
  }
};

} // namespace

std::unique_ptr<Pass> createBatchScattersPass() { return std::make_unique<BatchScatters>(); }

} // namespace fusec::compiler
