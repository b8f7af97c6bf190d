// Where everything is, in one run of a plan.
#pragma once

#include "runtime/device/backend.h"

#include <boost/container/small_vector.hpp>

namespace fusec::rt {

using Slots = boost::container::small_vector<uint64_t, kInlineSlots>;
using Turns = boost::container::small_vector<uint64_t, 4>;

struct Frame {
  const Plan &plan;
  std::span<const uint64_t> arguments;
  std::span<void *const> results;
  void *arena;
  Backend &backend;
  /// Whether the application is capturing the stream.
  bool captured = false;
  /// Of the loops that are running, outermost first.
  Turns turns;

  uint64_t operator()(const Pointer &pointer) const {
    return origin(pointer.buffer) + pointer.offset;
  }
  uint64_t operator()(Immediate immediate) const { return immediate.bits; }
  uint64_t operator()(ScalarArgument scalar) const { return arguments[scalar.index]; }
  uint64_t operator()(FaultRecord /*record*/) const { return backend.fault().onDevice; }
  uint64_t operator()(const TensorMap &map) const { return (*this)(map.first); }
  uint64_t operator()(Turn turn) const { return turns[turn.depth]; }

  [[nodiscard]] uint64_t origin(const Buffer &buffer) const {
    if (buffer.space == Space::Arena)
      return reinterpret_cast<uint64_t>(arena);
    if (buffer.space == Space::Argument)
      return arguments[buffer.index];
    const std::optional<int> &into = plan.results[buffer.index].into;
    return into ? arguments[*into] : reinterpret_cast<uint64_t>(results[buffer.index]);
  }

  std::span<uint64_t> fill(Slots &slots, std::span<const KernelArgument> wanted) const {
    slots.clear();
    for (const KernelArgument &argument : wanted)
      slots.push_back(std::visit(*this, argument));
    return {slots.data(), slots.size()};
  }

  [[nodiscard]] ProductAddresses locate(const MatrixProduct &product) const {
    const auto at = [&](const Pointer &where) { return reinterpret_cast<void *>((*this)(where)); };
    return {.left = at(product.left.first),
            .right = at(product.right.first),
            .bias = product.bias ? at(*product.bias) : nullptr,
            .result = at(product.result.first),
            .workspace = at(product.workspace)};
  }
};

} // namespace fusec::rt
