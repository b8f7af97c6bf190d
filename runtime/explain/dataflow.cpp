// A plan has only addresses. A write to a range of the arena begins a new temporary, unless the
// step also reads what is there, or nothing has read that yet: then it is an update in place.
#include "runtime/explain/explain.h"

#include "runtime/core/steps.h"

#include <fmt/format.h>

#include <algorithm>

namespace fusec::rt {
namespace {

bool overlap(const Buffer &a, const Buffer &b) {
  return a.space == b.space && a.index == b.index &&
         (a.space != Space::Arena ||
          std::max(a.begin, b.begin) < std::min(a.begin + a.bytes, b.begin + b.bytes));
}

class Follower {
public:
  explicit Follower(const Plan &plan) : plan_(plan) { follow(plan.steps); }

  Dataflow flow;

private:
  void follow(std::span<const Step> steps) {
    for (const Step &step : steps) {
      if (const auto *loop = std::get_if<Loop>(&step.work)) {
        followLoop(loop->steps);
      } else if (const auto *repeated = std::get_if<While>(&step.work)) {
        test(repeated->condition);
        followLoop(repeated->steps);
        test(repeated->condition);
      } else if (const auto *branch = std::get_if<Branch>(&step.work)) {
        test(branch->condition);
        follow(branch->steps);
        follow(branch->otherwise);
      } else {
        take(pointersOf(step));
      }
    }
  }

  /// What a loop reads from before it must stay for all its turns.
  void followLoop(std::span<const Step> steps) {
    const int first = next_;
    const size_t earlier = flow.arrays.size();
    follow(steps);
    for (Dataflow::Array &array : std::span(flow.arrays).first(earlier))
      if (array.last >= first)
        array.last = next_ - 1;
  }

  void test(const Pointer &condition) {
    if (Dataflow::Array *array = latest(condition.buffer))
      array->last = std::max(array->last, next_ - 1);
  }

  void take(std::vector<Pointer> pointers) {
    const int step = next_++;
    std::ranges::partition(pointers, std::not_fn(&Pointer::written));
    for (Pointer &pointer : pointers) {
      Buffer &buffer = pointer.buffer;
      if (buffer.bytes == 0)
        continue;
      if (buffer.space == Space::Result)
        if (const std::optional<int> into = plan_.results[buffer.index].into)
          buffer = {Space::Argument, *into, buffer.begin, buffer.bytes, buffer.dtype};
      Dataflow::Array *array = latest(buffer);
      if (!array ||
          (pointer.written && buffer.space == Space::Arena && isSpent(*array, buffer, step)))
        array = &flow.arrays.emplace_back(Dataflow::Array{buffer});
      std::vector<int> &users = pointer.written ? array->writers : array->readers;
      if (users.empty() || users.back() != step)
        users.push_back(step);
      array->last = step;
    }
  }

  static bool isSpent(const Dataflow::Array &array, const Buffer &written, int step) {
    const Buffer &held = array.buffer;
    const bool isWithin =
        written.begin >= held.begin && written.begin + written.bytes <= held.begin + held.bytes;
    const bool wasRead = !array.readers.empty() && array.readers.back() != step &&
                         (array.writers.empty() || array.readers.back() > array.writers.back());
    return !isWithin || wasRead;
  }

  Dataflow::Array *latest(const Buffer &buffer) {
    const auto found =
        std::find_if(flow.arrays.rbegin(), flow.arrays.rend(),
                     [&](const auto &array) { return overlap(array.buffer, buffer); });
    return found == flow.arrays.rend() ? nullptr : &*found;
  }

  const Plan &plan_;
  int next_ = 0;
};

} // namespace

Dataflow dataflowOf(const Plan &plan) { return Follower(plan).flow; }

std::vector<std::string> namesOf(const Dataflow &dataflow) {
  std::vector<std::string> names;
  int temporaries = 0;
  for (const Dataflow::Array &array : dataflow.arrays) {
    const auto &[space, index, begin, bytes, dtype] = array.buffer;
    names.push_back(
        space == Space::Arena
            ? fmt::format("t{}", ++temporaries)
            : fmt::format("{} {}", space == Space::Argument ? "argument" : "result", index));
  }
  return names;
}

} // namespace fusec::rt
