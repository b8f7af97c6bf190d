// Loops whose body is traced once.
#pragma once

#include "fusec/array.h"
#include "fusec/tuples.h"

#include <concepts>
#include <functional>

namespace fusec {

using LoopBody = std::function<std::vector<Array>(Array turn, std::vector<Array> state)>;

/// The state after `state = body(i, state)` for each `i` from 0 up to `count`, as new arrays. The
/// time to compile, and the size of a Program, do not grow with the count.
///
/// The body runs once, on placeholders, or not at all if `count` is 0 or less. `i` is a weak int64
/// with no axes. The body may write to its state, which starts as a copy of `state`, and must
/// return arrays of the same dtypes and shapes. It may read arrays from outside, but not write to
/// them. Outside a jit function, the loop is enqueued before this returns.
std::vector<Array> for_loop(int64_t count, const LoopBody &body, const std::vector<Array> &state,
                            Location here = Location::current());

// The same on a std::array of Arrays, or on one Array:
//
//   auto [u, before] = for_loop(
//       1000, [&](Array i, auto state) { return std::array{next(state[0], state[1]), state[0]}; },
//       std::array{u0, u0});

template <class Body, size_t N>
std::array<Array, N> for_loop(int64_t count, Body body, const std::array<Array, N> &state,
                              Location here = Location::current()) {
  auto onVectors = [&](Array turn, std::vector<Array> current) {
    const std::array<Array, N> next = body(std::move(turn), detail::toTuple<N>(std::move(current)));
    return std::vector(next.begin(), next.end());
  };
  return detail::toTuple<N>(
      for_loop(count, onVectors, std::vector(state.begin(), state.end()), here));
}

template <class Body>
Array for_loop(int64_t count, Body body, const Array &state, Location here = Location::current()) {
  auto onTuples = [&](Array turn, const std::array<Array, 1> &current) {
    return std::array<Array, 1>{body(std::move(turn), current[0])};
  };
  return for_loop(count, onTuples, std::array{state}, here)[0];
}

/// A count is an integer.
template <std::floating_point Count, class... Rest>
void for_loop(Count count, Rest &&...rest) = delete;

} // namespace fusec
