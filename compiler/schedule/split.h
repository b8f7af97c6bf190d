// Cuts a nest in two, so that many blocks can work on one result: the first kernel reduces shares
// of it into scratch, and the second reduces those. Unlike atomics, that gives the same bits each
// time.
#pragma once

#include "compiler/analysis/nest.h"

namespace fusec::compiler {

struct SplitNest {
  Nest partial, total;
};

/// Splits the reductions across the rows if there are any, and otherwise all, which must then not
/// depend on each other. `resultsAdjacent` lays the scratch out share by share, rather than result
/// by result. `arenaBytes` grows by the scratch.
SplitNest split(const Nest &nest, int64_t ways, bool resultsAdjacent, int64_t &arenaBytes);

} // namespace fusec::compiler
