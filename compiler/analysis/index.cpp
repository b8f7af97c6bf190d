// The arithmetic of Index. Every rule here is exact at every point of the iteration space, also
// where the position lies outside its array, so ranges can decide which accesses need a guard.

#include "compiler/analysis/index.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace fusec::compiler {
namespace {

using llvm::ArrayRef;
using llvm::divideFloorSigned;

std::strong_ordering compareSources(const Digit &a, const Digit &b) {
  if (a.variable != b.variable)
    return a.variable <=> b.variable;
  return a.source == b.source ? std::strong_ordering::equal : *a.source <=> *b.source;
}

std::strong_ordering compareDigits(const Digit &a, const Digit &b) {
  if (auto order = compareSources(a, b); order != 0)
    return order;
  return std::tie(a.stride, a.extent) <=> std::tie(b.stride, b.extent);
}

/// Whether the digit is its source, unchanged.
bool isWholeSource(const Digit &digit) {
  return digit.source && digit.stride == 1 && digit.source->isWithin(digit.extent);
}

/// Adds up or joins one pair of terms, if any pair allows it.
bool mergeOnePair(llvm::SmallVectorImpl<Term> &sum) {
  for (auto *low = sum.begin(); low != sum.end(); ++low) {
    for (auto *high = low + 1; high != sum.end(); ++high) {
      Digit &a = low->digit;
      const Digit &b = high->digit;
      if (compareSources(a, b) != 0)
        break;
      if (a.stride == b.stride && a.extent == b.extent)
        low->coefficient += high->coefficient;
      else if (b.stride == a.stride * a.extent && high->coefficient == low->coefficient * a.extent)
        a.extent *= b.extent;
      else
        continue;
      sum.erase(high);
      return true;
    }
  }
  return false;
}

/// Cuts `x` into digits of the given extents, by divisions that the kernel will have to make. All
/// have one source, so that they merge again if they are put back together.
Indices divideAtRunTime(const Index &x, ArrayRef<int64_t> extents) {
  int64_t stride = llvm::product_of(extents.drop_front());
  int64_t bias = std::min<int64_t>(0, divideFloorSigned(x.min(), stride));
  auto source = std::make_shared<const Index>(x - bias * stride);
  Indices at{Index(Digit{-1, source, stride, source->max() / stride + 1}) + bias};
  for (int64_t extent : extents.drop_front()) {
    stride /= extent;
    at.emplace_back(Digit{-1, source, stride, extent});
  }
  return at;
}

/// (x / stride) % extent.
Index digitOf(const Index &x, int64_t stride, int64_t extent) {
  if (x.isWithin(stride * extent))
    return divide(x, stride).quotient;
  return unflatten(x, {2, extent, stride})[1];
}

} // namespace

Index::Index(Digit digit) {
  sum.push_back({std::move(digit), 1});
  normalize();
}

void Index::normalize() {
  for (bool changed = true; changed;) {
    llvm::erase_if(sum, [](const Term &t) { return t.coefficient == 0 || t.digit.extent == 1; });
    llvm::sort(sum,
               [](const Term &a, const Term &b) { return compareDigits(a.digit, b.digit) < 0; });
    changed = mergeOnePair(sum);
    if (changed)
      continue;
    auto *whole = llvm::find_if(sum, [](const Term &t) { return isWholeSource(t.digit); });
    if (whole == sum.end())
      continue;
    Index inner = *whole->digit.source * whole->coefficient;
    sum.erase(whole);
    sum.append(inner.sum);
    offset += inner.offset;
    changed = true;
  }
}

Index operator+(const Index &a, const Index &b) {
  Index total = a;
  total.offset += b.offset;
  if (!b.sum.empty()) {
    total.sum.append(b.sum);
    total.normalize();
  }
  return total;
}

Index operator*(const Index &a, int64_t factor) {
  if (factor == 0)
    return 0;
  Index product = a;
  product.offset *= factor;
  for (Term &term : product.sum)
    term.coefficient *= factor;
  return product;
}

std::strong_ordering operator<=>(const Index &a, const Index &b) {
  if (a.offset != b.offset)
    return a.offset <=> b.offset;
  return std::lexicographical_compare_three_way(
      a.sum.begin(), a.sum.end(), b.sum.begin(), b.sum.end(), [](const Term &s, const Term &t) {
        return s.coefficient != t.coefficient ? s.coefficient <=> t.coefficient
                                              : compareDigits(s.digit, t.digit);
      });
}

int64_t Index::min() const {
  int64_t lowest = offset;
  for (const Term &term : sum)
    lowest += std::min<int64_t>(term.coefficient, 0) * (term.digit.extent - 1);
  return lowest;
}

int64_t Index::max() const {
  int64_t highest = offset;
  for (const Term &term : sum)
    highest += std::max<int64_t>(term.coefficient, 0) * (term.digit.extent - 1);
  return highest;
}

void Index::forEachVariableDigit(llvm::function_ref<void(const Digit &)> visit) const {
  for (const Term &term : sum) {
    if (term.digit.isOfVariable())
      visit(term.digit);
    else
      term.digit.source->forEachVariableDigit(visit);
  }
}

bool Index::dependsOn(int variable) const {
  bool found = false;
  forEachVariableDigit([&](const Digit &digit) { found |= digit.variable == variable; });
  return found;
}

int Index::depth() const {
  int deepest = 0;
  for (const Term &term : sum)
    if (!term.digit.isOfVariable())
      deepest = std::max(deepest, 1 + term.digit.source->depth());
  return deepest;
}

