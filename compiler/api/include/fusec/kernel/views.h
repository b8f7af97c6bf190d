// Arrays as a kernel sees them: its arguments, and its group's shared memory.
#pragma once

#include "fusec/kernel/values.h"

namespace fusec::kernel {

/// An integer, and the place where it is used.
struct Subscript {
  template <std::integral T>
  Subscript(const Var<T> &position, Location here = Location::current())
      : name(position.name()), location(here) {}
  template <std::integral T>
  Subscript(T position, Location here = Location::current()) : Subscript(Var<T>(position), here) {}

  detail::Name name;
  Location location;
};

/// What `view(i, j)` gives: the element's value. Assigning to that very expression stores, while
/// `auto value = view(i, j)` is a variable like any other.
template <class T, int Rank>
class ElementOf : public Var<T> {
public:
  ElementOf(detail::Name view, std::array<detail::Name, Rank> indices, Location here)
      : Var<T>(detail::load(view, indices, here)), view_(view), indices_(indices), location_(here) {
  }
  ElementOf(const ElementOf &) = default;
  ~ElementOf() = default;

  // NOLINTBEGIN(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment)
  void operator=(const Var<T> &value) && {
    detail::store(view_, indices_, value.name(), location_);
  }
  void operator=(const ElementOf &value) && {
    detail::store(view_, indices_, value.name(), location_);
  }
  void operator=(const Var<T> &value) & { Var<T>::operator=(value); }
  void operator=(const ElementOf &value) & { Var<T>::operator=(value); }
  // NOLINTEND(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment)

  /// For the functions below.
  template <class... Values>
  Var<T> atomically(detail::Atomic kind, const Values &...values) const {
    static_assert(sizeof(T) >= 4, "atomics take elements of 4 or 8 bytes");
    const std::array names{values.name()...};
    return Var<T>(detail::atomic(kind, view_, indices_, names, location_));
  }

private:
  detail::Name view_;
  std::array<detail::Name, Rank> indices_;
  Location location_;
};

/// An array with any strides. The kernel may write it unless T is const. Indices do not wrap.
template <class T, int Rank = 1>
class View {
public:
  using value_type = std::remove_const_t<T>;
  static_assert(Real<value_type>, "for complex numbers, take the views real() and imag()");
  static_assert(Rank >= 0 && Rank <= 8);

  template <std::convertible_to<Subscript>... Rest>
    requires(sizeof...(Rest) + 1 == Rank)
  auto operator()(const Subscript &first, const Rest &...rest) const {
    return at({first.name, Subscript(rest).name...}, first.location);
  }
  auto operator()(Location here = Location::current()) const
    requires(Rank == 0)
  {
    return at({}, here);
  }

  /// A negative axis counts from the end. A launch is refused if `Integer` cannot hold the extent.
  template <std::signed_integral Integer = int32_t>
  [[nodiscard]] Var<Integer> shape(int axis) const {
    return Var<Integer>(detail::extent(name_, axis, dtype_of<Integer>));
  }

  operator View<const T, Rank>() const
    requires(!std::is_const_v<T>)
  {
    return View<const T, Rank>(name_);
  }

  /// For fusec's own templates.
  explicit View(detail::Name name) : name_(name) {}

private:
  [[nodiscard]] auto at(std::array<detail::Name, Rank> indices, Location here) const {
    if constexpr (std::is_const_v<T>)
      return Var<value_type>(detail::load(name_, indices, here));
    else
      return ElementOf<T, Rank>(name_, indices, here);
  }

  detail::Name name_;
};

/// A new row-major array for each group, which starts with any contents: `shared<float, 32, 33>()`.
template <Real T, int64_t... Extents>
View<T, sizeof...(Extents)> shared(Location here = Location::current()) {
  return View<T, sizeof...(Extents)>(detail::sharedView(dtype_of<T>, {Extents...}, here));
}
/// The same for extents that the host works out: `shared<float>({rows, columns})`.
template <Real T, int Rank>
View<T, Rank> shared(const int64_t (&extents)[Rank], Location here = Location::current()) {
  return View<T, Rank>(detail::sharedView(dtype_of<T>, Shape(extents, extents + Rank), here));
}

// Each changes an element in one step, as in `atomic_add(counts(bin), 1)`, and gives what it held.
// They order no other access.
// NOLINTBEGIN(bugprone-macro-parentheses): `Constraint` is a concept.
#define FUSEC_ATOMIC(name, Kind, Constraint)                                                       \
  template <Constraint T, int Rank>                                                                \
  Var<T> name(ElementOf<T, Rank> &&element, const std::type_identity_t<Var<T>> &value) {           \
    return element.atomically(detail::Atomic::Kind, value);                                        \
  }
FUSEC_ATOMIC(atomic_add, Add, Real)
FUSEC_ATOMIC(atomic_min, Min, Real)
FUSEC_ATOMIC(atomic_max, Max, Real)
FUSEC_ATOMIC(atomic_exchange, Exchange, Real)
FUSEC_ATOMIC(atomic_and, And, std::integral)
FUSEC_ATOMIC(atomic_or, Or, std::integral)
FUSEC_ATOMIC(atomic_xor, Xor, std::integral)
#undef FUSEC_ATOMIC
// NOLINTEND(bugprone-macro-parentheses)

/// Stores `value` only if the element is `expected`.
template <std::integral T, int Rank>
Var<T> atomic_compare_exchange(ElementOf<T, Rank> &&element,
                               const std::type_identity_t<Var<T>> &expected,
                               const std::type_identity_t<Var<T>> &value) {
  return element.atomically(detail::Atomic::CompareExchange, expected, value);
}

} // namespace fusec::kernel
