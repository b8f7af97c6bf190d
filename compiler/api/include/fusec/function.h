// Functions on lists of arrays: the untyped core of jit, and programs written in the fuse dialect.
// Copies of either share their caches, and several threads may call them at once.
#pragma once

#include "fusec/array.h"
#include "fusec/program.h"

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace fusec {

/// Stands for a row-major array where only a plan is wanted: in `compile` and `explain`.
struct Spec {
  Shape shape;
  DType dtype = DType::Float64;
};

/// A number that the traced code sees as it is, so each value has a trace of its own. Traces that
/// differ only in the numbers that they combine with arrays share their plan and their kernels.
struct Fixed {
  Scalar value;
};

/// A Scalar is a run-time value: traced code sees it as a weak Array with no axes.
using Argument = std::variant<Array, Scalar, Fixed, Spec>;

/// The traces and the plans of one function. Each call brings the function's body, which runs when
/// there is no trace for the arguments' dtypes, shapes, device and Fixed values, and in place of
/// the trace when an argument that it writes overlaps another, or it needs a size that depends
/// on data.
class Function {
public:
  /// It gets an Array or a Fixed for each argument. It may write to those arrays, and read and
  /// write any others. Whatever else it reads is taken to stay as it was when it was traced.
  using Body = std::function<std::vector<Array>(std::span<const Argument>)>;

  explicit Function(std::string name = "jit", Location here = Location::current());

  /// All the work is enqueued when this returns.
  std::vector<Array> call(const Body &body, std::span<const Argument> arguments) const;
  /// Assigns the results to `out`, with no buffer between.
  void call_into(const Body &body, std::span<const Argument> arguments,
                 std::span<const Array> out) const;
  /// Whether `call` has a trace that holds for these arguments.
  [[nodiscard]] bool has_trace(std::span<const Argument> arguments) const;
  /// To `measure`, it needs arrays rather than Specs.
  [[nodiscard]] Explanation explain(const Body &body, std::span<const Argument> arguments,
                                    bool measure = false) const;
  /// A Program for `target`, which is an architecture such as "sm_90" (no GPU is needed) or a
  /// device's name. Its parameters are the arguments that are not Fixed. Its results are the
  /// function's, then a count for each mask that a result is selected by, and then one for each
  /// argument that it writes. A selected result has its full size, and the picked slices first.
  [[nodiscard]] Program compile(const Body &body, std::span<const Argument> arguments,
                                std::string_view target) const;

private:
  struct State;
  std::shared_ptr<State> state_;
};

/// A function that was not traced from C++: text in the fuse dialect, or a compiled Program.
class Module {
public:
  /// `path` is for diagnostics. `entry` names the function, if the text has more than one.
  static Module parse(std::string text, std::string path = "<text>", std::string entry = {});
  explicit Module(const Program &program);

  /// Takes arrays, and numbers for scalar parameters. All the work is enqueued when this returns.
  std::vector<Array> operator()(const std::vector<Argument> &arguments,
                                Location here = Location::current()) const;
  /// The Program that a call with these arguments runs.
  [[nodiscard]] Program program(const std::vector<Argument> &arguments,
                                Location here = Location::current()) const;

private:
  struct State;
  explicit Module(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

} // namespace fusec
