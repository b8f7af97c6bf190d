// Every wait polls, so that a rank which never comes ends the job and does not hang it.
#include "runtime/mpi/job.h"

#include "fusec/settings.h"
#include "runtime/core/errors.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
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

/// Whether a switch of MPI's own is on, by way of its interface for tools.
bool isSwitchedOn(const char *name) {
  int level = 0, index = 0, count = 0;
  // Open MPI takes the level that is asked for here to be the whole process's.
  MPI_Query_thread(&level);
  if (MPI_T_init_thread(level, &level) != MPI_SUCCESS)
    return false;
  // It is a bool or an int.
  int64_t value = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  if (MPI_T_cvar_get_index(name, &index) == MPI_SUCCESS &&
      MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) == MPI_SUCCESS) {
    if (count == 1)
      MPI_T_cvar_read(handle, &value);
    MPI_T_cvar_handle_free(&handle);
  }
  MPI_T_finalize();
  return value != 0;
}

/// The process that started MPI. If the application did, we know only who loaded this library.
std::atomic<pid_t> rankProcess = getpid();

/// A forked child inherits our handlers and MPI's state, but is no rank.
bool isRank() { return getpid() == rankProcess; }

/// MPI_Finalize waits for the other ranks, which may be waiting for one that has failed.
void finalize(int status, void * /*nothing*/) {
  if (status != 0)
    abandonJob(fmt::format("it is exiting with status {}.", status));
  if (isRank() && !isTrue(MPI_Finalized))
    MPI_Finalize();
}

} // namespace

void requireMpi() {
  if (isTrue(MPI_Finalized))
    usageError("MPI has been finalized. Gather what you need of sharded arrays before that.");
  int level = 0;
  if (!isTrue(MPI_Initialized)) {
    rankProcess = getpid();
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
    if (on_exit(finalize, nullptr) != 0)
      internalError("cannot arrange to finalize MPI at exit.");
  }
  if (!isRank())
    usageError("this process was forked from a rank, and cannot use its MPI or sharded arrays.");
  MPI_Query_thread(&level);
  if (level < MPI_THREAD_SERIALIZED && !isTrue(MPI_Is_thread_main))
    usageError("MPI was started for one thread, and this is another. Start it with "
               "MPI_THREAD_SERIALIZED or MPI_THREAD_MULTIPLE.");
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
  if (isRank() && isTrue(MPI_Initialized) && !isTrue(MPI_Finalized))
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > 1)
    endJob(reason);
}

void check(int result, std::string_view what) {
  if (result == MPI_SUCCESS)
    return;
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(result, text, &length);
  endJob(fmt::format("MPI failed while it waited for {}: {}", what, text));
}

void await(std::span<MPI_Request> requests, std::string_view awaited) {
  using Clock = std::chrono::steady_clock;
  const std::chrono::seconds limit(settings().mpi_timeout);
  for (const Clock::time_point start = Clock::now();; std::this_thread::yield()) {
    int done = 0;
    check(
        MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE),
        awaited);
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
  char text[MPI_MAX_LIBRARY_VERSION_STRING] = "";
  int length = 0;
  MPI_Get_library_version(text, &length);
  const auto isFrom = [&](const char *maker) { return std::strstr(text, maker) != nullptr; };
  if (isFrom("MVAPICH"))
    return isSet("MV2_USE_CUDA") || isSet("MVP_USE_CUDA");
  if (isFrom("CRAY"))
    return isSet("MPICH_GPU_SUPPORT_ENABLED");
  // Open MPI, and MPICH from 4.0. Before version 5, the former tells only how it was built.
  void *query = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
  if (!query || reinterpret_cast<int (*)()>(query)() != 1)
    return false;
  return !(isFrom("Open MPI v3") || isFrom("Open MPI v4")) || isSwitchedOn("opal_cuda_support");
}

} // namespace fusec::rt
