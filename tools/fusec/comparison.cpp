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

template <class T>
auto partOf(T element) {
  if constexpr (is_complex(dtype_of<T>))
    return element.real();
  else
    return element;
}

/// Of one element, given its parts.
template <class T>
std::string textOf(std::span<const T> parts) {
  if (parts.size() == 1)
    return fmt::to_string(+parts[0]);
  return fmt::format("{}{:+}j", +parts[0], static_cast<double>(parts[1]));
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
  // Each part of a complex element is compared as a real one.
  const size_t parts = is_complex(actual.dtype) ? 2 : 1;
  rt::dispatch(actual.dtype, [&]<class Whole>(Whole) {
    using T = decltype(partOf(Whole()));
    const auto got = elementsOf<T>(actual);
    const auto wanted = elementsOf<T>(expected);
    if constexpr (!std::is_integral_v<T>) {
      comparison.rtol = rtol.value_or(defaultRtol(real_dtype(actual.dtype)));
      comparison.atol = atol.value_or(comparison.rtol * rootMeanSquare(wanted));
    }
    for (size_t i = 0; i < got.size(); i += parts) {
      bool same = true;
      for (size_t part = 0; part < parts; ++part)
        same &= matches(got[i + part], wanted[i + part], comparison);
      if (!same && comparison.mismatches++ == 0)
        comparison.first =
            fmt::format("{} is {}, not {}", indexText(i / parts, actual.shape),
                        textOf(got.subspan(i, parts)), textOf(wanted.subspan(i, parts)));
    }
  });
  return comparison;
}

} // namespace fusec::cli
