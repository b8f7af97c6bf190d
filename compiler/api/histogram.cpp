// bincount and histogram: each finds the bin of every element, and scatters into the bins.
#include "compiler/api/call.h"
#include "compiler/api/elementwise.h"
#include "compiler/api/positions.h"
#include "compiler/api/selection.h"
#include "compiler/api/tracer.h"
#include "dialects/fuse/shape_rules.h"
#include "fusec/creation.h"
#include "fusec/elementwise.h"
#include "fusec/indexing.h"
#include "fusec/interop.h"
#include "fusec/manipulation.h"
#include "fusec/reduction.h"
#include "runtime/core/shapes.h"

#include <cmath>

namespace fusec {
namespace {

using api::fail;
using api::ValuePtr;

/// What is counted, as vectors of one length.
struct Samples {
  Array values;
  std::optional<Array> weights;
  /// Which of them count, if not all do.
  std::optional<Array> mask;
};

Array flattened(const Array &x) { return reshape(x, {x.size()}); }

/// A selection is counted where it lies, under its mask.
Samples samplesOf(const Array &x, const std::optional<Array> &weights) {
  if (weights)
    api::requireSameDevice(x, *weights);
  if (const std::optional<api::Masked> masked = api::maskedOf(x); masked && x.ndim() == 1) {
    if (!weights)
      return {masked->values, std::nullopt, masked->mask};
    if (const std::optional<api::Masked> other = api::maskedOf(*weights);
        other && weights->ndim() == 1 &&
        api::knownEqual(api::read(other->mask), api::read(masked->mask)))
      return {masked->values, other->values, masked->mask};
  }
  if (weights && weights->shape() != x.shape())
    fail("the weights have shape {}, but the values {}.", fuse::shapeText(weights->shape()),
         fuse::shapeText(x.shape()));
  return {flattened(x), weights ? std::optional(flattened(*weights)) : std::nullopt};
}

/// The counts as int64, or the sums of the weights in `weighted`.
Array addUp(const Samples &samples, const Array &bins, int64_t length, DType weighted,
            const std::optional<Array> &mask) {
  const DType dtype = samples.weights ? weighted : api::counterFor(bins.size());
  const ValuePtr zero = api::makeConstant(Scalar(0).astype(dtype));
  ValuePtr totals = api::scatterAlong(
      fuse::ScatterKind::Add, api::broadcastTo(zero, {length}), api::read(bins),
      samples.weights ? api::readAs(*samples.weights, dtype) : api::constantLike(zero, 1), 0,
      mask ? api::read(*mask) : nullptr);
  return api::makeArray(api::castTo(std::move(totals), samples.weights ? dtype : DType::Int64),
                        bins.device());
}

int64_t awaitBinCount(const Samples &samples) {
  if (samples.values.size() == 0)
    return 0;
  api::requireDataForSize();
  const Array &x = samples.values;
  const Array least = min(samples.mask ? where(*samples.mask, x, 0) : x);
  // A float has room for any value, and for the -1 that stands for none.
  const Array wide = astype(x, DType::Float64);
  const Array greatest = max(samples.mask ? where(*samples.mask, wide, -1) : wide);
  eval(least, greatest);
  if (least.item<double>() < 0)
    fail("the values cannot be negative, but one is {}.", least.item<int64_t>());
  if (greatest.item<double>() >= static_cast<double>(rt::kMaxElements))
    fail("no array has a bin for the value {}.", greatest.item<double>());
  return greatest.item<int64_t>() + 1;
}

/// A scatter would count a negative value from the end, so it is moved out of range.
Array withoutWrapping(const Array &x, int64_t length) {
  if (kind(x.dtype()) != DTypeKind::Signed)
    return x.dtype() == DType::Bool ? astype(x, DType::Int32) : x;
  const Array wide = astype(x, result_type(x.dtype(), api::counterFor(length)));
  return where(wide < 0, minimum(wide, -length - 1), wide);
}

/// The edges of equal bins, with the bits of NumPy's linspace in the dtype of the ends.
Array edgesBetween(const Array &first, const Array &last, int64_t bins) {
  const Array index = arange(bins + 1, DType::Int64, first.device());
  const Array isLast = index == bins;
  // The choice between the product and the sum also keeps them from fusing into one rounding.
  return where(isLast, 0, astype(index, first.dtype()) * ((last - first) / bins)) +
         where(isLast, last, first);
}

Array equalEdges(const Array &x, int64_t bins, std::optional<std::pair<double, double>> given) {
  const DType dtype = is_float(x.dtype()) ? x.dtype() : DType::Float64;
  if (given || x.size() == 0) {
    const auto [first, last] = given.value_or(std::pair(0.0, 1.0));
    auto isHeld = [](double value, DType in) {
      return std::isfinite(Scalar(value).astype(in).as<double>());
    };
    if (!isHeld(first, dtype) || !isHeld(last, dtype) ||
        !isHeld(last - first, fuse::computeType(dtype)) || first > last)
      fail("the range must be finite and in order, but is from {} to {} in {}.", first, last,
           name(dtype));
    const double margin = first == last ? 0.5 : 0;
    auto end = [&](double at) { return full({}, at, DType::Float64, x.device()); };
    return astype(edgesBetween(end(first - margin), end(last + margin), bins), dtype);
  }
  const Array first = astype(min(x), dtype);
  const Array last = astype(max(x), dtype);
  const Array margin = astype(first == last, dtype) / 2;
  return api::provided(isfinite(last - first), edgesBetween(first - margin, last + margin, bins),
                       "the elements are not all finite, or too far apart for their dtype, so they "
                       "give no range. Name one.");
}

/// Arithmetic finds the bin to within one, and the edges themselves decide.
Array binAmongEqual(const Array &x, const Array &edges) {
  const int64_t last = edges.size() - 2;
  const DType wide = fuse::computeType(edges.dtype());
  const Array start = astype(edges(range(0, 1)), wide);
  const Array width = astype(edges(range(-1, {})), wide) - start;
  const Array estimate = (astype(x, wide) - start) / width * (last + 1);
  const DType counter = api::counterFor(last + 2);
  const Array bin = clip(astype(estimate, counter), 0, last);
  const Array moved =
      bin - astype(x < take(edges, bin), counter) + astype(x >= take(edges, bin + 1), counter);
  return minimum(moved, last);
}

Array binAmongSorted(const Array &x, const Array &edges) {
  compiler::Node op = {
      .opcode = api::Opcode::Search, .dtype = DType::Int64, .shape = x.shape(), .numbers = {1}};
  const Array notAbove =
      api::makeArray(api::makeValue(std::move(op), {api::read(edges), api::read(x)}), x.device());
  return minimum(notAbove - 1, edges.size() - 2);
}

Histogram histogramOf(const Array &x, const Array &edges, const HistogramOptions &options,
                      Array (*findBins)(const Array &, const Array &)) {
  const Samples samples = samplesOf(x, options.weights);
  const DType common = result_type(x.dtype(), edges.dtype());
  const Array values = astype(samples.values, common);
  const Array bounds = astype(edges, common);
  const Array inside = (values >= bounds(range(0, 1))) & (values <= bounds(range(-1, {})));
  const DType dtype = samples.weights ? samples.weights->dtype() : DType::Int64;
  const Array counts = astype(addUp(samples, findBins(values, bounds), edges.size() - 1,
                                    is_float(dtype) ? DType::Float64 : DType::Int64,
                                    samples.mask ? inside & *samples.mask : inside),
                              dtype);
  if (!options.density)
    return {counts, edges};
  const Array wide = astype(counts, DType::Float64);
  const Array widths = astype(edges(range(1, {})) - edges(range(0, -1)), DType::Float64);
  return {wide / widths / sum(wide), edges};
}

} // namespace

Array bincount(const Operand &x, const BincountOptions &options) {
  const api::Call call("bincount", x);
  const ExclusiveScope fused;
  const Array source = api::arrayOf(x);
  if (is_float(source.dtype()))
    fail(api::Cause::Type, "counts integers, not {}. Cast them, or use histogram().",
         name(source.dtype()));
  if (source.ndim() != 1)
    fail("takes a vector, not an array of {} axes. Reshape it.", source.ndim());
  if (options.minlength < 0)
    fail("minlength cannot be negative, but is {}.", options.minlength);
  if (options.length && *options.length < options.minlength)
    fail("the length must be at least {}, but is {}.", options.minlength, *options.length);
  const Samples samples = samplesOf(source, options.weights);
  const int64_t length =
      options.length ? *options.length : std::max(options.minlength, awaitBinCount(samples));
  api::checkShape({length});
  if (length == 0 && !options.length)
    return zeros({0}, samples.weights ? DType::Float64 : DType::Int64, source.device());
  return addUp(samples, withoutWrapping(samples.values, length), length, DType::Float64,
               samples.mask);
}

Histogram histogram(const Operand &x, int64_t bins, const HistogramOptions &options) {
  const api::Call call("histogram", x);
  const ExclusiveScope fused;
  if (bins < 1)
    fail("there must be at least one bin, not {}.", bins);
  api::checkShape({bins});
  const Array source = api::arrayOf(x);
  return histogramOf(source, equalEdges(source, bins, options.range), options, binAmongEqual);
}

Histogram histogram(const Operand &x, const Array &edges, const HistogramOptions &options) {
  const api::Call call("histogram", x);
  const ExclusiveScope fused;
  const Array source = api::arrayOf(x);
  api::requireSameDevice(source, edges);
  if (edges.ndim() != 1 || edges.size() < 2)
    fail("the edges must be a vector of two or more, but have shape {}.",
         fuse::shapeText(edges.shape()));
  const Array sorted = api::provided(all(edges(range(0, -1)) <= edges(range(1, {}))), edges,
                                     "the edges must never decrease. Sort them.");
  return histogramOf(source, sorted, options, binAmongSorted);
}

} // namespace fusec
