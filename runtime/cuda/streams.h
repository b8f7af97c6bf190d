// Makes a stream's handle as good as its identity, which the pool and the arrays take it for.
#pragma once

#include "runtime/cuda/context.h"

#include <map>
#include <mutex>

namespace fusec::rt {

/// The driver destroys a stream at once, even with work pending, and may give its handle to the
/// next one. So ours are never destroyed but used again, and the application's are told apart by
/// their ids.
class Streams {
public:
  explicit Streams(Context &context) : context_(context) {}

  /// It becomes spare when the last copy of the result is gone.
  std::shared_ptr<void> take();

  /// Whether the handle stood for another stream when it was last seen. A driver before CUDA 12
  /// cannot tell. The stream must not be capturing.
  bool hasChanged(void *stream);

private:
  Context &context_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<CUstream_st>> all_;
  std::vector<void *> spare_;
  std::map<void *, unsigned long long> ids_;
};

} // namespace fusec::rt
