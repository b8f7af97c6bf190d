// Which steps become a graph, when it is made, and how it is kept up to date.
#include "runtime/cuda/replay.h"

#include "fusec/error.h"
#include "runtime/core/counters.h"
#include "runtime/core/steps.h"
#include "runtime/cuda/graph_nodes.h"

#include <list>
#include <mutex>

namespace fusec::rt {
namespace {

/// Making a graph costs as much as a few runs without one.
constexpr int kPlainRuns = 2;
constexpr int64_t kMinNodes = 2;
/// A longer Loop replays the graph of its body.
constexpr int64_t kMaxNodes = 1024;
/// Under a condition, the only other way is for the host to wait.
constexpr int64_t kMaxConditionalNodes = 16384;
constexpr int64_t kTooMany = kMaxConditionalNodes + 1;
/// Launches of one instance never overlap, so each stream has its own, up to this many.
constexpr size_t kMaxInstances = 8;

struct Size {
  int64_t nodes = 0;
  bool conditional = false;
  /// Whether it calls a library other than under a condition.
  bool library = false;

  Size operator+(const Size &other) const {
    return {std::min(nodes + other.nodes, kTooMany), conditional || other.conditional,
            library || other.library};
  }
  [[nodiscard]] bool fits() const {
    return !library && nodes <= (conditional ? kMaxConditionalNodes : kMaxNodes);
  }
};

struct Measure {
  Size operator()(std::span<const Step> steps) const {
    Size size;
    for (const Step &step : steps)
      size = size + std::visit(*this, step.work);
    return size;
  }
  Size operator()(const Launch & /*launch*/) const { return {1}; }
  Size operator()(const HostCall & /*call*/) const { return {kTooMany}; }
  Size operator()(const MatrixProduct & /*product*/) const { return {.nodes = 1, .library = true}; }
  Size operator()(const Loop &loop) const {
    Size size = (*this)(loop.steps);
    size.nodes = std::min(cappedFma(size.nodes, loop.count, 0), kTooMany);
    return size;
  }
  Size operator()(const Branch &branch) const {
    return {((*this)(branch.steps) + (*this)(branch.otherwise)).nodes + 4, true};
  }
  Size operator()(const While &loop) const { return {(*this)(loop.steps).nodes + 3, true}; }
};

/// All of a frame that the arguments of a step can depend on.
class FrameState {
public:
  /// Returns whether it had to change.
  bool become(const Frame &frame) {
    const bool same = frame.arena == arena_ && frame.turns == turns_ &&
                      std::ranges::equal(frame.arguments, arguments_) &&
                      std::ranges::equal(frame.results, results_);
    if (!same) {
      arena_ = frame.arena;
      turns_ = frame.turns;
      arguments_.assign(frame.arguments.begin(), frame.arguments.end());
      results_.assign(frame.results.begin(), frame.results.end());
    }
    return !same;
  }

private:
  void *arena_ = nullptr;
  Turns turns_;
  std::vector<uint64_t> arguments_;
  std::vector<void *> results_;
};

class GraphReplay final : public Replay {
public:
  /// `setter` is null unless the steps have a condition.
  GraphReplay(Context &context, std::span<const Step> steps, const LoadedSteps &loaded,
              const LoadedKernel *setter)
      : context_(context), steps_(steps), loaded_(loaded), setter_(setter),
        plainRunsLeft_(setter ? 0 : kPlainRuns) {}

  size_t run(Frame &frame, void *handle) override {
    auto *stream = static_cast<CUstream>(handle);
    const Context::Scope scope(context_);
    if (frame.captured)
      return setter_ ? joinCapture(frame, stream) : 0;
    const std::scoped_lock lock(mutex_);
    if (plainRunsLeft_ > 0) {
      --plainRunsLeft_;
      return 0;
    }
    const Instance *instance = refused_ ? nullptr : instanceFor(frame, stream);
    if (!instance)
      return 0;
    context_.check(context_.driver.graphLaunch(instance->runnable.get(), stream), "cuGraphLaunch");
    instance->nodes.noteLaunches();
    counters().replays.fetch_add(1, std::memory_order_relaxed);
    return steps_.size();
  }

private:
  struct Instance {
    CUstream stream;
    GraphNodes nodes;
    /// An update names the nodes of this.
    std::shared_ptr<CUgraph_st> graph;
    std::shared_ptr<CUgraphExec_st> runnable;
    FrameState state;
  };

