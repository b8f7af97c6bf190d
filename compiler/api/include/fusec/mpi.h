// Arrays that are shared out among the ranks of an MPI job. Link with fusec::mpi too.
//
// Every rank of the communicator must make the same calls on them. If the application has not
// started MPI, the first of these functions does.
#pragma once

#include "fusec/mpi_ranks.h"
#include "fusec/sharding.h"

namespace fusec::mpi {

/// `x`, which is the same on every rank, split along its first axis. Like any op it is lazy, so a
/// rank computes only its own rows of what zeros, arange or a random draw gives.
inline Array shard(const Array &x, MPI_Comm comm = MPI_COMM_WORLD,
                   Location here = Location::current()) {
  return detail::shard(x, rt::communicatorOf(comm), here);
}

/// The ranks' parts, joined in order along the first axis. They may have any number of rows.
inline Array from_local(const Array &part, MPI_Comm comm = MPI_COMM_WORLD,
                        Location here = Location::current()) {
  return detail::fromLocal(part, rt::communicatorOf(comm), here);
}

/// Whether MPI can send from a GPU's memory, on every rank.
inline bool takes_device_pointers(MPI_Comm comm = MPI_COMM_WORLD) {
  return detail::takesDevicePointers(rt::communicatorOf(comm));
}

/// Throws on every rank if it cannot.
inline void require_device_pointers(MPI_Comm comm = MPI_COMM_WORLD,
                                    Location here = Location::current()) {
  detail::requireDevicePointers(rt::communicatorOf(comm), here);
}

} // namespace fusec::mpi
