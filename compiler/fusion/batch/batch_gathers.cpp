// Unrolled turns that each read one small slice, at evenly spaced positions, read them all at once.
// A stencil can then take its source as it does any constant slice:
//
//   x[i], x[i + 1], ...  ->  slices of x[i + iota]

#include "compiler/fusion/batch/positions.h"
#include "compiler/fusion/batch/slices.h"
#include "compiler/fusion/passes.h"
#include "compiler/simplify/function_pass.h"

#include <set>

namespace fusec::compiler {
namespace {

using namespace mlir;
using namespace fuse;

/// Gathers from one array, in order, each with the distance of its position from the first one's.
using Gathers = SmallVector<std::pair<GatherOp, int64_t>>;

std::vector<Gathers> groupGathers(Block &block, const Positions &positions) {
  std::vector<Gathers> groups;
  DenseMap<std::pair<Value, int64_t>, SmallVector<size_t>> groupsOfAxis;
  for (GatherOp gather : block.getOps<GatherOp>()) {
    if (!isOneSlice(gather, gather.getInput(), gather.getIndices(), gather.getAxis()) ||
        bytesOf(gather) > kSmallBytes)
      continue;
    auto joins = [&](size_t group) {
      std::optional<int64_t> distance =
          positions.distance(groups[group].front().first.getIndices(), gather.getIndices());
      if (distance)
        groups[group].emplace_back(gather, *distance);
      return distance.has_value();
    };
    SmallVector<size_t> &known = groupsOfAxis[{gather.getInput(), gather.getAxis()}];
    if (llvm::none_of(known, joins)) {
      known.push_back(groups.size());
      groups.emplace_back().emplace_back(gather, 0);
    }
  }
  return groups;
}

/// The batch reads no position that the gathers do not, since that one might be out of range.
void batchGathers(const Gathers &gathers) {
  std::set<int64_t> distances;
  for (int64_t distance : llvm::make_second_range(gathers))
    distances.insert(distance);
  if (distances.size() < 2)
    return;
  int64_t lowest = *distances.begin(), step = *std::next(distances.begin()) - lowest;
  for (auto [number, distance] : llvm::enumerate(distances))
    if (distance != lowest + step * static_cast<int64_t>(number))
      return;

  GatherOp first = gathers.front().first;
  OpBuilder builder(first);
  Formula formula(builder, first);
  int64_t axis = first.getAxis();
  Operand start = formula.of(first.getIndices());
  if (lowest != 0)
    start = start + formula.constant(DType::Int64, lowest);
  Value indices = evenlySpaced(formula, start, step, std::ssize(distances), first.getInput(), axis);
  Value batch = formula.create<GatherOp>(first.getInput(), indices, axis).value;
  SmallVector<Range> ranges;
  for (int64_t extent : shapeOf(first))
    ranges.push_back({0, 1, extent});
  for (auto [gather, distance] : gathers) {
    ranges[axis].start = (distance - lowest) / step;
    gather.replaceAllUsesWith(
        Formula(builder, gather).create<SliceOp>(batch, ArrayRef<Range>(ranges)).value);
  }
}

struct BatchGathers : BoundFunctionPass<BatchGathers> {
  static constexpr StringLiteral kFlag = "fuse-batch-gathers";
  static constexpr StringLiteral kSummary = "Join the gathers of single slices at even distances";

  static void rewrite(func::FuncOp function) {
    Block &body = function.front();
    llvm::for_each(groupGathers(body, Positions(body)), batchGathers);
    eraseDeadOps(function);
  }
};

} // namespace

std::unique_ptr<Pass> createBatchGathersPass() { return std::make_unique<BatchGathers>(); }

} // namespace fusec::compiler
