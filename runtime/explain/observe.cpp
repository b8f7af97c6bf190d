// A step's time lies between two events, and so includes a microsecond or two of theirs.
#include "runtime/explain/explain.h"

#include "fusec/memory.h"
#include "runtime/core/shapes.h"
#include "runtime/core/steps.h"
#include "runtime/debug/watcher.h"

#include <algorithm>
#include <map>

namespace fusec::rt {
namespace {

/// The first warms the caches, and the median leaves it out.
constexpr int kRuns = 3;
/// A long loop is timed on its first turns.
constexpr size_t kMostSamples = 64;

class Stopwatch final : public Watcher {
public:
  void watch(const Step &step, const Frame & /*frame*/, const Stream &stream,
             const std::function<void()> &enqueue) override {
    auto &own = samples_[&step];
    if (own.size() == kMostSamples)
      return enqueue();
    const Event start(stream);
    enqueue();
    own.emplace_back(start, Event(stream));
  }

  std::optional<double> median(const Step &step) {
    std::vector<double> times;
    for (const auto &[start, end] : samples_[&step])
      times.push_back(end.seconds_since(start));
    std::ranges::sort(times);
    return times.empty() ? std::nullopt : std::optional(times[times.size() / 2]);
  }

private:
  std::map<const Step *, std::vector<std::pair<Event, Event>>> samples_;
};

void runOnCopies(const Executable &executable, std::span<const uint64_t> given, Watcher &watcher) {
  const Plan &plan = executable.plan();
  const Stream stream = current_stream(executable.device());
  std::vector<uint64_t> arguments(given.begin(), given.end());
  std::vector<Allocation> memory;
  std::vector<void *> results;
  for (const Result &result : plan.results) {
    if (!result.into) {
      results.push_back(memory.emplace_back(byteCount(result.dtype, result.shape), stream).data());
      continue;
    }
    // The copy has the argument's strides and alignment.
    const Parameter &parameter = plan.parameters[*result.into];
    const AddressSpan span = addressSpan(parameter.dtype, parameter.shape, parameter.strides);
    const uint64_t lowest = given[*result.into] + span.begin;
    const auto skew = static_cast<int64_t>(lowest % kVectorBytes);
    std::byte *copy =
        static_cast<std::byte *>(memory.emplace_back(kVectorBytes + span.bytes(), stream).data()) +
        skew;
    copy_on_device(copy, reinterpret_cast<void *>(lowest), span.bytes(), stream);
    arguments[*result.into] = reinterpret_cast<uint64_t>(copy) - span.begin;
    results.push_back(nullptr);
  }
  executable.run(arguments, results, stream, &watcher);
}

} // namespace

Observations observe(const Executable &executable,
                     std::optional<std::span<const uint64_t>> arguments) {
  Stopwatch stopwatch;
  for (int run = 0; arguments && run < kRuns; ++run)
    runOnCopies(executable, *arguments, stopwatch);
  Observations all;
  forEachStep(executable.plan().steps, [&](const Step &step, int64_t /*runs*/) {
    const auto *launch = std::get_if<Launch>(&step.work);
    Backend &backend = executable.device().backend();
    all.push_back({launch ? backend.inspect(executable.kernel(launch->kernel)).registers : 0,
                   stopwatch.median(step)});
  });
  return all;
}

} // namespace fusec::rt
