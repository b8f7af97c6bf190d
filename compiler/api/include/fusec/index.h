// The words that select parts of an array and name its axes.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <source_location>
#include <utility>
#include <variant>
#include <vector>

namespace fusec {

class Array;
class Operand;

/// Where a call stands in the user's source. Parameters of this type fill themselves in.
using Location = std::source_location;

/// Some of an array's axes; negative ones count from the end. The default, `{}`, is all of them.
struct Axes {
  Axes() = default;
  Axes(int axis) : list(std::vector{axis}) {}
  Axes(std::initializer_list<int> axes) : list(axes) {}
  Axes(std::vector<int> axes) : list(std::move(axes)) {}

  std::optional<std::vector<int>> list;
};

/// Whether a reduction leaves the reduced axes in place, with length 1.
struct KeepDims {
  bool value = false;
};
inline constexpr KeepDims keepdims{true};

/// Python's `start:stop:step`.
struct Range {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;
};
/// `{}` leaves a bound open: `range(2, {})` is `2:`, and `range({}, {}, -1)` is `::-1`.
constexpr Range range(std::optional<int64_t> start, std::optional<int64_t> stop, int64_t step = 1) {
  return {start, stop, step};
}

/// As an index, `all` is a whole axis. Called, it is the reduction: whether no element is zero.
struct All {
  Array operator()(const Operand &x, const Axes &axes = {}, KeepDims keep = {}) const;
};
inline constexpr All all;

struct NewAxis {};
inline constexpr NewAxis newaxis;

/// As many whole axes as the other indices leave.
struct Ellipsis {};
inline constexpr Ellipsis ellipsis;

/// One entry of a subscript.
struct Index {
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Index(T position, Location here = Location::current())
      : entry(std::cmp_less(INT64_MAX, position) ? INT64_MAX : static_cast<int64_t>(position)),
        location(here) {}
  Index(Range slice, Location here = Location::current()) : entry(slice), location(here) {}
  Index(All, Location here = Location::current()) : entry(Range{}), location(here) {}
  Index(NewAxis axis, Location here = Location::current()) : entry(axis), location(here) {}
  Index(Ellipsis rest, Location here = Location::current()) : entry(rest), location(here) {}
  /// Integers, or a mask.
  Index(const Array &picks, Location here = Location::current());

  /// Null for the other kinds of entry.
  [[nodiscard]] const Array *array() const {
    const auto *held = std::get_if<std::shared_ptr<const Array>>(&entry);
    return held ? held->get() : nullptr;
  }
  /// For fusec's own libraries: how many of the array's axes it indexes. An ellipsis names none.
  [[nodiscard]] int axes_named() const;

  std::variant<int64_t, Range, NewAxis, Ellipsis, std::shared_ptr<const Array>> entry;
  Location location;
};

} // namespace fusec
