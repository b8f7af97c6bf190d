// The formulas of the error analysis. They hold for errors of any size, not only small ones.

#include "test/random/bounds.h"

#include <cfloat>
#include <cmath>

namespace fusec::test {
namespace {

constexpr double kApproximationError = 0x1p-15;

struct Format {
  /// The most that one unit in the last place can be, relative to the value.
  double epsilon;
  /// The error below which relative bounds do not hold.
  double underflow;
  double largest;
};

Format formatOf(DType dtype) {
  switch (dtype) {
  case DType::Float16:
    return {0x1p-10, 0x1p-24, 65504};
  case DType::BFloat16:
    return {0x1p-7, FLT_MIN, 0x1.fep127};
  case DType::Float32:
    return {FLT_EPSILON, FLT_MIN, FLT_MAX};
  default:
    return {DBL_EPSILON, DBL_MIN, DBL_MAX};
  }
}

/// The 16-bit floats are computed and summed in float32.
Format workingFormatOf(DType dtype) {
  return formatOf(dtype == DType::Float64 ? dtype : DType::Float32);
}

double relativeError(DType dtype, Accuracy accuracy) {
  const bool cheaper = accuracy.approximate && dtype != DType::Float64;
  return accuracy.ulps * workingFormatOf(dtype).epsilon + (cheaper ? kApproximationError : 0);
}

Array unlessOverflowing(const Array &error, const Array &magnitude, const Format &format) {
  return where(magnitude < format.largest, error, INFINITY);
}

/// The errors of the two devices may have opposite signs, which `epsilon`, being twice the unit
/// roundoff, allows for.
Array sumError(const Array &x, const Array &e, DType dtype, const Axes &axes, KeepDims keep,
               int64_t count) {
  const Format format = workingFormatOf(dtype);
  const Array magnitude = sum(abs(x) + e, axes, keep);
  const Array error = sum(e, axes, keep) + static_cast<double>(count) * format.epsilon * magnitude;
  return unlessOverflowing(error, 2 * magnitude, format);
}

} // namespace

Bound rounded(Bound carried, Accuracy accuracy) {
  return [carried = std::move(carried), accuracy](const Terms &t) {
    const Format format = formatOf(t.dtype);
    const Array error = carried(t);
    const Array magnitude = abs(t.v) + error;
    const Array total =
        error + (relativeError(t.dtype, accuracy) + format.epsilon) * magnitude + format.underflow;
    return unlessOverflowing(total, abs(t.v) + total, format);
  };
}

/// For a function whose slope is never steeper than 1.
Array throughGentleSlope(const Terms &t) { return t.e[0]; }
Array throughErf(const Terms &t) { return M_2_SQRTPI * t.e[0]; }
Array throughExp(const Terms &t) { return exp(t.x[0]) * expm1(t.e[0]); }

Array throughSqrt(const Terms &t) {
  return where(t.e[0] == 0, 0, minimum(sqrt(t.e[0]), t.e[0] / sqrt(t.x[0])));
}

Array throughAdd(const Terms &t) { return t.e[0] + t.e[1]; }

Array throughMultiply(const Terms &t) {
  return abs(t.x[0]) * t.e[1] + abs(t.x[1]) * t.e[0] + t.e[0] * t.e[1];
}

Array throughDivide(const Terms &t) {
  return (t.e[0] + abs(t.x[0] / t.x[1]) * t.e[1]) / maximum(abs(t.x[1]) - t.e[1], 0);
}

Array throughExtremum(const Terms &t) { return maximum(t.e[0], t.e[1]); }

Array throughSum(const Terms &t, const Axes &axes, KeepDims keep, int64_t count) {
  return sumError(t.x[0], t.e[0], t.dtype, axes, keep, count);
}

Array throughCumulativeSum(const Terms &t, int axis) {
  const Format format = workingFormatOf(t.dtype);
  const auto count = static_cast<double>(t.v.shape(axis));
  const Array magnitude = cumulative_sum(abs(t.x[0]) + t.e[0], axis);
  return unlessOverflowing(cumulative_sum(t.e[0], axis) + count * format.epsilon * magnitude,
                           2 * magnitude, format);
}

// var = mean((x - mean(x))^2), one step at a time.
Array throughVariance(const Terms &t, const Axes &axes, KeepDims keep, int64_t count,
                      Accuracy division) {
  const Format format = workingFormatOf(t.dtype);
  const auto n = static_cast<double>(count);
  const Array centre = mean(t.x[0], axes, keepdims);
  const Array centreError = sumError(t.x[0], t.e[0], t.dtype, axes, keepdims, count) / n +
                            (relativeError(t.dtype, division) + format.epsilon) * abs(centre);
  const Array distance = abs(t.x[0] - centre);
  const Array distanceError = t.e[0] + centreError + format.epsilon * (distance + abs(centre));
  const Array squares = square(distance);
  const Array squareError =
      (2 * distance + distanceError) * distanceError + format.epsilon * squares + format.underflow;
  return sumError(squares, squareError, t.dtype, axes, keep, count) / n;
}

} // namespace fusec::test
