// Comparing a result with the reference's.
#pragma once

#include "runtime/io/npy.h"

#include <optional>
#include <string>

namespace fusec::cli {

struct Comparison {
  double rtol = 0;
  double atol = 0;
  int64_t mismatches = 0;
  /// The largest absolute difference between two finite elements.
  double maxError = 0;
  /// The index and the two values of the first mismatch.
  std::string first;
};

/// Floats match if |actual - expected| <= atol + rtol * |expected|. A NaN matches only a NaN, an
/// infinity only itself, and other dtypes only if they are equal.
Comparison compare(const rt::HostArray &actual, const rt::HostArray &expected,
                   std::optional<double> rtol, std::optional<double> atol);

} // namespace fusec::cli
