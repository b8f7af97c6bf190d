// The lists that one call works with.
#pragma once

#include <boost/container/small_vector.hpp>

#include <span>

namespace fusec::api {

/// A vector that takes nothing from the heap until it has more than `N` elements.
template <class T, size_t N = 16>
class Few : public boost::container::small_vector<T, N> {
public:
  using boost::container::small_vector<T, N>::small_vector;

  operator std::span<const T>() const { return {this->data(), this->size()}; }
};

} // namespace fusec::api
