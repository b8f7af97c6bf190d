// Running and timing a Program on a device.
#pragma once

#include "fusec/memory.h"
#include "fusec/program.h"
#include "tools/fusec/inputs.h"

namespace fusec::cli {

/// A Program with its arguments on a device and room for its results.
class Call {
public:
  Call(Program program, const std::vector<Input> &inputs, Device device);

  void enqueue() const;
  /// Waits for the calls that have been enqueued.
  [[nodiscard]] std::vector<rt::HostArray> results() const;
  /// Of the arrays among the arguments and the results: the least that a call can move.
  [[nodiscard]] int64_t bytes() const;
  /// Of one call: the median over batches of calls that run back to back.
  [[nodiscard]] double measureSeconds() const;
  /// With the time of each step.
  [[nodiscard]] Explanation explain() const;

private:
  Program::View allocate(DType dtype, const Shape &shape);

  Program program_;
  Stream stream_;
  std::vector<Allocation> memory_;
  std::vector<Program::Argument> arguments_;
  std::vector<Program::View> outputs_;
  /// The outputs, and the arguments that results overwrite, in the order of the results.
  std::vector<Program::View> results_;
};

/// Bytes read plus bytes written, each second, by a copy that is too large for any cache.
double measureCopyBandwidth(Device device);

} // namespace fusec::cli
