// A process's place in a job that mpirun, srun or torchrun started. This needs no MPI.
#pragma once

#include "fusec/device.h"

#include <optional>

namespace fusec::mpi {

/// Its number among the job's processes on this machine; nothing if no launcher started it.
std::optional<int> local_rank();

/// If the default device is a GPU, makes it this rank's: the ranks of a machine take its GPUs in
/// turn. Returns the default device.
Device bind_device();

} // namespace fusec::mpi
