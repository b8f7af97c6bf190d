// What the functions of linear.h share.
#pragma once

#include "compiler/api/call.h"
#include "fusec/interop.h"
#include "fusec/linear.h"

namespace fusec::api {

/// Ends the errors of all that needs a dense solver.
inline constexpr std::string_view kSolverRoute =
    "fusec has no dense solvers. Share the array with a library that has, through DLPack.";

/// The Call of a function that is made of several others. On shared memory, its parts then fuse as
/// they do elsewhere, and only its result is stored.
struct CompositeCall {
  CompositeCall(std::string_view name, Location here) : call(name, here), scope(here) {}
  CompositeCall(std::string_view name, const Operand &x) : CompositeCall(name, x.location()) {}

  Call call;
  ExclusiveScope scope;
};

/// A view in which `axes` come last, in this order.
Array withAxesLast(const Array &x, const std::vector<int> &axes);

} // namespace fusec::api
