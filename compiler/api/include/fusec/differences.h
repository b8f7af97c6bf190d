// Finite differences on even grids. A result has only the points whose stencil lies within the
// array, so it is smaller; assign it to a slice, or pad it. Sums run in float32 at least, and
// integers give float64.
#pragma once

#include "fusec/array.h"

#include <vector>

namespace fusec::fd {

/// Where a result stands among the points of its stencil.
enum class Scheme : uint8_t {
  Centred,
  Forward,   ///< at the first
  Backward,  ///< at the last
  Staggered, ///< halfway between the middle two
};

struct Options {
  /// The power of the spacing that the error falls with. It is even, unless the scheme is
  /// one-sided.
  int accuracy = 2;
  Scheme scheme = Scheme::Centred;
  /// The distance between points: one for all the axes, or one for each. Each has no axes itself.
  std::vector<Operand> spacing = {1};
};

/// For a spacing of 1, from the first point to the last.
std::vector<double> weights(int order, int accuracy = 2, Scheme scheme = Scheme::Centred,
                            Location here = Location::current());

/// Only `axis` shrinks.
Array derivative(const Operand &x, int axis = -1, int order = 1, const Options &options = {});

// In these three every axis shrinks, so that all the terms stand at the same points. Staggered
// terms shrink along their own axes alone, and a Laplacian has none.

Array laplacian(const Operand &x, const Options &options = {});
std::vector<Array> gradient(const Operand &x, const Options &options = {});
/// Of a component for each axis.
Array divergence(const std::vector<Array> &field, const Options &options = {},
                 Location here = Location::current());

/// `result(i) = sum(mask(k) * x(i + k))`, for a small mask of the same rank.
Array correlate(const Operand &x, const Operand &mask);

} // namespace fusec::fd
