// Making arrays. Without a `device`, an array goes to the default device.
#pragma once

#include "fusec/array.h"

#include <initializer_list>
#include <optional>
#include <ranges>
#include <string>

namespace fusec {

/// A number, or a list of these to any depth, as written in braces.
struct NestedList {
  template <Element T>
  NestedList(T value) : number(value) {}
  NestedList(std::initializer_list<NestedList> list) : items(list) {}

  std::optional<Scalar> number;
  std::vector<NestedList> items;
};

/// `asarray({{1, 2}, {3, 4}})`. The numbers are weak, so the default is bool, int64, float64 or
/// complex128.
Array asarray(const NestedList &list, std::optional<DType> dtype = {},
              std::optional<Device> device = {}, Location here = Location::current());

/// Copies row-major elements from host memory.
Array from_host(const void *data, const Shape &shape, DType dtype,
                std::optional<Device> device = {}, Location here = Location::current());

/// Copies a vector, a span or the like into an array of one axis, with the elements' own dtype.
template <std::ranges::contiguous_range Elements>
  requires Element<std::ranges::range_value_t<Elements>>
Array asarray(const Elements &elements, std::optional<Device> device = {},
              Location here = Location::current()) {
  return from_host(std::ranges::data(elements), {std::ranges::ssize(elements)},
                   dtype_of<std::ranges::range_value_t<Elements>>, device, here);
}

/// `value` is broadcast to `shape`. The dtype defaults to its own.
Array full(const Shape &shape, const Operand &value, std::optional<DType> dtype = {},
           std::optional<Device> device = {});
Array zeros(const Shape &shape, DType dtype = DType::Float64, std::optional<Device> device = {},
            Location here = Location::current());
Array ones(const Shape &shape, DType dtype = DType::Float64, std::optional<Device> device = {},
           Location here = Location::current());
/// The elements may have any values.
Array empty(const Shape &shape, DType dtype = DType::Float64, std::optional<Device> device = {},
            Location here = Location::current());

/// These take the shape and the device of `x`, and by default its dtype.
Array full_like(const Operand &x, const Operand &value, std::optional<DType> dtype = {});
Array zeros_like(const Operand &x, std::optional<DType> dtype = {});
Array ones_like(const Operand &x, std::optional<DType> dtype = {});
Array empty_like(const Operand &x, std::optional<DType> dtype = {});

/// `start`, `start + step` and so on, short of `stop`. The default is int64 if all three are
/// integers, and otherwise float64.
Array arange(Scalar start, Scalar stop, Scalar step = 1, std::optional<DType> dtype = {},
             std::optional<Device> device = {}, Location here = Location::current());
Array arange(Scalar stop, std::optional<DType> dtype = {}, std::optional<Device> device = {},
             Location here = Location::current());

/// `count` evenly spaced values from `start`; with `endpoint`, the last is exactly `stop`. Complex
/// bounds need a complex dtype.
Array linspace(const Operand &start, const Operand &stop, int64_t count, bool endpoint = true,
               DType dtype = DType::Float64, std::optional<Device> device = {});

/// A row-major array with the same elements, which it shares with no other.
Array copy(const Operand &x);
/// `x` itself if it is on `device`; otherwise a copy there.
Array to_device(const Operand &x, Device device);

} // namespace fusec
