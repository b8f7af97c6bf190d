// Cuts a nest that sorts in three, so that the sort itself reads and writes rows that run along
// memory. The producer and the consumer become loops, which can transpose.
#pragma once

#include "compiler/analysis/nest.h"

namespace fusec::compiler {

struct StagedSort {
  Nest producer, sort, consumer;
};

/// `arenaBytes` grows by the scratch that lies between the three.
StagedSort stage(const Nest &nest, int64_t &arenaBytes);

} // namespace fusec::compiler
