// For the templates that give a user's function its arrays as a std::array.
#pragma once

#include "fusec/array.h"

#include <algorithm>
#include <array>
#include <vector>

namespace fusec::detail {

template <size_t N>
std::array<Array, N> toTuple(std::vector<Array> members) {
  std::array<Array, N> tuple;
  std::ranges::move(members, tuple.begin());
  return tuple;
}

} // namespace fusec::detail
