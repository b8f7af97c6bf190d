// Sharded arrays. libfusec_mpi is opened at first need, so that the module loads without MPI.
#include "fusec/sharding.h"

#include "compiler/python/objects.h"
#include "runtime/mpi/communicator.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include <dlfcn.h>

namespace fusec::python {
namespace {

/// Null if it cannot be opened.
const rt::MpiLibrary *findLibrary() {
  void *library = dlopen("libfusec_mpi.so." FUSEC_ABI, RTLD_NOW | RTLD_GLOBAL);
  return library ? static_cast<const rt::MpiLibrary *>(dlsym(library, rt::MpiLibrary::kSymbol))
                 : nullptr;
}

/// From the Fortran handle of a communicator, or None for that of all ranks.
rt::Communicator &toRanks(std::optional<int> handle) {
  const rt::MpiLibrary *library = findLibrary();
  if (!library)
    refuse(Misuse::Cause::Value,
           std::string("sharded arrays need MPI, and fusec's library for it does not load: ") +
               dlerror() + ". Install MPI with its headers, and then build fusec again.");
  return *compute([&] { return &library->communicator(handle); });
}

} // namespace

void bindSharding(nb::module_ &module) {
  using Handle = std::optional<int>;
  const auto comm = nb::arg("comm").none();
  for (const auto &[name, make] :
       {std::pair("mpi_shard", &detail::shard), {"mpi_from_local", &detail::fromLocal}})
    module.def(
        name,
        [make](const PyArray &x, Handle handle) {
          rt::Communicator &ranks = toRanks(handle);
          return wrap(compute([&] { return make(x.array, ranks, Location::current()); }));
        },
        nb::arg("x"), comm);
  module.def(
      "mpi_ranks",
      [](Handle handle) {
        const rt::Communicator &ranks = toRanks(handle);
        return std::tuple(ranks.rank(), ranks.size(), ranks.takesDevicePointers());
      },
      comm);
  module.def(
      "mpi_require_device_pointers",
      [](Handle handle) {
        const rt::Communicator &ranks = toRanks(handle);
        compute([&] { detail::requireDevicePointers(ranks, Location::current()); });
      },
      comm);
  module.def("mpi_abandon", [](const std::string &reason) {
    if (const rt::MpiLibrary *library = findLibrary())
      library->abandon(reason);
  });

  module.def("mpi_gather",
             [](const PyArray &x) { return wrap(compute([&] { return mpi::gather(x.array); })); });
  module.def("mpi_local",
             [](const PyArray &x) { return wrap(compute([&] { return mpi::local(x.array); })); });
  module.def("mpi_shard_of", [](const PyArray &x) -> nb::object {
    const std::optional<mpi::Shard> own = compute([&] { return mpi::shard_of(x.array); });
    return own ? nb::object(nb::make_tuple(own->axis, own->begin, own->end)) : nb::none();
  });
  module.def("mpi_ready", [](const PyArray &x) { compute([&] { return mpi::ready(x.array); }); });
  module.def("shard_like", [](const PyArray &x, const PyArray &model) {
    return wrap(compute([&] { return detail::shardLike(x.array, model.array); }));
  });
  module.def("local_rank", mpi::local_rank);
  module.def("bind_device", [] { return compute(mpi::bind_device); });
  module.def("mpi_traffic", [] {
    const mpi::Traffic now = mpi::traffic();
    return std::tuple(now.exchanges, now.messages, now.bytes, now.staged_bytes, now.all_reduces,
                      now.checks);
  });
}

} // namespace fusec::python
