// Running a plan's steps.
#include "runtime/program/executable.h"

#include "fusec/memory.h"
#include "fusec/settings.h"
#include "runtime/core/counters.h"
#include "runtime/core/errors.h"
#include "runtime/core/steps.h"
#include "runtime/device/backend.h"
#include "runtime/device/regions.h"
#include "runtime/program/validate.h"

#include <boost/container/small_vector.hpp>

#include <utility>

namespace fusec::rt {
namespace {

using Slots = boost::container::small_vector<uint64_t, kInlineSlots>;

/// Where everything is, in one run.
struct Frame {
  const Plan &plan;
  std::span<const uint64_t> arguments;
  std::span<void *const> results;
  void *arena;
  Backend &backend;
  /// Of the loops that are running, outermost first.
  boost::container::small_vector<uint64_t, 4> turns;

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

/// Runs a HostCall for a device whose memory the host cannot reach. Buffers that overlap there
/// overlap in the copy too. Written ones are copied both ways, as the call may write only a part.
void runStaged(const HostCall &call, std::span<const uint64_t> slots, const Stream &stream) {
  Backend &backend = stream.device().backend();
  std::vector<uint64_t> hostSlots(slots.begin(), slots.end());
  for (size_t slot = 0; slot < slots.size(); ++slot)
    if (std::holds_alternative<FaultRecord>(call.arguments[slot]))
      hostSlots[slot] = reinterpret_cast<uint64_t>(backend.fault().onHost);
  std::vector<std::vector<std::byte>> copies;
  for (const Region &region : regionsOf(call.arguments, slots)) {
    // The copy starts as far past a vector's boundary as the region does.
    const uint64_t skew = region.range.begin % kVectorBytes;
    std::byte *copy = copies.emplace_back(skew + region.range.bytes()).data() + skew;
    backend.copy(CopyKind::ToHost, copy, reinterpret_cast<void *>(region.range.begin),
                 region.range.bytes(), stream.handle());
    for (const size_t slot : region.slots)
      hostSlots[slot] += reinterpret_cast<uint64_t>(copy) - region.range.begin;
  }
  call.run(hostSlots);
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    const auto *pointer = std::get_if<Pointer>(&call.arguments[slot]);
    if (pointer && pointer->written)
      copy_to_device(reinterpret_cast<void *>(bufferRange(*pointer, slots[slot]).begin),
                     reinterpret_cast<void *>(bufferRange(*pointer, hostSlots[slot]).begin),
                     pointer->buffer.bytes, stream);
  }
}

/// Enqueues the steps of one run.
struct Runner {
  void run(std::span<const Step> steps) {
    for (const Step &step : steps)
      std::visit(*this, step.work);
  }

  void operator()(const Launch &launch) {
    if (std::ranges::count(launch.grid, 0U) > 0)
      return;
    frame.backend.launch(*kernels[launch.kernel], launch, frame.fill(slots, launch.arguments),
                         stream.handle());
    noteLaunch();
  }

  void operator()(const HostCall &call) {
    if (frame.backend.isHost())
      call.run(frame.fill(slots, call.arguments));
    else
      runStaged(call, frame.fill(slots, call.arguments), stream);
  }

  void operator()(const MatrixProduct &product) {
    products.at(&product)->run(frame.locate(product), stream.handle());
    noteLaunch();
  }

  void operator()(const Loop &loop) {
    for (frame.turns.push_back(0); std::cmp_less(frame.turns.back(), loop.count);
         ++frame.turns.back())
      run(loop.steps);
    frame.turns.pop_back();
  }

  void operator()(const Branch &branch) {
    run(holds(branch.condition) ? branch.steps : branch.otherwise);
  }

  void operator()(const While &loop) {
    while (holds(loop.condition))
      run(loop.steps);
  }

  /// Waits for the steps before.
  [[nodiscard]] bool holds(const Pointer &condition) const {
    uint8_t byte = 0;
    frame.backend.copy(CopyKind::ToHost, &byte, reinterpret_cast<void *>(frame(condition)), 1,
                       stream.handle());
    return byte != 0;
  }

  void noteLaunch() const {
    counters().launches.fetch_add(1, std::memory_order_relaxed);
    if (waitAfterEach)
      frame.backend.waitForStream(stream.handle());
  }

  Frame frame;
  const Stream &stream;
  std::span<const LoadedKernel *const> kernels;
  const LoadedProducts &products;
  bool waitAfterEach = settings().debug;
  Slots slots;
};

} // namespace

Executable::Executable(std::shared_ptr<const Plan> plan, Device device)
    : plan_(std::move(plan)), device_(device), slotCount_(slotCount(*plan_)) {
  checkRunsOn(*plan_, device.name(), targetOf(device));
  std::vector<KernelNeeds> needs(plan_->kernels.size());
  forEachStep(plan_->steps, [&](const Step &step, int64_t /*runs*/) {
    if (const auto *launch = std::get_if<Launch>(&step.work)) {
      KernelNeeds &most = needs[launch->kernel];
      most = {std::max(most.sharedBytes, launch->sharedBytes),
              std::max(most.cluster, launch->cluster)};
    } else if (const auto *product = std::get_if<MatrixProduct>(&step.work)) {
      products_.emplace(product, device.backend().loadProduct(*product));
    }
  });
  for (size_t index = 0; index < needs.size(); ++index)
    kernels_.push_back(&device.backend().load(*plan_->kernels[index], needs[index]));
}

void Executable::run(std::span<const uint64_t> arguments, std::span<void *const> results,
                     const Stream &stream) const {
  if (arguments.size() != slotCount_ || results.size() != plan_->results.size() ||
      stream.device() != device_)
    internalError("{} was run on {} with {} arguments and {} results, but is for {} with {} and {}",
                  plan_->name, stream.device().name(), arguments.size(), results.size(),
                  device_.name(), slotCount_, plan_->results.size());
  const Allocation arena(plan_->arenaBytes, stream);
  Runner runner{
      {*plan_, arguments, results, arena.data(), device_.backend()}, stream, kernels_, products_};
  runner.run(plan_->steps);
}

} // namespace fusec::rt
