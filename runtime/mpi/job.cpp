// Every wait polls, so that a rank which never comes ends the job and does not hang it.
#include "runtime/mpi/job.h"

#include "fusec/settings.h"
#include "runtime/core/errors.h"

#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace fusec::rt {
namespace {

bool isTrue(int (*question)(int *)) {
  int answer = 0;
  question(&answer);
  return answer != 0;
}

bool isSet(const char *variable) {
  const char *text = std::getenv(variable);
  return text && std::string_view(text) == "1";
}

/// MPI_Finalize waits for the other ranks, which may be waiting for one that has failed.
void finalize(int status, void * /*nothing*/) {
  if (status != 0)
    abandonJob(fmt::format("it is exiting with status {}.", status));
  if (!isTrue(MPI_Finalized))
    MPI_Finalize();
}

} // namespace

void requireMpi() {
  if (isTrue(MPI_Finalized))
    usageError("MPI has been finalized. Gather what you need of sharded arrays before that.");
  if (isTrue(MPI_Initialized))
    return;
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  if (on_exit(finalize, nullptr) != 0)
    internalError("cannot arrange to finalize MPI at exit.");
}

void endJob(std::string_view reason) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  fmt::print(stderr, "fusec: rank {} ends the job: {}\n", rank, reason);
  static_cast<void>(std::fflush(nullptr));
  MPI_Abort(MPI_COMM_WORLD, 1);
  std::abort();
}

void abandonJob(std::string_view reason) {
  int ranks = 1;
  if (isTrue(MPI_Initialized) && !isTrue(MPI_Finalized))
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > 1)
    endJob(reason);
}

void await(std::span<MPI_Request> requests, std::string_view awaited) {
  using Clock = std::chrono::steady_clock;
  const std::chrono::seconds limit(settings().mpi_timeout);
  for (const Clock::time_point start = Clock::now();; std::this_thread::yield()) {
    int done = 0;
    MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
    if (done != 0)
      return;
    if (limit.count() != 0 && Clock::now() - start > limit)
      endJob(fmt::format("it has waited {} s for {}. If a rank can be busy for that long, raise "
                         "FUSEC_MPI_TIMEOUT.",
                         limit.count(), awaited));
  }
}

bool mpiTakesDevicePointers() {
  if (const std::string &setting = settings().mpi_direct; setting != "auto")
    return setting == "on";
  // Open MPI, and MPICH from 4.0. MVAPICH and Cray's MPICH are switched on by a variable.
  if (void *query = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"))
    if (reinterpret_cast<int (*)()>(query)() == 1)
      return true;
  return isSet("MV2_USE_CUDA") || isSet("MVP_USE_CUDA") || isSet("MPICH_GPU_SUPPORT_ENABLED");
}

} // namespace fusec::rt
