// Looking through the pending collective values. Each function needs graphMutex().
#pragma once

#include "compiler/api/fates.h"
#include "runtime/mpi/communicator.h"

namespace fusec::api {

/// Null unless the walk of these roots has a sharded value.
const rt::Communicator *ranksBehind(const Roots &roots, const Walk &walk);

/// This thread's pending results that are much smaller than the sharded arrays that they keep
/// alive, such as a mean at each step. Evaluating them with other work costs little, and frees
/// those.
Roots pendingRecords(const rt::Communicator &ranks, Device device);

/// This thread's collective values from before a serial number that have a storage, or that later
/// ones read, oldest first.
std::vector<ValuePtr> outlivingCut(uint64_t serial, const rt::Communicator &ranks, Device device);

} // namespace fusec::api
