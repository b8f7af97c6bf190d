// A thread's variables, and arithmetic on them.
#pragma once

#include "fusec/kernel/recorder.h"

#include <concepts>

namespace fusec::kernel {

/// What a variable or a view can hold: any element that is not complex.
template <class T>
concept Real = Element<T> && !fusec::detail::ComplexElement<T>;

/// A variable of one thread. It is copied, assigned and converted as a T is. A float becomes an
/// integer by truncation, saturating, with NaN as 0.
template <Real T>
class Var {
public:
  using value_type = T;

  Var() : Var(0) {}
  template <Real U>
  Var(U number) : name_(detail::constant(number, dtype_of<T>)) {}
  Var(const Var &other) : name_(detail::cast(other.name_, dtype_of<T>)) {}
  template <Real U>
  Var(const Var<U> &other) : name_(detail::cast(other.name(), dtype_of<T>)) {}
  ~Var() = default;

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it only records a statement.
  Var &operator=(const Var &other) & {
    detail::assign(name_, other.name_);
    return *this;
  }

  /// Its value is not known while the kernel is traced. Use `when`, `where` or `loop_while`.
  explicit operator bool() const = delete;

  /// For fusec's own templates.
  explicit Var(detail::Name name) : name_(name) {}
  [[nodiscard]] detail::Name name() const { return name_; }

private:
  detail::Name name_;
};

using Bool = Var<bool>;
using Int = Var<int32_t>;
using Long = Var<int64_t>;
using UInt = Var<uint32_t>;
using Float = Var<float>;
using Double = Var<double>;

template <class T>
concept Variable = std::derived_from<T, Var<typename T::value_type>>;
template <class T>
concept Term = Variable<T> || Real<T>;
/// Variables and numbers, with at least one variable.
template <class... Ts>
concept Terms = (Term<Ts> && ...) && (Variable<Ts> || ...);

namespace detail {

template <class T>
struct Held : std::type_identity<T> {};
template <Variable T>
struct Held<T> : std::type_identity<typename T::value_type> {};

template <class T>
inline constexpr int kCategory = is_float(dtype_of<T>)     ? 2
                                 : is_integer(dtype_of<T>) ? 1
                                                           : 0;

/// As in C++, but a number yields to a variable of its category, and nothing widens to int.
template <class A, class B>
constexpr auto promoted() {
  using X = Held<A>::type;
  using Y = Held<B>::type;
  if constexpr (kCategory<X> != kCategory<Y>)
    return std::type_identity<std::conditional_t<(kCategory<X> > kCategory<Y>), X, Y>>();
  else if constexpr (std::is_same_v<X, Y> || Variable<A> != Variable<B>)
    return std::type_identity<std::conditional_t<Variable<A>, X, Y>>();
  else if constexpr (std::is_arithmetic_v<X> && std::is_arithmetic_v<Y>)
    return std::common_type<X, Y>();
  else
    return std::type_identity<std::conditional_t<(sizeof(X) + sizeof(Y) > 8), double, float>>();
}

/// It has no `type` unless all are terms, so that the functions below leave arrays alone.
template <class... Ts>
struct Common {};
template <Term A>
struct Common<A> : Held<A> {};
template <Term A, Term B, Term... Rest>
struct Common<A, B, Rest...> {
  using Pair = decltype(promoted<A, B>())::type;
  using type =
      Common<std::conditional_t<Variable<A> || Variable<B>, Var<Pair>, Pair>, Rest...>::type;
};

/// The type rules of the pointwise table: what the operands are cast to, and what results.
namespace rules {
template <class In, class Out = In>
struct Rule {
  using Operand = In;
  using Result = Out;
};
template <class T>
using Any = Rule<T>;
template <class T>
using Number = Rule<std::conditional_t<kCategory<T> == 0, int32_t, T>>;
template <class T>
using Counting = Number<T>;
template <class T>
using Float = Rule<std::conditional_t<kCategory<T> == 2, T, double>>;
template <class T>
using Quotient = Float<T>;
template <class T>
  requires(kCategory<T> < 2)
using Bitwise = Rule<T>;
template <class T>
  requires(kCategory<T> < 2)
using Integer = Number<T>;
template <class T>
using Logical = Rule<bool>;
template <class T>
using Compare = Rule<T, bool>;
// `where` is written out, and nothing is complex.
template <class T>
  requires false
using Select = Rule<T>;
template <class T>
using Parts = Select<T>;
} // namespace rules

template <class Rule, class... Ts>
Var<typename Rule::Result> apply(Function function, const Ts &...terms) {
  const std::array operands{Var<typename Rule::Operand>(terms).name()...};
  return Var<typename Rule::Result>(map(function, operands));
}

} // namespace detail

// One function for each row of the pointwise table, such as `exp(a)` and `maximum(a, b)`.
// NOLINTBEGIN(bugprone-macro-parentheses): `rule` names a template.
#define FUSEC_POINTWISE(Enumerator, name, arity, rule)                                             \
  template <class... Ts, class Rule = detail::rules::rule<typename detail::Common<Ts...>::type>>   \
    requires(Terms<Ts...> && sizeof...(Ts) == (arity))                                             \
  Var<typename Rule::Result> name(const Ts &...terms) {                                            \
    return detail::apply<Rule>(detail::Function::Enumerator, terms...);                            \
  }
#include "fusec/pointwise.def"
// NOLINTEND(bugprone-macro-parentheses)

/// Both sides are computed.
template <class A, class B>
auto where(const Bool &condition, const A &a, const B &b) {
  using Result = Var<typename detail::Common<A, B>::type>;
  const std::array operands{condition.name(), Result(a).name(), Result(b).name()};
  return Result(detail::map(detail::Function::Where, operands));
}

/// As in C++, the quotient of two integers is truncated. A divisor of 0 gives 0.
template <class A, class B>
  requires Terms<A, B>
auto operator/(const A &a, const B &b) {
  using T = detail::Common<A, B>::type;
  if constexpr (is_integer(dtype_of<T>))
    return Var<T>(detail::quotient(Var<T>(a).name(), Var<T>(b).name()));
  else
    return divide(a, b);
}

// `%` takes the sign of its left side, as in C++. `&&` and `||` compute both sides.
#define FUSEC_OPERATOR(symbol, function)                                                           \
  template <class A, class B>                                                                      \
    requires Terms<A, B>                                                                           \
  auto operator symbol(const A &a, const B &b) {                                                   \
    return function(a, b);                                                                         \
  }
FUSEC_OPERATOR(+, add)
FUSEC_OPERATOR(-, subtract)
FUSEC_OPERATOR(*, multiply)
FUSEC_OPERATOR(%, fmod)
FUSEC_OPERATOR(&, bitwise_and)
FUSEC_OPERATOR(|, bitwise_or)
FUSEC_OPERATOR(^, bitwise_xor)
FUSEC_OPERATOR(<<, bitwise_left_shift)
FUSEC_OPERATOR(>>, bitwise_right_shift)
FUSEC_OPERATOR(==, equal)
FUSEC_OPERATOR(!=, not_equal)
FUSEC_OPERATOR(<, less)
FUSEC_OPERATOR(<=, less_equal)
FUSEC_OPERATOR(>, greater)
FUSEC_OPERATOR(>=, greater_equal)
FUSEC_OPERATOR(&&, logical_and)
FUSEC_OPERATOR(||, logical_or)
#undef FUSEC_OPERATOR

template <Variable A>
auto operator-(const A &a) {
  return negative(a);
}
template <Variable A>
auto operator~(const A &a) {
  return bitwise_invert(a);
}
template <Variable A>
auto operator!(const A &a) {
  return logical_not(a);
}

// The left side is a variable, or an element of a view.
#define FUSEC_COMPOUND(compound, symbol)                                                           \
  template <class A, class B>                                                                      \
    requires Variable<std::remove_cvref_t<A>>                                                      \
  void operator compound(A &&a, const B &b) {                                                      \
    const Var<typename std::remove_cvref_t<A>::value_type> next = a symbol b;                      \
    std::forward<A>(a) = next;                                                                     \
  }
FUSEC_COMPOUND(+=, +)
FUSEC_COMPOUND(-=, -)
FUSEC_COMPOUND(*=, *)
FUSEC_COMPOUND(/=, /)
FUSEC_COMPOUND(%=, %)
FUSEC_COMPOUND(&=, &)
FUSEC_COMPOUND(|=, |)
FUSEC_COMPOUND(^=, ^)
FUSEC_COMPOUND(<<=, <<)
FUSEC_COMPOUND(>>=, >>)
#undef FUSEC_COMPOUND

template <class T>
Var<T> &operator++(Var<T> &a) {
  return a = a + 1;
}
template <class T>
Var<T> &operator--(Var<T> &a) {
  return a = a - 1;
}

} // namespace fusec::kernel
