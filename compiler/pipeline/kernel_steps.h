// From a program's fusions to the steps of its plan.
#pragma once

#include "compiler/pipeline/kernels.h"
#include "compiler/pipeline/pipeline.h"
#include "compiler/pipeline/stages.h"

namespace fusec::compiler {

/// The steps of one fusion, or of several that share a launch.
struct Scheduled {
  llvm::SmallVector<fuse::FusionOp, 1> fusions;
  /// The `kernel` of a launch is a position in a KernelSet.
  std::vector<rt::Step> steps;
  int64_t arenaBytes = 0;
};

std::vector<Scheduled> scheduleAll(Unit &unit, const rt::Target &target, KernelSet &kernels);

/// Schedules the unit, compiles its kernels, and gives the plan its steps and its arena.
void addKernelSteps(rt::Plan &plan, Unit &unit, const Options &options);
/// The same for `reference`, which interprets the code between the user's kernels.
void addInterpretedSteps(rt::Plan &plan, Unit &unit, const Options &options);

} // namespace fusec::compiler
