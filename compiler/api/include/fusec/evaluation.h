// Choosing when deferred work runs, and seeing what it will be.
#pragma once

#include "fusec/array.h"

#include <concepts>
#include <string>
#include <vector>

namespace fusec {

/// Enqueues the work for all these arrays as one program, and does not wait for it. In a function
/// that jit is tracing, it does nothing.
void eval(const std::vector<Array> &arrays, Location here = Location::current());
template <std::same_as<Array>... Rest>
void eval(const Operand &first, const Rest &...rest) {
  if (first.array())
    eval({*first.array(), rest...}, first.location());
  else
    eval({rest...}, first.location());
}

/// The kernels that `eval` would launch, the bytes that they move, and the reason for each cut.
std::string explain(const std::vector<Array> &arrays, Location here = Location::current());
template <std::same_as<Array>... Rest>
std::string explain(const Array &first, const Rest &...rest) {
  return explain(std::vector<Array>{first, rest...}, Location());
}

/// Whether this thread is in a function that jit is tracing.
bool is_tracing();

} // namespace fusec
