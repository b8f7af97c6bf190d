// The steps of a plan that launch the user's kernels.
#pragma once

#include "compiler/analysis/nest.h"
#include "compiler/pipeline/own_call.h"

namespace fusec::compiler {

/// Where an array lies, or what fills the slot of a scalar.
using Whereabouts = std::variant<ArrayLayout, rt::KernelArgument>;

/// `operands` has an entry for each of the op's.
std::vector<Located> locate(const OwnCall &call, fuse::LaunchOp op,
                            llvm::ArrayRef<Whereabouts> operands);

} // namespace fusec::compiler
