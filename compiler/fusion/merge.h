// When groups that ask for the same value can become one, and so read it once.
#pragma once

#include "compiler/fusion/groups.h"

namespace fusec::compiler {

/// Bounds on one kernel. Accesses stand for registers: all that a point asks for is live at once.
inline constexpr int kMaxAccesses = 64;
inline constexpr int kMaxOperations = 1024;
/// How many of a value's demands are tried as partners for one of them.
inline constexpr size_t kMaxTries = 8;

/// If a demand asks for every element of `value` and for nothing outside it, the digits of its
/// group's variables that tell the elements apart.
std::optional<llvm::SmallVector<Term>> coveringDigits(mlir::Value value, const Demand &demand);
/// Whether it also asks for each at just one point, or in just one row.
bool visitsOnce(mlir::Value value, const Demand &demand);

/// The row of a group without reductions, given which `element` its digits `used` spell, and with
/// `rest` spelled by its other digits.
Index rowFrom(llvm::SmallVector<Term> used, int64_t rows, const Index &element, const Index &rest);

/// Merges what it can among the groups whose demands on `value` are `eligible`.
void mergeReaders(Groups &groups, mlir::Value value, const CostModel &cost,
                  llvm::function_ref<bool(const Demand &)> eligible = {});

} // namespace fusec::compiler
