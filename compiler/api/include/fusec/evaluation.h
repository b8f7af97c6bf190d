// Choosing when deferred work runs, and seeing what it will be.
#pragma once

#include "fusec/array.h"
#include "fusec/program.h"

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

/// The kernels that `eval` would launch. It changes nothing.
Explanation explain(const std::vector<Array> &arrays, Location here = Location::current());
Explanation explain(Measured tag, const std::vector<Array> &arrays,
                    Location here = Location::current());
template <std::same_as<Array>... Rest>
Explanation explain(const Array &first, const Rest &...rest) {
  return explain(std::vector<Array>{first, rest...}, Location());
}
template <std::same_as<Array>... Rest>
Explanation explain(Measured tag, const Array &first, const Rest &...rest) {
  return explain(tag, std::vector<Array>{first, rest...}, Location());
}

/// Whether this thread is in a function that jit is tracing.
bool is_tracing();

} // namespace fusec
