// A plan made ready for one device.
#pragma once

#include "fusec/device.h"
#include "fusec/scalar.h"
#include "runtime/device/backend.h"

#include <memory>
#include <span>
#include <vector>

namespace fusec::rt {

class Watcher;

/// A slot holds 8 bytes, so the imaginary part of a scalar follows those of the parameters.
void appendImaginaryPart(auto &slots, Scalar scalar) {
  if (is_complex(scalar.dtype()))
    slots.push_back(scalar.imag().bits());
}

/// Loads the plan's kernels once, so that a run only takes an arena, fills slots and launches.
/// Several threads may run it at once.
class Executable {
public:
  /// Throws a usage error if the plan was compiled for another kind of device, or a newer GPU.
  Executable(std::shared_ptr<const Plan> plan, Device device);
  Executable(const Executable &) = delete;
  Executable &operator=(const Executable &) = delete;

  [[nodiscard]] const Plan &plan() const { return *plan_; }
  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] const LoadedKernel &kernel(int position) const {
    return *loaded_.kernels[position];
  }

  /// Enqueues the steps on `stream`, which is of this device. The layouts are taken on trust.
  ///
  /// `arguments` has, for each parameter, the address of its first element or a scalar's bits,
  /// and then what appendImaginaryPart adds for each scalar.
  /// `results` has an address for each result, which is ignored if it overwrites an argument.
  /// The caller tells each Allocation behind them that it is `used_on` the stream.
  /// With a `watcher`, the steps are taken one by one. Without an `arena`, the pool gives one.
  void run(std::span<const uint64_t> arguments, std::span<void *const> results,
           const Stream &stream, Watcher *watcher = nullptr, void *arena = nullptr) const;

private:
  std::shared_ptr<const Plan> plan_;
  Device device_;
  size_t slotCount_;
  LoadedSteps loaded_;
  Replays replays_;
  /// What a profiler calls the program, and each of its kernels.
  std::string label_;
  std::vector<std::string> kernelLabels_;
};

} // namespace fusec::rt
