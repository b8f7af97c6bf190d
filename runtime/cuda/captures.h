// The graphs that the application captures from streams on which we work.
#pragma once

#include "runtime/cuda/context.h"

#include <map>
#include <mutex>

namespace fusec::rt {

class Captures {
public:
  explicit Captures(Context &context) : context_(context) {}

  /// The default stream is never captured. Neither is one that the driver does not know.
  [[nodiscard]] bool isActive(void *stream) const noexcept;
  /// Throws a usage error if it is, which leaves the capture whole. `what` would have broken it.
  void refuse(void *stream, std::string_view what) const;
  /// For a stream on which one is active.
  Capture of(void *stream);

private:
  Context &context_;
  std::mutex mutex_;
  std::map<cuuint64_t, Capture> byId_;
  /// Stands for every graph, if the driver is too old to tell when one is gone.
  std::shared_ptr<const void> lasting_ = std::make_shared<char>();
};

} // namespace fusec::rt
