// What the launcher of a job tells each process through its environment.
#include "fusec/launcher.h"

#include "runtime/core/errors.h"

#include <charconv>
#include <cstdlib>

namespace fusec::mpi {

std::optional<int> local_rank() {
  // One launcher may start another, which passes on its variables. The likely inner ones come
  // first: torchrun, Open MPI, MVAPICH, MPICH and Slurm.
  for (const char *variable : {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
                               "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}) {
    const char *given = std::getenv(variable);
    const std::string_view text = given ? given : "";
    if (text.empty())
      continue;
    int rank = -1;
    if (std::from_chars(given, given + text.size(), rank).ptr != given + text.size() || rank < 0)
      rt::usageError("{} is '{}', which is not a rank.", variable, text);
    return rank;
  }
  return std::nullopt;
}

Device bind_device() {
  const Device current = default_device();
  if (!current.name().starts_with("cuda"))
    return current;
  const Device own(fmt::format("cuda:{}", local_rank().value_or(0) % gpu_count()));
  set_default_device(own);
  return own;
}

} // namespace fusec::mpi
