// Finds the group whose columns a reduction, a scan or a sort can run over.
#pragma once

#include "compiler/fusion/groups.h"

namespace fusec::compiler {

/// Whether the demand's group can be the one that computes a value for all of `demands`.
bool maySupply(const Demand &own, llvm::ArrayRef<Demand> demands);

/// What the op brings to a group. `perColumn` says that work on the columns needs its result.
Traits traitsOf(mlir::Operation *op, bool perColumn);
/// Whether the op has one result for each row, rather than one for each column.
bool endsRows(mlir::Operation *op);

/// One of the groups that ask for the op's result, laid out for it; or null. `refusal` is set if
/// there is more to say than that none fits.
Group *join(Groups &groups, mlir::Operation *op, const CostModel &cost, std::string &refusal);

} // namespace fusec::compiler
