// The tolerances of --check.

#include "tools/fusec/comparison.h"

#include "runtime/core/dtypes.h"
#include "runtime/core/errors.h"
#include "runtime/core/shapes.h"

#include <cmath>

namespace fusec::cli {
namespace {

/// Two units in the last place for the 16-bit floats, whose sums are taken in float32. The wider
/// ones need room for sums that are taken in another order.
double defaultRtol(DType dtype) {
  switch (dtype) {
  case DType::Float16:
    return 0x1p-9;
  case DType::BFloat16:
    return 0x1p-6;
  case DType::Float32:
    return 1e-5;
  default:
    return 1e-12;
  }
}

/// Of the finite elements. An element that is small through cancellation keeps the rounding errors
/// of its terms, and this is the best guess at their size.
template <class T>
double rootMeanSquare(std::span<const T> values) {
  long double sum = 0;
  for (const T element : values)
    if (const long double value = element; std::isfinite(value))
      sum += value * value;
  return values.empty() ? 0 : static_cast<double>(std::sqrt(sum / values.size()));
}

template <class T>
std::span<const T> elementsOf(const rt::HostArray &array) {
  return {reinterpret_cast<const T *>(array.data.data()), array.data.size() / sizeof(T)};
}

std::string indexText(int64_t position, const Shape &shape) {
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
    index[axis] = position % shape[axis];
  return fmt::format("[{}]", fmt::join(index, ", "));
}

template <class T>
bool matches(T actual, T expected, Comparison &comparison) {
  if constexpr (std::is_integral_v<T>) {
    return actual == expected;
  } else {
    const double got = actual;
    const double wanted = expected;
    if (!std::isfinite(got) || !std::isfinite(wanted))
      return got == wanted || (std::isnan(got) && std::isnan(wanted));
    const double error = std::abs(got - wanted);
    comparison.maxError = std::max(comparison.maxError, error);
    return error <= comparison.atol + comparison.rtol * std::abs(wanted);
  }
}

} // namespace

Comparison compare(const rt::HostArray &actual, const rt::HostArray &expected,
                   std::optional<double> rtol, std::optional<double> atol) {
  if (actual.dtype != expected.dtype || actual.shape != expected.shape)
    rt::internalError("a result is {} {}, but {} {} on reference", name(actual.dtype),
                      rt::formatShape(actual.shape), name(expected.dtype),
                      rt::formatShape(expected.shape));
  Comparison comparison;
  rt::dispatch(actual.dtype, [&]<class T>(T) {
    const auto got = elementsOf<T>(actual);
    const auto wanted = elementsOf<T>(expected);
    if constexpr (!std::is_integral_v<T>) {
      comparison.rtol = rtol.value_or(defaultRtol(actual.dtype));
      comparison.atol = atol.value_or(comparison.rtol * rootMeanSquare(wanted));
    }
    for (size_t i = 0; i < got.size(); ++i)
      if (!matches(got[i], wanted[i], comparison) && comparison.mismatches++ == 0)
        comparison.first =
            fmt::format("{} is {}, not {}", indexText(i, actual.shape), +got[i], +wanted[i]);
  });
  return comparison;
}

} // namespace fusec::cli
