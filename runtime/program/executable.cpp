// Running a plan's steps.
#include "runtime/program/executable.h"

#include "fusec/debug.h"
#include "fusec/memory.h"
#include "fusec/settings.h"
#include "runtime/core/counters.h"
#include "runtime/core/errors.h"
#include "runtime/core/steps.h"
#include "runtime/debug/watcher.h"
#include "runtime/device/faults.h"
#include "runtime/device/pool.h"
#include "runtime/device/regions.h"
#include "runtime/program/validate.h"

#include <utility>

namespace fusec::rt {
namespace {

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
    for (size_t next = 0; next < steps.size();) {
      if (const size_t taken = replay(steps[next]))
        next += taken;
      else
        take(steps[next++]);
    }
  }

  void take(const Step &step) {
    const auto *launch = std::get_if<Launch>(&step.work);
    if (watcher && (launch || std::holds_alternative<MatrixProduct>(step.work)))
      return watcher->watch(step, frame, stream, [&] { std::visit(*this, step.work); });
    std::visit(*this, step.work);
    if (launch && !launch->sites.empty() && frame.backend.isHost())
      blameForFault(step, frame);
  }

  size_t replay(const Step &first) {
    if (replays.empty() || watcher || !settings().graphs)
      return 0;
    const auto found = replays.find(&first);
    return found == replays.end() ? 0 : found->second->run(frame, stream.handle());
  }

  void operator()(const Launch &launch) {
    if (std::ranges::count(launch.grid, 0U) > 0)
      return;
    const ProfilerRange range(labels[launch.kernel]);
    frame.backend.launch(*loaded.kernels[launch.kernel], launch,
                         frame.fill(slots, launch.arguments), stream.handle());
    noteLaunch();
  }

  void operator()(const HostCall &call) {
    if (frame.backend.isHost())
      call.run(frame.fill(slots, call.arguments));
    else
      runStaged(call, frame.fill(slots, call.arguments), stream);
  }

  void operator()(const MatrixProduct &product) {
    const ProfilerRange range("matmul");
    loaded.products.at(&product)->run(frame.locate(product), stream.handle());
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

  static void noteLaunch() { counters().launches.fetch_add(1, std::memory_order_relaxed); }

  Frame frame;
  const Stream &stream;
  const LoadedSteps &loaded;
  const Replays &replays;
  std::span<const std::string> labels;
  Watcher *watcher;
  Slots slots;
};

/// The application's graph will use the memory of this run again at each of its launches.
void pinMemory(const Frame &frame, const Capture &capture) {
  Pool &pool = frame.backend.pool();
  for (size_t index = 0; index < frame.plan.parameters.size(); ++index)
    if (!frame.plan.parameters[index].scalar)
      pool.pin(frame.arguments[index], capture, Pool::Use::Input);
  for (size_t index = 0; index < frame.results.size(); ++index)
    if (!frame.plan.results[index].into)
      pool.pin(reinterpret_cast<uint64_t>(frame.results[index]), capture, Pool::Use::Output);
  pool.pin(reinterpret_cast<uint64_t>(frame.arena), capture, Pool::Use::Output);
}

/// How many registers a user's kernel takes, and so how many threads it allows, is known only now.
void checkFits(const Launch &launch, const LoadedKernel &kernel, Backend &backend) {
  const KernelFacts facts = backend.inspect(kernel);
  if (int64_t{launch.block[0]} * launch.block[1] * launch.block[2] > facts.maxThreads)
    usageError("{}, cannot be launched: with its {} registers and its launch bounds, a group may "
               "have {} threads. Use smaller groups, or set launch bounds that allow these.",
               describe(kernel.name, launch), facts.registers, facts.maxThreads);
  const int room = roomForOwnKernels(backend.target()).sharedBytes;
  if (int64_t{launch.sharedBytes} + facts.staticSharedBytes > room)
    usageError("kernel {} has {} bytes of shared memory and is given {} more, but {} allows {}.",
               kernel.name, facts.staticSharedBytes, launch.sharedBytes, backend.name(), room);
}

} // namespace

Executable::Executable(std::shared_ptr<const Plan> plan, Device device)
    : plan_(std::move(plan)), device_(device), slotCount_(slotCount(*plan_)) {
  checkRunsOn(*plan_, device.name(), targetOf(device));
  std::vector<KernelNeeds> needs(plan_->kernels.size());
  forEachStep(plan_->steps, [&](const Step &step, int64_t /*runs*/) {
    if (const auto *launch = std::get_if<Launch>(&step.work)) {
      KernelNeeds &most = needs[launch->kernel];
      most = {std::max(most.sharedBytes, launch->sharedBytes),
              std::max(most.cluster, launch->cluster), launch->own};
    } else if (const auto *product = std::get_if<MatrixProduct>(&step.work)) {
      loaded_.products.emplace(product, device.backend().loadProduct(*product));
    }
  });
  loaded_.kernels = device.backend().load(plan_->kernels, needs);

  label_ = "fusec: " + plan_->name;
  kernelLabels_.resize(plan_->kernels.size());
  forEachStep(plan_->steps, [&](const Step &step, int64_t /*runs*/) {
    const auto *launch = std::get_if<Launch>(&step.work);
    if (launch && launch->own)
      checkFits(*launch, kernel(launch->kernel), device.backend());
    if (launch && kernelLabels_[launch->kernel].empty())
      kernelLabels_[launch->kernel] = step.note.computes;
  });
  replays_ = device.backend().replaysOf(plan_->steps, loaded_);
}

void Executable::run(std::span<const uint64_t> arguments, std::span<void *const> results,
                     const Stream &stream, Watcher *watcher, void *arena) const {
  const ProfilerRange range(label_);
  if (arguments.size() != slotCount_ || results.size() != plan_->results.size() ||
      stream.device() != device_)
    internalError("{} was run on {} with {} arguments and {} results, but is for {} with {} and {}",
                  plan_->name, stream.device().name(), arguments.size(), results.size(),
                  device_.name(), slotCount_, plan_->results.size());
  const Allocation pooled(arena ? 0 : plan_->arenaBytes, stream);
  Backend &backend = device_.backend();
  const bool captured = stream.handle() && backend.isCapturing(stream.handle());
  Runner runner{{*plan_, arguments, results, arena ? arena : pooled.data(), backend, captured},
                stream,
                loaded_,
                replays_,
                kernelLabels_,
                watcher};
  const Debugging wanted = debugging();
  Debugger debugger(wanted.stop_at_nan);
  if (captured) {
    pinMemory(runner.frame, backend.captureOf(stream.handle()));
  } else if (wanted.enabled && !watcher) {
    debugger.start(runner.frame, stream);
    runner.watcher = &debugger;
  }
  runner.run(plan_->steps);
}

} // namespace fusec::rt
