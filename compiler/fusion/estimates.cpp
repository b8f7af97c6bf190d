// Weighs computing a value again against a trip through memory.

#include "compiler/fusion/estimates.h"

#include "llvm/Support/FormatVariadic.h"

namespace fusec::compiler {
namespace {

using mlir::Value;

constexpr size_t kMaxSources = 8;
/// So many at each point of a kernel hide behind its traffic.
constexpr double kFreeInstructions = 8;
/// Copies of code cost compile time, whatever the size of the arrays.
constexpr double kMaxCopiedInstructions = 400;

double bytesOf(Value value) {
  return static_cast<double>(fuse::sizeOf(value)) * itemsize(fuse::dtypeOf(value));
}

double ownInstructions(mlir::Operation *op) {
  if (auto map = llvm::dyn_cast<fuse::MapOp>(op))
    return fuse::instructionCost(map.getKind(), map.getOperandDType(), map.getApproximate());
  if (llvm::isa<fuse::PhiloxOp>(op))
    return kPhiloxInstructions / 4.0;
  if (isView(op) || op->getNumOperands() == 0)
    return 0;
  return picks(op) ? 2.0 * op->getNumOperands() : 1;
}

/// How many times a group computes an element for this demand.
double evaluations(const Demand &demand) {
  bool inColumns = llvm::any_of(demand.at, [](const Index &i) { return i.dependsOn(kColumn); });
  auto points = static_cast<double>(inColumns ? demand.group->points() : demand.group->rows);
  double distinct = 1;
  for (const Index &index : demand.at)
    index.forEachVariableDigit([&](const Digit &d) { distinct *= static_cast<double>(d.extent); });
  // The points along a short axis that it does not depend on are one thread's, and share the value.
  return points <= distinct * kHeldExtent ? std::min(points, distinct) : points;
}

/// Whether the value follows from a reduction that it is broadcast back over. The group will then
/// take that reduction's rows as its own, and compute the value once in each.
bool isOncePerRow(Value value, llvm::ArrayRef<Value> sources, const Demand &demand) {
  return llvm::any_of(sources, [&](Value source) {
    auto reduction = source.getDefiningOp<fuse::ReduceOp>();
    return reduction && fuse::sizeOf(source) == fuse::sizeOf(value) &&
           fuse::sizeOf(reduction.getInput()) == demand.group->points();
  });
}

/// Whether a small value is read in several places, and so will be weighed against a launch by
/// itself. Counting all the steps before it would keep a long chain from merging any.
bool endsStep(Value value, const CostModel &cost) {
  return !value.hasOneUse() && !isView(value.getDefiningOp()) &&
         cost.move(bytesOf(value)) < cost.launch() &&
         llvm::any_of(value.getUsers(), llvm::IsaPred<fuse::SliceOp, fuse::RollOp>);
}

/// Whether an op has each element in the place that it had in the reduction's input, or in its
/// result.
bool keepsPlaces(mlir::Operation *op, mlir::Operation *reduction) {
  int64_t size = fuse::sizeOf(op->getResult(0));
  return llvm::isa<fuse::MapOp, fuse::CastOp>(op) &&
         (size == fuse::sizeOf(reduction->getOperand(0)) ||
          size == fuse::sizeOf(reduction->getResult(0)));
}

} // namespace

Estimates::Estimates(mlir::Block &body, const llvm::DenseSet<Value> &stored, const CostModel &cost)
    : cost(cost) {
  for (mlir::Operation &op : body.without_terminator()) {
    // Their results are never computed twice.
    if (llvm::isa<fuse::ScanOp, fuse::SortOp, fuse::GemmOp, fuse::FusionOp>(op))
      continue;
    Estimate estimate{ownInstructions(&op)};
    for (Value operand : op.getOperands()) {
      auto found = estimates.find(operand);
      mlir::Operation *above = found != estimates.end() ? found->second.normalizer : nullptr;
      if (auto reduction = operand.getDefiningOp<fuse::ReduceOp>();
          reduction && sweptExtent(reduction) > kMaxUnrolledExtent)
        above = reduction;
      if (above && keepsPlaces(&op, above) &&
          (!estimate.normalizer || estimate.normalizer->isBeforeInBlock(above)))
        estimate.normalizer = above;
      if (found == estimates.end() || stored.contains(operand) || found->second.endsStep) {
        estimate.instructions += kAccessInstructions;
        if (estimate.sources.size() < kMaxSources)
          estimate.sources.insert(operand);
        continue;
      }
      estimate.instructions += found->second.share;
      for (Value source : found->second.sources)
        if (estimate.sources.size() < kMaxSources)
          estimate.sources.insert(source);
    }
    if (auto reduction = llvm::dyn_cast<fuse::ReduceOp>(op)) {
      if (sweptExtent(reduction) > kMaxUnrolledExtent)
        continue;
      estimate.instructions *= static_cast<double>(sweptExtent(reduction));
      estimate.sources.insert(reduction);
    }
    Value result = op.getResult(0);
    estimate.share = estimate.instructions / std::max(1U, result.getNumUses());
    estimate.endsStep = endsStep(result, cost);
    estimates[result] = std::move(estimate);
  }
}

bool Estimates::followsRowsOf(Value value, llvm::ArrayRef<Demand> demands) const {
  const Estimate &estimate = estimates.at(value);
  return estimate.normalizer && !demands.empty() &&
         cost.keepsRowsWhole(sweptShape(estimate.normalizer)) &&
         llvm::all_of(demands, [&](const Demand &demand) {
           return !demand.inMemory && isOncePerRow(value, estimate.sources.getArrayRef(), demand);
         });
}

std::optional<std::string> Estimates::reasonToStore(Value value, llvm::ArrayRef<Demand> demands,
                                                    bool needsLaunch) const {
  const Estimate &estimate = estimates.at(value);
  auto size = static_cast<double>(fuse::sizeOf(value));
  llvm::SmallPtrSet<Group *, 4> groups;
  double computed = 0, points = 0, sourceBytes = 0;
  for (const Demand &demand : demands) {
    if (groups.insert(demand.group).second)
      points += static_cast<double>(demand.group->points());
    computed +=
        isOncePerRow(value, estimate.sources.getArrayRef(), demand) ? size : evaluations(demand);
  }
  if (computed <= size)
    return std::nullopt;
  // Computing it again would bring the reduction, and all before it, into the readers' kernels.
  if (estimate.normalizer && cost.move(bytesOf(value)) < cost.roundTrip() &&
      fuse::sizeOf(value) == fuse::sizeOf(estimate.normalizer->getOperand(0)))
    return "it is small, and the kernel of the reduction that it follows can store it";
  for (Value source : estimate.sources)
    sourceBytes += std::min(bytesOf(source), size * sizeof(double) * kMaxUnrolledExtent);

  auto kernels = static_cast<double>(groups.size());
  // The stored value would have to be loaded as often as it is computed now.
  double extra = (computed - size) * (estimate.instructions - kAccessInstructions) -
                 kFreeInstructions * points;
  double again = cost.compute(std::max(0.0, extra)) + cost.move((kernels - 1) * sourceBytes);
  double through = needsLaunch ? cost.launch() + cost.move((kernels + 1) * bytesOf(value))
                               : cost.move(kernels * bytesOf(value));
  double copies = std::min(static_cast<double>(demands.size()), computed / size);
  if (again <= through && (copies - 1) * estimate.instructions <= kMaxCopiedInstructions)
    return std::nullopt;
  if (groups.size() > 1)
    return llvm::formatv("{0} kernels need it, and loading it is cheaper than computing it again",
                         groups.size());
  return llvm::formatv("each element is needed {0:F0} times, at about {1:F0} instructions",
                       std::ceil(computed / size), estimate.instructions);
}

} // namespace fusec::compiler
