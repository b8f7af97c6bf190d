// What looks at the launches of a run, one by one.
#pragma once

#include "runtime/device/frame.h"

#include <functional>

namespace fusec::rt {

class Watcher {
public:
  virtual ~Watcher() = default;
  /// Calls `enqueue` once. The step is a Launch or a MatrixProduct.
  virtual void watch(const Step &step, const Frame &frame, const Stream &stream,
                     const std::function<void()> &enqueue) = 0;
};

/// Waits after each step, and blames it for what has gone wrong.
class Debugger final : public Watcher {
public:
  explicit Debugger(bool stopsAtNan) : stopsAtNan_(stopsAtNan) {}

  /// Comes before the first step.
  void start(const Frame &frame, const Stream &stream) const;
  void watch(const Step &step, const Frame &frame, const Stream &stream,
             const std::function<void()> &enqueue) override;

private:
  bool stopsAtNan_;
};

/// Throws if the step, which has ended, raised the device's Fault.
void blameForFault(const Step &step, const Frame &frame);

} // namespace fusec::rt
