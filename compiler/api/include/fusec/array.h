// The array handle, and getting its elements to the host.
#pragma once

#include "fusec/device.h"
#include "fusec/dtype.h"
#include "fusec/index.h"
#include "fusec/scalar.h"
#include "fusec/shape.h"

#include <array>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace fusec {
namespace api {
struct Handle;
class Places;
class Selection;
} // namespace api

class Destination;

/// A handle on an array, or on a view of one. As with a name in Python, copying or assigning an
/// Array shares the elements, and `const` guards the handle but not them. Operations are deferred,
/// and fused, until a value is needed.
class Array {
public:
  /// Holds nothing: any use of it but assignment is an error.
  Array() = default;
  Array(const Array &other) noexcept : handle_(other.handle_) {}
  Array(Array &&other) noexcept : handle_(std::move(other.handle_)) { other.movedAway_ = handle_; }
  /// Rebinds the handle. To write elements, assign to `at(...)`.
  Array &operator=(Array other) & noexcept {
    rebind(other);
    return *this;
  }
  ~Array() = default;

  [[nodiscard]] DType dtype() const;
  /// For a selection by a mask, this waits for the device, as does whatever else needs its length.
  [[nodiscard]] const Shape &shape() const;
  /// False of such a selection until then.
  [[nodiscard]] bool has_shape() const;
  /// The length of an axis; a negative one counts from the end.
  [[nodiscard]] int64_t shape(int axis, Location here = Location::current()) const;
  /// In elements, as they are or will be in memory.
  [[nodiscard]] const Strides &strides() const;
  [[nodiscard]] int ndim() const;
  [[nodiscard]] int64_t size() const;
  [[nodiscard]] Device device() const;
  /// False for a broadcast, and for memory that was borrowed as read-only.
  [[nodiscard]] bool is_writable() const;
  /// Whether other code may touch its memory: it was borrowed or exported.
  [[nodiscard]] bool is_shared() const;
  /// True of a number that was passed to a jit function, and of results of such numbers alone. Like
  /// a number, it takes the dtype of the array that it meets.
  [[nodiscard]] bool is_weak() const;

  /// A view, which writes through: `x(1, range(0, -1, 2), all, newaxis, ellipsis)`. With an array
  /// of integers or a mask among the indices, a new array, by NumPy's rules: `x(all, columns)`.
  template <std::convertible_to<Index>... Rest>
  [[nodiscard]] Array operator()(const Index &first, const Rest &...rest) const {
    return (*this)(std::array<Index, 1 + sizeof...(Rest)>{first, Index(rest)...});
  }
  [[nodiscard]] Array operator()(std::span<const Index> indices) const;

  /// The parts of a complex array, as views. The imaginary part of a real one is read-only zeros.
  [[nodiscard]] Array real(Location here = Location::current()) const;
  [[nodiscard]] Array imag(Location here = Location::current()) const;

  /// Elements to assign to: `x.at(range(1, {})) = y`. With no index, all of them.
  template <std::convertible_to<Index>... Rest>
  [[nodiscard]] Destination at(const Index &first, const Rest &...rest) const;
  [[nodiscard]] Destination at(std::span<const Index> indices) const;
  [[nodiscard]] Destination at() const;

  /// The one element, in the array's own dtype. This, and the functions below, wait for the device.
  [[nodiscard]] Scalar item(Location here = Location::current()) const;
  /// The one element, converted as by Scalar::astype.
  template <Element T>
  [[nodiscard]] T item(Location here = Location::current()) const {
    return item(dtype_of<T>, here).template as<T>();
  }
  explicit operator bool() const;

  /// Writes `size()` elements of `dtype` to `to`, in row-major order.
  void to_host(void *to, DType dtype, Location here = Location::current()) const;
  /// The elements in row-major order, converted as by Scalar::astype.
  template <Element T>
  [[nodiscard]] std::vector<T> to_vector(Location here = Location::current()) const {
    std::vector<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>> elements(size());
    to_host(elements.data(), dtype_of<T>, here);
    if constexpr (std::is_same_v<T, bool>)
      return {elements.begin(), elements.end()};
    else
      return elements;
  }

  /// The device address of the first element, ready for work on the current stream, and valid while
  /// the array or a view of it lives. From now on the array is shared, as a borrowed one is.
  [[nodiscard]] void *data(Location here = Location::current()) const;

  /// For fusec's own libraries.
  explicit Array(std::shared_ptr<const api::Handle> handle) : handle_(std::move(handle)) {}
  [[nodiscard]] const api::Handle &handle() const;
  /// Null if it has a shape.
  [[nodiscard]] const api::Selection *selection() const;

private:
  [[nodiscard]] Scalar item(DType dtype, Location here) const;
  void rebind(Array &other) noexcept;

  std::shared_ptr<const api::Handle> handle_;
  /// What it held before it was moved from, so that jit sees std::swap as a rebinding too.
  std::weak_ptr<const api::Handle> movedAway_;
};

/// What a function takes in place of an Array: an array or a number, and the place of the call. A
/// number is weak: only its kind (bool, integer, float or complex) has a say in the result's dtype.
class Operand {
public:
  Operand(Array array, Location here = Location::current())
      : value_(std::move(array)), location_(here) {}
  Operand(Scalar number, Location here = Location::current()) : value_(number), location_(here) {}
  template <Element T>
  Operand(T number, Location here = Location::current()) : Operand(Scalar(number), here) {}

  /// One of these two is null.
  [[nodiscard]] const Array *array() const { return std::get_if<Array>(&value_); }
  [[nodiscard]] const Scalar *number() const { return std::get_if<Scalar>(&value_); }
  [[nodiscard]] Location location() const { return location_; }

private:
  std::variant<Array, Scalar> value_;
  Location location_;
};

/// Writes `value`, broadcast and cast, to the elements of `to`. `value` is read as it was before
/// the write, even where the two overlap.
void assign(const Array &to, const Operand &value);

/// The left side of an assignment to elements.
class Destination {
public:
  explicit Destination(Array view) : view_(std::move(view)) {}
  explicit Destination(std::shared_ptr<const api::Places> places) : places_(std::move(places)) {}
  Destination(const Destination &) = delete;
  Destination &operator=(const Destination &) = delete;

  /// Of the values for an element that is picked several times, the last wins.
  void operator=(const Operand &value) const;
  /// These change such an element once. To accumulate, use `scatter_add`.
  Array operator+=(const Operand &other) const;
  Array operator-=(const Operand &other) const;
  Array operator*=(const Operand &other) const;
  Array operator/=(const Operand &other) const;
  Array operator%=(const Operand &other) const;
  Array operator&=(const Operand &other) const;
  Array operator|=(const Operand &other) const;
  Array operator^=(const Operand &other) const;
  Array operator<<=(const Operand &other) const;
  Array operator>>=(const Operand &other) const;
  /// The view that it is, which is an error if the subscript has an array.
  operator const Array &() const;

  /// For fusec's own libraries. Null for a view.
  [[nodiscard]] const api::Places *places() const { return places_.get(); }

private:
  Array view_;
  std::shared_ptr<const api::Places> places_;
};

template <std::convertible_to<Index>... Rest>
Destination Array::at(const Index &first, const Rest &...rest) const {
  return at(std::array<Index, 1 + sizeof...(Rest)>{first, Index(rest)...});
}
inline Destination Array::at() const { return Destination(*this); }

/// The elements as NumPy prints them; a large array is summarised by its edges.
std::string to_string(const Array &x, Location here = Location::current());
std::ostream &operator<<(std::ostream &stream, const Array &x);

} // namespace fusec
