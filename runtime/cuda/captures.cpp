// A captured graph is given a user object, which the driver destroys after the graph's last launch.
#include "runtime/cuda/captures.h"

#include "runtime/core/errors.h"

namespace fusec::rt {

bool Captures::isActive(void *stream) const noexcept {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return stream && !isForkedChild() && !context_.isLost() &&
         context_.driver.streamIsCapturing(static_cast<CUstream>(stream), &status) ==
             CUDA_SUCCESS &&
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void Captures::refuse(void *stream, std::string_view what) const {
  if (isActive(stream))
    usageError("{} is not possible while the stream is being captured into a CUDA graph. Do it "
               "before the capture begins, or after it ends. Calling a jit function once before "
               "does all its set-up.",
               what);
}

Capture Captures::of(void *stream) {
  const Driver &driver = context_.driver;
  if (!driver.hasGraphs())
    return lasting_;
  const Context::SetUpScope scope(context_);
  CUstreamCaptureStatus status{};
  cuuint64_t id = 0;
  CUgraph graph = nullptr;
  context_.check(driver.streamGetCaptureInfo(static_cast<CUstream>(stream), &status, &id, &graph,
                                             nullptr, nullptr, nullptr),
                 "cuStreamGetCaptureInfo");
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
    usageError("an earlier call has broken the capture of this stream. End the capture.");

  const std::scoped_lock lock(mutex_);
  if (const auto found = byId_.find(id); found != byId_.end())
    return found->second;
  std::erase_if(byId_, [](const auto &entry) { return entry.second.expired(); });
  using Life = std::shared_ptr<const void>;
  auto life = std::make_unique<Life>(std::make_shared<char>());
  const Capture capture = *life;
  CUuserObject object = nullptr;
  context_.check(driver.userObjectCreate(
                     &object, life.get(), [](void *owned) { delete static_cast<Life *>(owned); }, 1,
                     CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
                 "cuUserObjectCreate");
  std::ignore = life.release();
  context_.check(driver.graphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE),
                 "cuGraphRetainUserObject");
  return byId_[id] = capture;
}

} // namespace fusec::rt
