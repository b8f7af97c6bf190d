// Follows sums, differences and constant multiples. Any other value is a term of its own.
#include "compiler/fusion/batch/positions.h"

namespace fusec::compiler {
namespace {

using namespace mlir;
using namespace fuse;

/// Without a limit, the time for a running total would grow with the square of its length.
constexpr size_t kMaxTerms = 8;
constexpr uint64_t kMinusOne = ~uint64_t{0};

} // namespace

void Positions::Sum::add(const Sum &other, uint64_t factor) {
  constant += factor * other.constant;
  for (auto [term, multiple] : other.factors)
    if ((factors[term] += factor * multiple) == 0)
      factors.erase(term);
}

Positions::Positions(Block &block) {
  for (Operation &op : block) {
    if (op.getNumResults() != 1)
      continue;
    Value value = op.getResult(0);
    if (dtypeOf(value) != DType::Int64 || sizeOf(value) != 1)
      continue;
    if (std::optional<Sum> sum = expand(&op); sum && sum->factors.size() <= kMaxTerms)
      sums_[value] = std::move(*sum);
  }
}

std::optional<int64_t> Positions::distance(Value from, Value to) const {
  Sum difference = sumOf(to);
  difference.add(sumOf(from), kMinusOne);
  auto constant = static_cast<int64_t>(difference.constant);
  if (!difference.factors.empty() || !llvm::isInt<32>(constant))
    return std::nullopt;
  return constant;
}

Positions::Sum Positions::sumOf(Value value) const {
  auto known = sums_.find(value);
  return known != sums_.end() ? known->second : Sum{.factors = {{value, 1}}};
}

std::optional<Positions::Sum> Positions::expand(Operation *op) const {
  if (auto constant = dyn_cast<ConstantOp>(op))
    return Sum{.constant = constant.getBits()};
  if (isa<BroadcastOp, ReshapeOp>(op))
    return sumOf(op->getOperand(0));
  auto map = dyn_cast<MapOp>(op);
  if (!map)
    return std::nullopt;
  Sum left = sumOf(map.getInputs().front()), right = sumOf(map.getInputs().back()), result;
  switch (map.getKind()) {
  case MapKind::Add:
  case MapKind::Subtract:
    left.add(right, map.getKind() == MapKind::Add ? 1 : kMinusOne);
    return left;
  case MapKind::Negative:
    result.add(left, kMinusOne);
    return result;
  case MapKind::Multiply:
    if (!right.factors.empty())
      std::swap(left, right);
    if (!right.factors.empty())
      return std::nullopt;
    result.add(left, right.constant);
    return result;
  default:
    return std::nullopt;
  }
}

} // namespace fusec::compiler
