// A running error analysis. Each function bounds how far a result can differ between two devices
// that both keep fusec's promises, given such bounds for its operands. A bound that is not finite
// says that nothing is known, as where one device may overflow and the other not.
#pragma once

#include "test/random/script.h"

namespace fusec::test {

/// Library functions lie within this many units in the last place of the reference.
inline constexpr int kLibraryUlps = 4;

struct Accuracy {
  /// Of the function itself, in the dtype that it is computed in.
  double ulps = 0;
  /// Whether the cheaper form for values that end in a 16-bit float may stand in for it.
  bool approximate = false;
};

/// Adds to `carried`, which bounds the change in the true result, the error of computing it.
Bound rounded(Bound carried, Accuracy accuracy = {});

// What each kind of operation carries over from its operands.
Array throughGentleSlope(const Terms &t);
Array throughErf(const Terms &t);
Array throughExp(const Terms &t);
Array throughSqrt(const Terms &t);
Array throughAdd(const Terms &t);
Array throughMultiply(const Terms &t);
Array throughDivide(const Terms &t);
Array throughExtremum(const Terms &t);

// These hold for any order of summation. `count` elements go into each result.
Array throughSum(const Terms &t, const Axes &axes, KeepDims keep, int64_t count);
Array throughCumulativeSum(const Terms &t, int axis);
Array throughVariance(const Terms &t, const Axes &axes, KeepDims keep, int64_t count,
                      Accuracy division);

} // namespace fusec::test
