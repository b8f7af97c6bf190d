// Kernel: checking a launch of a portable kernel, and what can be asked about one.
#include "fusec/kernel.h"

#include "compiler/api/call.h"
#include "compiler/api/own/launch.h"
#include "compiler/api/own/recording.h"
#include "runtime/core/errors.h"

#include <cmath>
#include <numeric>

namespace fusec {
namespace {

using api::fail;
using compiler::TracedKernel;

constexpr int64_t kMaxInt = std::numeric_limits<int32_t>::max();

class PortableCall final : public api::GridCall {
public:
  PortableCall(std::shared_ptr<const TracedKernel> kernel, uint64_t number, api::Grid grid)
      : GridCall(kernel->name, number, std::move(grid), 0), kernel_(std::move(kernel)) {}

  [[nodiscard]] Prepared prepare(std::span<const compiler::Located> arguments,
                                 const rt::Target &target, bool debug) const override {
    Prepared prepared = compileTraced(*kernel_, arguments, grid_.range, target, debug);
    if (prepared.launch.arguments.size() > rt::kInlineSlots)
      rt::usageError("{}its arguments take {} words, but the most is {}.", prefix(),
                     prepared.launch.arguments.size(), rt::kInlineSlots);
    place(prepared.launch);
    return prepared;
  }

private:
  std::shared_ptr<const TracedKernel> kernel_;
};

std::vector<api::OwnOperand> operandsOf(const TracedKernel &kernel,
                                        const std::vector<KernelArgument> &arguments) {
  if (arguments.size() != kernel.argumentCount)
    fail(api::Cause::Type, "the kernel takes {} arguments, not {}.", kernel.argumentCount,
         arguments.size());
  std::vector<api::OwnOperand> operands;
  operands.reserve(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const TracedKernel::Parameter &parameter = kernel.parameters[i];
    const api::Label label = [i] { return fmt::format("argument {}", i); };
    operands.push_back(parameter.rank < 0
                           ? api::scalarOperand(arguments[i], parameter.dtype, label)
                           : api::arrayOperand(arguments[i], parameter.dtype, parameter.rank,
                                               parameter.written, label));
    if (parameter.hasNarrowExtent && std::ranges::max(arguments[i].array()->shape()) > kMaxInt)
      fail(api::Cause::Range,
           "{} is {}, but the kernel takes its extents as int32. Use shape<int64_t>().", label(),
           api::describe(arguments[i]));
  }
  return operands;
}

} // namespace

struct Kernel::State {
  [[nodiscard]] api::Grid gridOf(const Geometry &geometry) const {
    if (geometry.shared_bytes != 0)
      fail("a portable kernel declares its shared memory itself, with shared().");
    api::Grid grid = api::gridOf(geometry, {traced->maxThreads, traced->cooperates});
    for (size_t axis = 0; traced->hasNarrowIds && axis < grid.group.size(); ++axis)
      if (const int64_t threads = int64_t{grid.groups[axis]} * grid.group[axis]; threads > kMaxInt)
        fail(api::Cause::Range,
             "that is {} threads along {}, but the kernel takes their ids as int32. Use "
             "global_id<int64_t>().",
             threads, "xyz"[axis]);
    return grid;
  }

  /// Of the variant that a launch of this rank takes.
  [[nodiscard]] api::ExecutablePtr load(const std::vector<KernelArgument> &given,
                                        Extents range) const {
    const auto [arguments, device] = api::expand(given);
    range.along = {1, 1, 1};
    return api::executableOf(
        std::make_shared<PortableCall>(traced, number, gridOf(by_range(range))),
        operandsOf(*traced, arguments), device);
  }

  [[nodiscard]] int maxThreads(const rt::Executable &loaded) const {
    const int most = loaded.device().backend().inspect(loaded.kernel(0)).maxThreads;
    return traced->maxThreads > 0 ? std::min(most, traced->maxThreads) : most;
  }

  std::shared_ptr<const TracedKernel> traced;
  uint64_t number = api::GridCall::newKernelNumber();
};

std::shared_ptr<const Kernel::State> Kernel::trace(std::string name,
                                                   const std::function<void()> &body,
                                                   LaunchBounds bounds, Location here) {
  const api::Call call(name, here);
  const int most = rt::Target().maxBlockThreads;
  if (bounds.max_group_size < 0 || bounds.max_group_size > most || bounds.min_groups < 0 ||
      (bounds.min_groups > 0 && bounds.max_group_size == 0))
    fail("launch bounds of {} threads and {} groups cannot be kept. Give 1 to {} threads.",
         bounds.max_group_size, bounds.min_groups, most);
  auto traced = std::make_shared<TracedKernel>(api::recordKernel(name, body));
  traced->maxThreads = bounds.max_group_size;
  traced->minBlocks = bounds.min_groups;
  return std::make_shared<State>(State{traced});
}

const std::string &Kernel::name() const { return state_->traced->name; }

void Kernel::launch(const Geometry &geometry, const std::vector<KernelArgument> &arguments) const {
  const api::Call call(name(), geometry.location);
  const auto [expanded, device] = api::expand(arguments);
  const std::vector<api::OwnOperand> operands = operandsOf(*state_->traced, expanded);
  if (api::Grid grid = state_->gridOf(geometry); !grid.isEmpty())
    api::launchOwn(std::make_shared<PortableCall>(state_->traced, state_->number, std::move(grid)),
                   operands, device);
}

int Kernel::max_group_size(const std::vector<KernelArgument> &arguments, Location here) const {
  const api::Call call(name(), here);
  // Each rank has a variant of its own.
  int most = std::numeric_limits<int>::max();
  for (const Extents &range : {Extents(1), Extents(1, 1), Extents(1, 1, 1)})
    most = std::min(most, state_->maxThreads(*state_->load(arguments, range)));
  return most;
}

Extents Kernel::advised_group_size(Extents range, const std::vector<KernelArgument> &arguments,
                                   Location here) const {
  const api::Call call(name(), here);
  const api::ExecutablePtr loaded = state_->load(arguments, range);
  rt::Backend &backend = loaded->device().backend();
  const TracedKernel &traced = *state_->traced;

  // First the multiprocessors that get a group, and then the threads that each holds at once.
  // Among equals, smaller groups even out better, but below 256 they cost more to start.
  constexpr int kEnoughThreads = 256;
  const double multiprocessors = backend.target().multiprocessors;
  const double points = std::max(
      1.0, std::accumulate(range.along.begin(), range.along.end(), 1.0, std::multiplies<double>()));
  int best = std::min(rt::kWarpSize, state_->maxThreads(*loaded));
  double bestBusy = 0;
  for (int threads = best; threads <= state_->maxThreads(*loaded); threads *= 2) {
    const int resident = backend.residentBlocks(loaded->kernel(0), threads,
                                                static_cast<uint32_t>(traced.sharedBytes));
    const double used = std::min(multiprocessors, std::ceil(points / threads));
    const double busy = used * std::min(1.0 * resident * threads, points / multiprocessors);
    if (busy > bestBusy || (busy == bestBusy && threads <= kEnoughThreads && threads <= points)) {
      best = threads;
      bestBusy = busy;
    }
  }
  return api::groupFor(range, best, traced.cooperates);
}

} // namespace fusec