Index Index::substitute(ArrayRef<Index> values) const {
  Index total = offset;
  for (const auto &[digit, coefficient] : sum) {
    Index source = digit.isOfVariable() ? values[digit.variable] : digit.source->substitute(values);
    total = total + digitOf(source, digit.stride, digit.extent) * coefficient;
  }
  return total;
}

mlir::AffineExpr Index::toAffine(mlir::MLIRContext *context) const {
  mlir::AffineExpr total = mlir::getAffineConstantExpr(offset, context);
  for (const auto &[digit, coefficient] : llvm::reverse(sum)) {
    mlir::AffineExpr source = digit.isOfVariable() ? mlir::getAffineDimExpr(digit.variable, context)
                                                   : digit.source->toAffine(context);
    total = total + source.floorDiv(digit.stride) % digit.extent * coefficient;
  }
  return total;
}

std::optional<Index> Index::fromAffine(mlir::AffineExpr expression, ArrayRef<int64_t> extents) {
  if (auto constant = llvm::dyn_cast<mlir::AffineConstantExpr>(expression))
    return Index(constant.getValue());
  if (auto dim = llvm::dyn_cast<mlir::AffineDimExpr>(expression))
    return variable(static_cast<int>(dim.getPosition()), extents[dim.getPosition()]);
  auto binary = llvm::dyn_cast<mlir::AffineBinaryOpExpr>(expression);
  if (!binary)
    return std::nullopt;
  auto left = fromAffine(binary.getLHS(), extents), right = fromAffine(binary.getRHS(), extents);
  if (!left || !right)
    return std::nullopt;
  if (binary.getKind() == mlir::AffineExprKind::Add)
    return *left + *right;
  if (!right->sum.empty())
    return std::nullopt;
  if (binary.getKind() == mlir::AffineExprKind::Mul)
    return *left * right->offset;
  if (right->offset <= 0 || binary.getKind() == mlir::AffineExprKind::CeilDiv)
    return std::nullopt;
  auto [quotient, remainder] = divide(*left, right->offset);
  return binary.getKind() == mlir::AffineExprKind::Mod ? remainder : quotient;
}

std::optional<QuotientAndRemainder> divideExactly(const Index &x, int64_t divisor) {
  Index quotient, remainder = x.constant();
  for (const auto &[digit, coefficient] : x.terms()) {
    int64_t steps = divisor / std::abs(coefficient);
    if (coefficient % divisor == 0) {
      quotient = quotient + Index(digit) * (coefficient / divisor);
    } else if (divisor % coefficient == 0 && digit.extent % steps == 0) {
      Digit low = digit, high = digit;
      low.extent = steps;
      high.stride *= steps;
      high.extent /= steps;
      remainder = remainder + Index(low) * coefficient;
      quotient = quotient + Index(high) * (coefficient < 0 ? -1 : 1);
    } else {
      remainder = remainder + Index(digit) * coefficient;
    }
  }
  int64_t carry = divideFloorSigned(remainder.min(), divisor);
  remainder = remainder - carry * divisor;
  if (!remainder.isWithin(divisor))
    return std::nullopt;
  return QuotientAndRemainder{quotient + carry, remainder};
}

QuotientAndRemainder divide(const Index &x, int64_t divisor) {
  if (auto exact = divideExactly(x, divisor))
    return *exact;
  Indices parts = divideAtRunTime(x, {2, divisor});
  return {parts[0], parts[1]};
}

Index wrap(const Index &x, int64_t modulus) {
  Index congruent = x.constant();
  for (const auto &[digit, coefficient] : x.terms()) {
    bool wraps = digit.source && digit.stride == 1 && digit.extent == modulus;
    congruent = congruent + (wraps ? *digit.source : Index(digit)) * coefficient;
  }
  return divide(congruent - divideFloorSigned(congruent.min(), modulus) * modulus, modulus)
      .remainder;
}

Index flatten(ArrayRef<Index> at, ArrayRef<int64_t> shape) {
  Index flat;
  for (auto [index, extent] : llvm::zip_equal(at, shape))
    flat = flat * extent + index;
  return flat;
}

Indices unflatten(const Index &flat, ArrayRef<int64_t> shape) {
  if (shape.empty())
    return {};
  if (shape.size() == 1)
    return {flat};
  if (shape.front() == 1) {
    Indices at{Index(0)};
    at.append(unflatten(flat, shape.drop_front()));
    return at;
  }
  for (size_t cut = shape.size() - 1; cut > 0; --cut) {
    if (auto parts = divideExactly(flat, llvm::product_of(shape.drop_front(cut)))) {
      Indices at = unflatten(parts->quotient, shape.take_front(cut));
      at.append(unflatten(parts->remainder, shape.drop_front(cut)));
      return at;
    }
  }
  return divideAtRunTime(flat, shape);
}

std::optional<llvm::SmallVector<Term>> asMixedRadix(const Index &x, int64_t count) {
  if (x.constant() != 0 || x.depth() != 0)
    return std::nullopt;
  // Terms are sorted by stride, so digits are distinct if each starts where the last has ended.
  for (auto [low, high] : llvm::zip(x.terms(), llvm::drop_begin(x.terms(), !x.terms().empty())))
    if (low.digit.variable == high.digit.variable &&
        high.digit.stride % (low.digit.stride * low.digit.extent) != 0)
      return std::nullopt;

  llvm::SmallVector<Term> digits(x.terms());
  llvm::sort(digits, [](const Term &a, const Term &b) { return a.coefficient < b.coefficient; });
  int64_t place = 1;
  for (const Term &term : digits) {
    if (term.coefficient != place)
      return std::nullopt;
    place *= term.digit.extent;
  }
  return place == count ? std::optional(digits) : std::nullopt;
}

} // namespace fusec::compiler
