// Dividing the tasks into phases, between which the ranks talk.
#pragma once

#include "compiler/partition/tasks.h"

namespace fusec::compiler {

/// Sets each task's `phase` and `kept`, and returns the number of phases. A halo gets no deeper
/// than `haloRows`, unless one step reads further.
int assignPhases(Tasks &tasks, int haloRows);

} // namespace fusec::compiler
