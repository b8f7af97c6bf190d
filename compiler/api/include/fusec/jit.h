// fusec::jit, which gives a Function the C++ signature of the user's own.
#pragma once

#include "fusec/function.h"
#include "fusec/tuples.h"

#include <array>
#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

namespace fusec {
namespace detail {

template <class Result, class... Parameters>
std::tuple<std::remove_cvref_t<Parameters>...>
parametersOf(std::function<Result(Parameters...)> function);

template <class Given>
using NumberOrArray = std::conditional_t<Element<Given>, Given, Array>;
template <class Given>
using IntegerOrArray = std::conditional_t<std::is_integral_v<Given>, Given, Array>;

/// The types that `F` is traced with, as a tuple. Where `F` is generic, floats become run-time
/// values if it can take them so, and integers stay numbers.
template <class F, class... Given>
constexpr auto tracedTypes() {
  if constexpr (requires(F f) { std::function(f); })
    return std::type_identity<decltype(parametersOf(std::function(std::declval<F>())))>();
  else if constexpr (std::is_invocable_v<F &, const IntegerOrArray<Given> &...>)
    return std::type_identity<std::tuple<IntegerOrArray<Given>...>>();
  else
    return std::type_identity<std::tuple<NumberOrArray<Given>...>>();
}

template <class F, class Types>
struct Binding;

template <class F, class... Parameters>
struct Binding<F, std::tuple<Parameters...>> {
  static_assert(((Element<Parameters> || std::is_same_v<Parameters, Array>) && ...),
                "a jit function takes Arrays and numbers");
  static_assert(std::is_invocable_v<F &, const Parameters &...>,
                "a jit function takes its arguments by value or by const reference");
  using Result = std::remove_cvref_t<std::invoke_result_t<F &, const Parameters &...>>;

  template <class Parameter, class Given>
  static Argument pack(const Given &given) {
    if constexpr (Element<Parameter>)
      return Fixed{static_cast<Parameter>(given)};
    else
      return given;
  }

  template <class... Given>
  static std::array<Argument, sizeof...(Given)> arguments(const Given &...given) {
    static_assert(sizeof...(Given) == sizeof...(Parameters), "wrong number of arguments");
    return {pack<Parameters>(given)...};
  }

  template <class Parameter>
  static Parameter unpack(const Argument &argument) {
    if constexpr (Element<Parameter>)
      return std::get<Fixed>(argument).value.as<Parameter>();
    else
      return std::get<Array>(argument);
  }

  template <size_t... I>
  static Result invoke(F &f, [[maybe_unused]] std::span<const Argument> arguments,
                       std::index_sequence<I...> /*positions*/) {
    return f(static_cast<const Parameters &>(unpack<Parameters>(arguments[I]))...);
  }

  static Function::Body body(F &f) {
    return [&f](std::span<const Argument> arguments) -> std::vector<Array> {
      const std::index_sequence_for<Parameters...> positions;
      if constexpr (std::is_void_v<Result>) {
        invoke(f, arguments, positions);
        return {};
      } else {
        return Flat<Result>::flatten(invoke(f, arguments, positions));
      }
    };
  }
};

} // namespace detail

/// What `jit` returns. See Function for the members.
template <class F>
class Jit {
  template <class... Given>
  using Bound = detail::Binding<F, typename decltype(detail::tracedTypes<F, Given...>())::type>;

public:
  Jit(F f, Function function) : f_(std::move(f)), function_(std::move(function)) {}

  template <class... Given>
  auto operator()(const Given &...given) const {
    using B = Bound<Given...>;
    return detail::Flat<typename B::Result>::rebuild(
        function_.call(B::body(f_), B::arguments(given...)));
  }

  /// `f.into({sums, counts}, x)`.
  template <class... Given>
  void into(const std::vector<Array> &out, const Given &...given) const {
    using B = Bound<Given...>;
    function_.call_into(B::body(f_), B::arguments(given...), out);
  }

  template <class... Given>
  [[nodiscard]] Explanation explain(const Given &...given) const {
    using B = Bound<Given...>;
    return function_.explain(B::body(f_), B::arguments(given...));
  }
  template <class... Given>
  [[nodiscard]] Explanation explain(Measured /*tag*/, const Given &...given) const {
    using B = Bound<Given...>;
    return function_.explain(B::body(f_), B::arguments(given...), true);
  }

  /// `f.compile("sm_90", Spec{{4096, 1000}, DType::Float32})`.
  template <class... Given>
  [[nodiscard]] Program compile(std::string_view target, const Given &...given) const {
    using B = Bound<Given...>;
    return function_.compile(B::body(f_), B::arguments(given...), target);
  }

  /// Writes one Program with a variant for each target and each signature:
  /// `f.save("f.fusec", {"sm_80", "sm_90"}, std::tuple{Spec{{8}}}, std::tuple{Spec{{64}}})`.
  template <class... Signatures>
  void save(const std::string &path, const std::vector<std::string> &targets,
            const Signatures &...signatures) const {
    std::vector<Program> variants;
    for (const std::string &target : targets) {
      auto add = [&](const auto &...given) { variants.push_back(compile(target, given...)); };
      (std::apply(add, signatures), ...);
    }
    Program::merge(variants).save(path);
  }

private:
  mutable F f_;
  Function function_;
};

/// Fuses the whole of `f`, which takes Arrays and numbers, and returns nothing, an Array, or a
/// tuple or a vector of Arrays. It is traced once for each signature.
///
/// A number passed to an `Array` parameter, or a float passed to an `auto` one, is a run-time
/// value. A parameter of a C++ number type cannot be traced, so `f` is traced again for each new
/// value; that plans and compiles nothing unless the value changes the program's shape.
template <class F>
Jit<F> jit(F f, std::string name = "jit", Location here = Location::current()) {
  return {std::move(f), Function(std::move(name), here)};
}

} // namespace fusec
