// A generator's distributions, from uniform floats, normal floats and bits.
#include "compiler/api/call.h"
#include "compiler/api/positions.h"
#include "compiler/api/storage.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/creation.h"
#include "fusec/elementwise.h"
#include "fusec/evaluation.h"
#include "fusec/indexing.h"
#include "fusec/manipulation.h"
#include "fusec/ordering.h"
#include "fusec/random.h"
#include "fusec/reduction.h"
#include "fusec/scans.h"

#include <cmath>

namespace fusec::random {
namespace {

using api::fail;
using fuse::RandomKind;

/// Holds every int64 and every uint64.
using Whole = __int128;
constexpr int kHalf = 32;

bool isNumber(const Operand &x, double value) {
  return x.number() && x.number()->as<double>() == value;
}

/// A parameter in the dtype and on the device of a draw.
Array parameterFor(const Array &draw, const Operand &parameter) {
  return api::makeArray(api::readAs(parameter, draw.dtype()), draw.device());
}

void checkScale(const Operand &scale) {
  if (scale.number() && scale.number()->as<double>() < 0)
    fail("the scale cannot be negative, but is {}.", scale.number()->as<double>());
}

/// The bound plus `offset`, if it is a number.
std::optional<Whole> checkBound(const Operand &bound, int offset, DType dtype) {
  const DType own = bound.array() ? bound.array()->dtype() : bound.number()->dtype();
  if (is_float(real_dtype(own)))
    fail(api::Cause::Type, "the bounds must be integers, not {}.", name(own));
  if (bound.array())
    return std::nullopt;
  const Whole given = kind(own) == DTypeKind::Signed ? Whole{bound.number()->as<int64_t>()}
                                                     : Whole{bound.number()->bits()};
  const Whole count = dtype == DType::Bool ? 2 : Whole{1} << (8 * itemsize(dtype));
  const Whole least = kind(dtype) == DTypeKind::Signed ? -count / 2 : 0;
  // A high bound that is too low is reported as an empty range.
  if (given < least || given + offset >= least + count)
    fail("the bound {} is out of range for {}. Name a wider dtype.", given, name(dtype));
  return given + offset;
}

// Words of 64 bits, by their halves. The casts let a kernel see that a half has 32 bits.
Array lowHalf(const Array &x) { return astype(astype(x, DType::UInt32), DType::UInt64); }
Array highHalf(const Array &x) { return lowHalf(x >> kHalf); }

/// The high word of a product, where `b` is at most 2^32.
Array narrowProduct(const Array &a, const Array &b) {
  return (highHalf(a) * b + highHalf(lowHalf(a) * b)) >> kHalf;
}

/// The high word of any product.
Array wideProduct(const Array &a, const Array &b) {
  const Array middle = highHalf(a) * lowHalf(b) + highHalf(lowHalf(a) * lowHalf(b));
  return highHalf(a) * highHalf(b) + highHalf(middle) +
         highHalf(lowHalf(a) * highHalf(b) + lowHalf(middle));
}

/// The whole part of `range` times the fraction whose bits are those of two words. A range of up to
/// 2^32 ignores the second, as narrowProduct does. A range of 0 stands for 2^64.
Array scaleFraction(const Array &first, const Array &second, const Array &range) {
  const Array fraction = first * range;
  const Array carries =
      (fraction + wideProduct(second, range) < fraction) & (range > uint64_t{1} << kHalf);
  return where(range == 0, first, wideProduct(first, range) + carries);
}

/// What permutation and choice pick from.
struct Population {
  Population(const Operand &x, int axis) {
    if (x.array() && x.array()->ndim() > 0) {
      slices = *x.array();
      along = api::resolveAxis(axis, slices->ndim());
      size = slices->shape()[along];
      return;
    }
    const Scalar count = x.array() ? x.array()->item() : *x.number();
    size = count.as<int64_t>();
    if (!is_integer(count.dtype()) || size < 0)
      fail("takes an array or a count, not the {} {}.", name(count.dtype()), count.as<double>());
  }

  [[nodiscard]] Array at(const Array &positions) const {
    return slices ? take(*slices, positions, along) : positions;
  }

