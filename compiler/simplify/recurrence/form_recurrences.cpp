// Makes a loop that goes along an axis, and is elementwise across it, into one stepwise scan:
//
//   for i in 1..n { y[i] = f(y[i - 1], x[i]) }  ->  y[1:] = scan(f, y[0], x[1:])
//
// The loop may be a fuse.for_loop, or the unrolled trace of a loop on the host. This pass comes
// first, since merging equal ops would hide the turns of such a trace.
#include "compiler/simplify/function_pass.h"
#include "compiler/simplify/passes.h"
#include "compiler/simplify/recurrence/recurrence.h"
#include "compiler/simplify/recurrence/stacks.h"

namespace fusec::compiler {
namespace {

using namespace mlir;
using namespace fuse;
using namespace recurrence;

struct TurnOfStack {
  Value stack;
  int64_t turn = 0;
};

TurnOfStack sourceOf(Value piece, int64_t axis) {
  if (shapeOf(piece)[axis] != 1)
    return {};
  while (auto reshape = piece.getDefiningOp<ReshapeOp>())
    piece = reshape.getInput();
  auto slice = piece.getDefiningOp<SliceOp>();
  if (!slice || shapeOf(piece).empty() || shapeOf(piece).front() != 1 ||
      !llvm::equal(llvm::drop_begin(slice.getRanges()),
                   wholeOf(shapeOf(slice.getInput()).drop_front())))
    return {};
  return {slice.getInput(), slice.getRanges().front().start};
}

// concat(s[i], s[i + 1], ..., s[j])  ->  s[i:j + 1], and likewise backwards
void joinTurns(ConcatOp concat) {
  OpBuilder builder(concat);
  Formula formula(builder, concat);
  int64_t axis = *normalizeAxis(concat.getAxis(), shapeOf(concat).size());
  auto sources =
      llvm::map_to_vector(concat.getInputs(), [&](Value piece) { return sourceOf(piece, axis); });
  SmallVector<Value> pieces;
  for (size_t first = 0, end = 1; first < sources.size(); first = end++) {
    auto [stack, turn] = sources[first];
    int64_t step = end < sources.size() ? sources[end].turn - turn : 0;
    while (stack && std::abs(step) == 1 && end < sources.size() && sources[end].stack == stack &&
           sources[end].turn == sources[end - 1].turn + step)
      ++end;
    Value piece = concat.getInputs()[first];
    if (auto count = static_cast<int64_t>(end - first); count > 1)
      piece =
          joinAlong(formula, turnsOf(formula, stack, {turn, step, count}), shapeOf(piece), axis);
    pieces.push_back(piece);
  }
  concat.getInputsMutable().assign(pieces);
}

struct FormRecurrencesPass : BoundFunctionPass<FormRecurrencesPass> {
  static constexpr StringLiteral kFlag = "fuse-form-recurrences";
  static constexpr StringLiteral kSummary = "Make elementwise loops along an axis into scans";
  static constexpr bool kTakesComplex = true;

  static void rewrite(func::FuncOp function) {
    bool untidy = false;
    // Inner blocks come first, since a loop takes its own with it.
    const SmallVector<Block *> blocks = blocksOf(function);
    for (Block *block : llvm::reverse(blocks)) {
      for (ForLoopOp loop : llvm::to_vector(block->getOps<ForLoopOp>())) {
        untidy = true;
        if (std::optional<SmallVector<Value>> results = resultsAsScan(loop)) {
          loop.replaceAllUsesWith(*results);
          loop.erase();
        }
      }
      if (rollRepeats(*block)) {
        untidy = true;
        llvm::for_each(block->getOps<ConcatOp>(), joinTurns);
      }
    }
    if (untidy)
      eraseDeadOps(function);
  }
};

} // namespace

std::unique_ptr<Pass> createFormRecurrencesPass() {
  return std::make_unique<FormRecurrencesPass>();
}

} // namespace fusec::compiler