  const Instance *instanceFor(Frame &frame, CUstream stream) {
    if (const auto found = std::ranges::find(instances_, stream, &Instance::stream);
        found != instances_.end()) {
      // It leaves the list meanwhile, in case an error stops the update half way.
      std::list<Instance> taken;
      taken.splice(taken.end(), instances_, found);
      if (!found->state.become(frame) || found->nodes.update(found->runnable.get(), frame)) {
        instances_.splice(instances_.begin(), taken);
        return &*found;
      }
    }
    if (instances_.size() == kMaxInstances)
      instances_.pop_back();
    try {
      return &instances_.emplace_front(build(frame, stream));
    } catch (const Error &error) {
      logInfo("{} runs without a CUDA graph: {}", frame.plan.name, error.what());
      refused_ = true;
      return nullptr;
    }
  }

  [[nodiscard]] Instance build(Frame frame, CUstream stream) const {
    const Context::SetUpScope scope(context_);
    const Driver &driver = context_.driver;
    Instance instance{stream, GraphNodes(context_, loaded_, setter_)};
    GraphEnd end;
    context_.check(driver.graphCreate(&end.graph, 0), "cuGraphCreate");
    instance.graph = context_.own(driver.graphDestroy, end.graph);
    instance.nodes.add(steps_, frame, end);
    CUgraphExec runnable = nullptr;
    context_.check(driver.graphInstantiate(&runnable, end.graph, 0), "cuGraphInstantiate");
    instance.runnable = context_.own(driver.graphExecDestroy, runnable);
    instance.state.become(frame);
    return instance;
  }

  /// A capture takes launches as they come, but has to be given conditional nodes.
  size_t joinCapture(Frame &frame, CUstream stream) const {
    const Context::SetUpScope scope(context_);
    const Driver &driver = context_.driver;
    GraphEnd end;
    CUstreamCaptureStatus status{};
    const CUgraphNode *after = nullptr;
    const CUgraphEdgeData *edges = nullptr;
    size_t count = 0;
    context_.check(
        driver.streamGetCaptureInfo(stream, &status, nullptr, &end.graph, &after, &edges, &count),
        "cuStreamGetCaptureInfo");
    end.after.assign(after, after + count);
    GraphNodes nodes(context_, loaded_, setter_);
    nodes.add(steps_, frame, end);
    context_.check(driver.streamUpdateCaptureDependencies(stream, end.after.data(), nullptr,
                                                          end.after.size(),
                                                          CU_STREAM_SET_CAPTURE_DEPENDENCIES),
                   "cuStreamUpdateCaptureDependencies");
    nodes.noteLaunches();
    return steps_.size();
  }

  Context &context_;
  std::span<const Step> steps_;
  const LoadedSteps &loaded_;
  const LoadedKernel *setter_;
  std::mutex mutex_;
  int plainRunsLeft_;
  bool refused_ = false;
  /// The last used comes first.
  std::list<Instance> instances_;
};

struct Partition {
  void divide(std::span<const Step> steps) {
    while (!steps.empty()) {
      Size size;
      size_t count = 0;
      for (; count < steps.size(); ++count) {
        const Size grown = size + Measure()(steps.subspan(count, 1));
        if (!grown.fits())
          break;
        size = grown;
      }
      if (count == 0)
        enter(steps.front());
      else if (size.nodes >= kMinNodes)
        replays[steps.data()] = std::make_unique<GraphReplay>(
            context, steps.first(count), loaded, size.conditional ? &setter() : nullptr);
      steps = steps.subspan(std::max<size_t>(count, 1));
    }
  }

  /// For a step that no graph can hold.
  void enter(const Step &step) {
    if (const auto *loop = std::get_if<Loop>(&step.work)) {
      divide(loop->steps);
    } else if (const auto *branch = std::get_if<Branch>(&step.work)) {
      divide(branch->steps);
      divide(branch->otherwise);
    } else if (const auto *repeated = std::get_if<While>(&step.work)) {
      divide(repeated->steps);
    }
  }

  Context &context;
  const LoadedSteps &loaded;
  const std::function<const LoadedKernel &()> &setter;
  Replays replays;
};

} // namespace

Replays graphsOf(Context &context, std::span<const Step> steps, const LoadedSteps &loaded,
                 const std::function<const LoadedKernel &()> &setter) {
  Partition partition{context, loaded, setter};
  partition.divide(steps);
  return std::move(partition.replays);
}

} // namespace fusec::rt
