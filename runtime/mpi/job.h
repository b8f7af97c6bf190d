// MPI as a whole: starting it, waiting for it, and ending the job.
#pragma once

#include <mpi.h>

#include <span>
#include <string_view>

namespace fusec::rt {

/// Unless the application has started MPI, does that, and finalizes it at exit. Throws a usage
/// error if it has been finalized, or if this thread or process may not call it.
void requireMpi();

/// Prints the reason, and ends every process of the job.
[[noreturn]] void endJob(std::string_view reason);
/// The same, if MPI is running and has other ranks.
void abandonJob(std::string_view reason);

/// For calls under the application's error handler, which may return. Ours ends the job itself.
void check(int result, std::string_view what);
/// Ends the job if it takes longer than the settings allow. `awaited` is for that message.
void await(std::span<MPI_Request> requests, std::string_view awaited);

/// Whether this process's MPI takes pointers to a GPU's memory, or the settings say that it does.
bool mpiTakesDevicePointers();

} // namespace fusec::rt
