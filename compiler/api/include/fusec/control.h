// Loops and branches whose blocks are traced once, and which the device runs.
//
// A block is a function that runs once, on placeholders. It may read arrays from outside, but not
// write to them. It may write to its state, which starts as a copy, and must return that with the
// same dtypes and shapes. The results are new arrays. Outside a jit function, the work is enqueued
// before the call returns.
//
// A state, and what a block returns, is an Array, or a std::array, a tuple or a vector of them:
//
//   auto [u, before] = for_loop(
//       1000, [&](Array i, auto state) { return std::array{next(state[0], state[1]), state[0]}; },
//       std::array{u0, u0});
#pragma once

#include "fusec/array.h"
#include "fusec/tuples.h"

#include <concepts>
#include <functional>

namespace fusec {

struct ScanOptions {
  /// The axis of the steps, in the inputs and in the outputs.
  int axis = 0;
  /// Whether to go from the last step to the first. An output still lies beside its input.
  bool reverse = false;
};

namespace detail {

using List = std::vector<Array>;

List forLoop(int64_t count, const std::function<List(Array, List)> &body, const List &state,
             Location here);
List whileLoop(const std::function<Array(List)> &condition, const std::function<List(List)> &body,
               const List &state, Location here);
List cond(const Array &predicate, const std::function<List()> &ifTrue,
          const std::function<List()> &ifFalse, Location here);
std::pair<List, List> scanSteps(const std::function<std::pair<List, List>(List, List)> &body,
                                const List &state, const List &inputs, const ScanOptions &options,
                                Location here);

} // namespace detail

/// The state after `state = body(i, state)` for each `i` from 0 up to `count`. `i` is a weak int64
/// with no axes. The time to compile, and the size of a Program, do not grow with the count. If
/// that is 0 or less, the body is not called.
template <class Body, class State = std::vector<Array>>
State for_loop(int64_t count, Body body, const State &state, Location here = Location::current()) {
  using Flat = detail::Flat<State>;
  auto turn = [&](Array i, detail::List now) {
    return Flat::flatten(body(std::move(i), Flat::rebuild(std::move(now))));
  };
  return Flat::rebuild(detail::forLoop(count, turn, Flat::flatten(state), here));
}

/// A count is an integer.
template <std::floating_point Count, class Body, class State = std::vector<Array>>
void for_loop(Count count, Body body, const State &state) = delete;

/// The state after `state = body(state)` for as long as `condition(state)`, which is one bool,
/// holds. The condition is traced twice: on the first state, and at the end of the body.
template <class Condition, class Body, class State = std::vector<Array>>
State while_loop(Condition condition, Body body, const State &state,
                 Location here = Location::current()) {
  using Flat = detail::Flat<State>;
  auto test = [&](detail::List now) -> Array { return condition(Flat::rebuild(std::move(now))); };
  auto turn = [&](detail::List now) { return Flat::flatten(body(Flat::rebuild(std::move(now)))); };
  return Flat::rebuild(detail::whileLoop(test, turn, Flat::flatten(state), here));
}

/// `if_true()` if `predicate`, which is one bool, holds, and else `if_false()`. Both are traced,
/// and must give the same dtypes and shapes. Only one runs.
template <class IfTrue, class IfFalse>
auto cond(const Array &predicate, IfTrue if_true, IfFalse if_false,
          Location here = Location::current()) {
  using Flat = detail::Flat<std::remove_cvref_t<std::invoke_result_t<IfTrue &>>>;
  return Flat::rebuild(detail::cond(
      predicate, [&] { return Flat::flatten(if_true()); },
      [&] { return Flat::flatten(if_false()); }, here));
}

/// Takes `[state, y] = body(state, x)` for each slice `x` of `inputs` along an axis. It gives the
/// last state, and the `y`s stacked along that axis. If the body is elementwise, the whole scan is
/// one kernel. This is h[t] = tanh(a * h[t - 1] + x[t]):
///
///   auto [last, h] = scan([&](Array h, Array x) { h = tanh(a * h + x); return std::pair{h, h}; },
///                         h0, x);
template <class Body, class State = std::vector<Array>, class Inputs = std::vector<Array>>
auto scan(Body body, const State &state, const Inputs &inputs, const ScanOptions &options = {},
          Location here = Location::current()) {
  using Carried = detail::Flat<State>;
  using Read = detail::Flat<Inputs>;
  using Written = detail::Flat<
      std::remove_cvref_t<std::tuple_element_t<1, std::invoke_result_t<Body &, State, Inputs>>>>;
  auto step = [&](detail::List now, detail::List slices) {
    const auto [next, outputs] =
        body(Carried::rebuild(std::move(now)), Read::rebuild(std::move(slices)));
    return std::pair(Carried::flatten(next), Written::flatten(outputs));
  };
  auto [last, stacked] =
      detail::scanSteps(step, Carried::flatten(state), Read::flatten(inputs), options, here);
  return std::pair(Carried::rebuild(std::move(last)), Written::rebuild(std::move(stacked)));
}

} // namespace fusec