  /// Without them, each position stands for itself.
  std::optional<Array> slices;
  int along = 0;
  int64_t size = 0;
};

/// Waits for the weights, unless they are traced.
void checkWeights(const Array &weights, int64_t size, int64_t neededPositive) {
  if (weights.shape() != Shape{size})
    fail("there are {} to choose from, but the weights have shape {}.", size,
         fuse::shapeText(weights.shape()));
  if (is_tracing())
    return;
  const auto positive =
      where(all(isfinite(weights) & (weights >= 0)), sum(weights > 0), -1).item<int64_t>();
  if (positive < 0)
    fail("the weights must be finite, and none may be negative.");
  if (positive < neededPositive)
    fail("{} of the weights must be positive, but {} are.", neededPositive, positive);
}

} // namespace

Array Generator::random(const Shape &shape, DType dtype, Location here) const {
  const api::Call call("random", here);
  return draw(RandomKind::Uniform, shape, dtype);
}

Array Generator::uniform(const Operand &low, const Operand &high, const Shape &shape,
                         DType dtype) const {
  const api::Call call("uniform", low);
  if (low.number() && high.number()) {
    const auto first = low.number()->as<double>();
    const auto last = high.number()->as<double>();
    if (is_float(dtype) &&
        !std::isfinite(Scalar(last - first).astype(fuse::computeType(dtype)).as<double>()))
      fail(api::Cause::Range, "the range from {} to {} is not finite in {}.", first, last,
           name(dtype));
  }
  Array unit = draw(RandomKind::Uniform, shape, dtype, {low, high});
  if (isNumber(low, 0) && isNumber(high, 1))
    return unit;
  const Array first = parameterFor(unit, low);
  const Array last = parameterFor(unit, high);
  auto widened = [&](const Array &x) { return astype(x, fuse::computeType(dtype)); };
  const Array scaled =
      astype(fma(widened(unit), widened(last) - widened(first), widened(first)), dtype);
  // Rounding may reach the end of the range.
  return where(scaled == last, first, scaled);
}

Array Generator::standard_normal(const Shape &shape, DType dtype, Location here) const {
  const api::Call call("standard_normal", here);
  return draw(RandomKind::Normal, shape, dtype);
}

Array Generator::normal(const Operand &loc, const Operand &scale, const Shape &shape,
                        DType dtype) const {
  const api::Call call("normal", loc);
  checkScale(scale);
  Array unit = draw(RandomKind::Normal, shape, dtype, {loc, scale});
  if (isNumber(loc, 0) && isNumber(scale, 1))
    return unit;
  return fma(unit, parameterFor(unit, scale), parameterFor(unit, loc));
}

Array Generator::exponential(const Operand &scale, const Shape &shape, DType dtype) const {
  const api::Call call("exponential", scale);
  checkScale(scale);
  // The few values of a 16-bit uniform would cut the tail off.
  const Array unit = draw(RandomKind::Uniform, shape, fuse::computeType(dtype), {scale});
  return astype(-log1p(-unit) * parameterFor(unit, scale), dtype);
}

Array Generator::integers(const Operand &low, const Operand &high, const Shape &shape, DType dtype,
                          bool endpoint) const {
  const api::Call call("integers", low);
  if (!is_integer(dtype) && dtype != DType::Bool)
    fail(api::Cause::Type, "gives integers, not {}. For floats, use uniform().", name(dtype));
  api::checkShape(shape);
  const std::optional<Whole> least = checkBound(low, 0, dtype);
  const std::optional<Whole> greatest = checkBound(high, endpoint ? 0 : -1, dtype);
  if (least && greatest && *least > *greatest && fuse::elementCount(shape) > 0)
    fail("there is no integer from {} to {}.", *least, *greatest);

  // A fraction with 32 more bits than the range has makes all chances equal to one part in 2^32.
  const bool narrow =
      itemsize(dtype) < 8 || (least && greatest && (*greatest - *least) >> kHalf == 0);
  Shape words = shape;
  if (!narrow)
    words.insert(words.begin(), 2);
  const Array bits = draw(RandomKind::Bits, words, DType::UInt64, {low, high});
  auto wrapped = [&](const Operand &bound) {
    return parameterFor(bits, bound.array() ? astype(bound, DType::UInt64)
                                            : Operand(bound.number()->astype(DType::UInt64)));
  };
  const Array first = wrapped(low);
  const Array span = wrapped(high) - first + endpoint;
  auto word = [&](int which) { return reshape(bits(range(which, which + 1)), shape); };
  return astype(
      first + (narrow ? narrowProduct(bits, span) : scaleFraction(word(0), word(1), span)), dtype);
}

Array Generator::permutation(const Operand &x, int axis) const {
  const api::Call call("permutation", x);
  const Population population(x, axis);
  const Generator source = population.slices ? on(population.slices->device()) : *this;
  return population.at(argsort(source.draw(RandomKind::Bits, {population.size}, DType::UInt64)));
}

void Generator::shuffle(const Array &x, int axis, Location here) const {
  const api::Call call("shuffle", here);
  api::resolveAxis(axis, x.ndim());
  assign(x, permutation(x, axis));
}

Array Generator::choice(const Operand &x, const Shape &shape, bool replace,
                        const std::optional<Array> &weights, int axis) const {
  const api::Call call("choice", x);
  api::checkShape(shape);
  const Population population(x, axis);
  const int64_t count = fuse::elementCount(shape);
  const int64_t distinct = replace ? std::min<int64_t>(count, 1) : count;
  if (distinct > population.size)
    fail("cannot pick {} from {}{}.", count, population.size, replace ? "" : " without replacing");
  const std::optional<Array> &model = population.slices ? population.slices : weights;
  const Generator source = model ? on(model->device()) : *this;
  if (replace && !weights)
    return population.at(source.integers(0, population.size, shape));

  std::optional<Array> chances;
  if (weights) {
    checkWeights(*weights, population.size, distinct);
    chances = astype(*weights, DType::Float64);
  }
  if (chances && replace && count > 0) {
    const Array ends = cumulative_sum(*chances);
    const Array points = source.random(shape) * squeeze(ends(range(-1, {})));
    return population.at(searchsorted(ends, points, Side::Right));
  }
  // Of clocks that ring at these rates, each is the next with a chance in proportion to its rate.
  const Array times = source.exponential(1, {population.size});
  const TopK soonest = top_k(chances ? times / *chances : times, count, 0, Order::Ascending);
  return population.at(reshape(soonest.indices, shape));
}

} // namespace fusec::random
