// From the application's communicators to fusec's. Include <fusec/mpi.h>, which uses this.
#pragma once

#include <mpi.h>

namespace fusec::rt {

class Communicator;

/// Its first call for each communicator is collective. It starts MPI if nothing has.
Communicator &communicatorOf(MPI_Comm comm);

} // namespace fusec::rt
