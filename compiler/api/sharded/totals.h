// The all-reduce that ends a phase.
#pragma once

#include "compiler/partition/partition.h"
#include "runtime/mpi/communicator.h"

namespace fusec::api {

/// Combines every rank's `terms` into its `totals`. Both are device memory, laid out as the phase
/// says.
void allReduce(const compiler::Phase &phase, const std::byte *terms, std::byte *totals,
               rt::Communicator &ranks, const Stream &stream);

} // namespace fusec::api
