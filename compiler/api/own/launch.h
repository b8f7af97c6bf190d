// Launching a user's kernel: at once, or as a node of the current trace.
#pragma once

#include "compiler/api/own/grid.h"
#include "compiler/api/own/operands.h"
#include "compiler/api/plans.h"
#include "compiler/pipeline/own_call.h"

namespace fusec::api {

/// A call of a kernel on a grid, at the line of the current Call.
class GridCall : public compiler::OwnCall {
public:
  /// `kernel` is a number that no other kernel has.
  GridCall(std::string kernelName, uint64_t kernel, Grid grid, int64_t sharedBytes);

  static uint64_t newKernelNumber();

protected:
  /// Gives the launch its geometry.
  void place(rt::Launch &launch) const;

  Grid grid_;
  int64_t sharedBytes_;
};

void launchOwn(const std::shared_ptr<GridCall> &call, std::span<const OwnOperand> operands,
               Device device);
/// What a launch outside a trace would run: one step, of one kernel. It evaluates the arrays.
ExecutablePtr executableOf(const std::shared_ptr<GridCall> &call,
                           std::span<const OwnOperand> operands, Device device);

} // namespace fusec::api
