// The values of a program's arguments: read from files, generated, or given by --scalar.
#pragma once

#include "fusec/scalar.h"
#include "runtime/core/plan.h"
#include "runtime/io/npy.h"
#include "tools/fusec/request.h"

namespace fusec::cli {

/// The data of an array may be shorter than its shape says, and then repeats.
using Input = std::variant<rt::HostArray, Scalar>;

std::vector<rt::HostArray> readInputFiles(const Request &request);

/// One for each parameter. `files` has the shapes of the arrays among them, or is empty, in which
/// case they are generated.
std::vector<Input> makeInputs(const Request &request, const std::vector<rt::Parameter> &parameters,
                              std::vector<rt::HostArray> files);

} // namespace fusec::cli
