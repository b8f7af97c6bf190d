// Tracing the blocks of a loop or a branch, and making it one node of the graph around it.
#pragma once

#include "compiler/api/call.h"
#include "compiler/api/tracer.h"
#include "fusec/device.h"

namespace fusec::api {

/// The thread traces into it from its construction until `close`.
class Region {
public:
  explicit Region(Device device) : device_(device), tracer_(Tracer::BlockOn{device}) {}

  /// The number of the turn: a weak int64. Random numbers in the region depend on it.
  [[nodiscard]] const Tracer::Input &turn() const { return tracer_->turn(); }
  [[nodiscard]] bool draws() const { return !tracer_->drawn().empty(); }

  /// Adds a parameter, which starts as `first`: a value from outside.
  Tracer::Input carry(ValuePtr first);
  /// Adds a parameter that the region has already. Without `first`, the op itself supplies it.
  void carry(const Tracer::Input &input, ValuePtr first);

  /// Calls the user's code.
  template <class Function>
  auto run(Function function) const {
    const DeviceScope scope(device_);
    const Call::Suspension suspension;
    return function();
  }

  /// Makes `op`, whose blocks yield these values, and gives an array for each of its results. It
  /// takes the draws of so many turns. Its last operand is `predicate`, if there is one.
  std::vector<Array> close(compiler::Node op, std::span<const std::vector<ValuePtr>> blocks,
                           uint64_t turns, ValuePtr predicate = nullptr);

private:
  /// Fills in the graphs of `op`, and gives what they capture.
  std::vector<ValuePtr> lower(compiler::Node &op, std::span<const std::vector<ValuePtr>> blocks);

  Device device_;
  std::optional<Tracer> tracer_;
  std::vector<ValuePtr> parameters_, operands_;
};

} // namespace fusec::api
