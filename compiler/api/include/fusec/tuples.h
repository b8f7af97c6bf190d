// For the templates that let a user's function take and return arrays in the form that suits it.
#pragma once

#include "fusec/array.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

namespace fusec::detail {

template <size_t N>
std::array<Array, N> toTuple(std::vector<Array> members) {
  std::array<Array, N> tuple;
  std::ranges::move(members, tuple.begin());
  return tuple;
}

/// Carries some arrays as a list. The primary template is for tuples, pairs and std::arrays.
template <class Arrays>
struct Flat {
  static std::vector<Array> flatten(const Arrays &all) {
    return std::apply([](const auto &...arrays) { return std::vector<Array>{arrays...}; }, all);
  }
  static Arrays rebuild(std::vector<Array> arrays) {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return Arrays{std::move(arrays[I])...};
    }(std::make_index_sequence<std::tuple_size_v<Arrays>>());
  }
};
template <>
struct Flat<void> {
  static void rebuild(const std::vector<Array> & /*arrays*/) {}
};
template <>
struct Flat<Array> {
  static std::vector<Array> flatten(const Array &one) { return {one}; }
  static Array rebuild(std::vector<Array> arrays) { return std::move(arrays.front()); }
};
template <>
struct Flat<std::vector<Array>> {
  static std::vector<Array> flatten(std::vector<Array> arrays) { return arrays; }
  static std::vector<Array> rebuild(std::vector<Array> arrays) { return arrays; }
};

} // namespace fusec::detail
