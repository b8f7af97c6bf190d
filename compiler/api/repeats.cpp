// Lists the pending ops in the order in which they were made, finds the period of that list, and
// cuts it after a whole number of periods:
//
//   set-up | turn turn turn ... turn | turn turn turn tu
//          ^ begin                   ^ the cut
//
// The cut lies a few turns in the past. By then the temporaries that the host still named are gone,
// so whatever is left from before it is state: a field that later turns read, or a record. Nothing
// is kept between calls, since what stays pending starts at the cut.
#include "compiler/api/repeats.h"

#include "compiler/api/sharded/records.h"
#include "dialects/fuse/turns.h"

#include <algorithm>
#include <numeric>

namespace fusec::api {
namespace {

/// How many turns lie between the cut and the present, at least.
constexpr int kHindsight = 3;

/// Sets of a walk's positions.
class Partition {
public:
  explicit Partition(int size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }

  int find(int member) {
    while (parents_[member] != member)
      member = parents_[member] = parents_[parents_[member]];
    return member;
  }
  void join(int a, int b) { parents_[find(a)] = find(b); }

private:
  std::vector<int> parents_;
};

/// The pending ops that are linked with those of `storage`, oldest first. They link through one
/// another, and through memory that only they keep alive.
std::vector<const ValuePtr *> opsAround(const Storage &storage, Walk &walk) {
  walk.add(storage.value());
  // The ranks must all cut at one place, and can be sure to have only this value's own past alike.
  for (const Storage *other : Storage::pending())
    if (other->writer() == std::this_thread::get_id() && other->device == storage.device &&
        !storage.value()->collective)
      walk.add(other->value());

  auto isOp = [&](const Value &value) {
    return !value.operands.empty() && !value.onHost &&
           value.collective == storage.value()->collective;
  };
  Partition linked(walk.size());
  for (int i = 0; i < walk.size(); ++i)
    if (isOp(*walk[i]))
      for (const ValuePtr &operand : walk[i]->operands)
        if (isOp(*operand) || operand->orphan)
          linked.join(i, operand->position);

  std::vector<const ValuePtr *> ops;
  const int own = linked.find(storage.value()->position);
  for (int i = 0; i < walk.size(); ++i)
    if (isOp(*walk[i]) && linked.find(i) == own)
      ops.push_back(&walk[i]);
  std::ranges::sort(ops, {}, [](const ValuePtr *op) { return (*op)->serial; });
  return ops;
}

/// Whether one statement could have made both. Offsets and sizes may change from turn to turn.
bool areAlike(const ValuePtr *first, const ValuePtr *second) {
  auto traits = [](const compiler::Node &op) {
    return std::tuple(op.opcode, op.kind, op.dtype, op.shape.size(), op.file, op.line);
  };
  return traits((*first)->op) == traits((*second)->op);
}

using Ops = std::span<const ValuePtr *const>;

/// The length less that of the longest proper prefix which is also a suffix.
int shortestPeriod(Ops ops) {
  std::vector<int> borders(ops.size());
  for (size_t i = 1; i < ops.size(); ++i) {
    int border = borders[i - 1];
    while (border > 0 && !areAlike(ops[i], ops[border]))
      border = borders[border - 1];
    borders[i] = border + areAlike(ops[i], ops[border]);
  }
  return static_cast<int>(ops.size()) - borders.back();
}

/// The ops from `begin` to `end` repeat.
struct Run {
  int begin;
  int end;
  int period;
};

/// The run that covers the middle half of the ops, which is clear of the set-up and of temporaries.
std::optional<Run> findRun(Ops ops) {
  const auto size = static_cast<int>(ops.size());
  Run run = {size / 4, size - size / 4, 0};
  if (run.begin == run.end)
    return std::nullopt;
  run.period = shortestPeriod(ops.subspan(run.begin, run.end - run.begin));
  if (2 * run.period > run.end - run.begin)
    return std::nullopt;
  while (run.begin > 0 && areAlike(ops[run.begin - 1], ops[run.begin - 1 + run.period]))
    --run.begin;
  while (run.end < size && areAlike(ops[run.end], ops[run.end - run.period]))
    ++run.end;
  return run;
}

/// Chooses where to cut a run, and what to store there.
class Cutter {
public:
  Cutter(const Walk &walk, Ops ops, Run run)
      : ops_(ops), run_(run), places_(walk.size(), kNoOp), lastReaders_(ops.size()) {
    for (int i = 0; i < std::ssize(ops); ++i) {
      places_[op(i).position] = i;
      for (const ValuePtr &operand : op(i).operands)
        if (const int place = places_[operand->position]; place != kNoOp)
          lastReaders_[place] = i;
    }
  }

  /// The first cut in the period from `earliest` that about the fewest bytes cross. Ties go to the
  /// first, since the run most likely began where the body does.
  [[nodiscard]] int narrowestCut(int earliest) const {
    constexpr int kTolerance = 16;
    std::vector<int64_t> crossing(ops_.size() + 1);
    for (int i = run_.begin; i < std::ssize(ops_); ++i) {
      if (lastReaders_[i] > i) {
        crossing[i + 1] += op(i).bytes();
        crossing[lastReaders_[i] + 1] -= op(i).bytes();
      }
    }
    std::partial_sum(crossing.begin(), crossing.end(), crossing.begin());
    const auto cuts = std::span(crossing).subspan(earliest, run_.period);
    const auto [fewest, most] = std::ranges::minmax(cuts);
    const int64_t enough = fewest + (most - fewest) / kTolerance;
    const auto found = std::ranges::find_if(cuts, [&](int64_t bytes) { return bytes <= enough; });
    return earliest + static_cast<int>(found - cuts.begin());
  }

  [[nodiscard]] std::vector<ValuePtr> stateAt(int cut) const {
    std::vector<bool> stored(cut);
    int64_t largest = 0;
    for (int i = run_.begin; i < cut; ++i) {
      stored[i] = lastReaders_[i] >= cut || isNamed(i);
      largest = std::max(largest, stored[i] ? op(i).bytes() : 0);
    }
    markCoefficients(stored, cut, largest);
    markEarlierRecords(stored);

    std::vector<ValuePtr> state;
    for (int i = 0; i < cut; ++i)
      if (stored[i])
        state.push_back(*ops_[i]);
    return state;
  }

private:
  static constexpr int kNoOp = -1;

  [[nodiscard]] const Value &op(int place) const { return **ops_[place]; }
  /// Another rank may have lost its name for a collective value.
  [[nodiscard]] bool isNamed(int place) const { return op(place).owner && !op(place).collective; }

  /// What the set-up computes for every turn to read, which each flush would otherwise repeat.
  void markCoefficients(std::vector<bool> &stored, int cut, int64_t largest) const {
    std::vector<bool> viewed(run_.begin);
    for (int i = run_.begin; i-- > 0;) {
      if (lastReaders_[i] < cut && !viewed[i])
        continue;
      if (!op(i).isFree())
        stored[i] = op(i).bytes() <= largest;
      else if (const int source = places_[op(i).operands[0]->position]; source != kNoOp)
        viewed[source] = true;
    }
  }

  /// Named results from before the run that are much smaller than what they would keep alive.
  void markEarlierRecords(std::vector<bool> &stored) const {
    std::vector<int64_t> behind(run_.begin);
    for (int i = 0; i < run_.begin; ++i) {
      for (const ValuePtr &operand : op(i).operands) {
        const int place = places_[operand->position];
        behind[i] = std::max(
            {behind[i], operand->owner ? 0 : operand->bytes(), place == kNoOp ? 0 : behind[place]});
      }
      if (isNamed(i) && 2 * op(i).bytes() < behind[i])
        stored[i] = true;
    }
  }

  Ops ops_;
  Run run_;
  /// For each position of the walk, its place among the ops.
  std::vector<int> places_;
  /// For each op, the place of the last that reads it, or 0.
  std::vector<int> lastReaders_;
};

} // namespace

Repeats findRepeats(const Storage &storage) {
  Walk walk;
  const std::vector<const ValuePtr *> ops = opsAround(storage, walk);
  const std::optional<Run> run = findRun(ops);
  if (!run)
    return {};
  const auto batch = static_cast<int>(fuse::turnsAtOnce(run->period)) * run->period;
  const int earliest = run->begin + batch * std::max(1, kFlushedOps / batch);
  const int latest = earliest + run->period;
  const int lacking = latest + kHindsight * run->period - static_cast<int>(ops.size());
  if (latest > run->end || lacking > 0)
    return {.found = true, .lacking = std::max(lacking, 0)};
  const Cutter cutter(walk, ops, *run);
  const int cut = cutter.narrowestCut(earliest);
  Repeats repeats = {true, cutter.stateAt(cut)};
  if (const rt::Communicator *ranks = ranksBehind({&storage.value()}, walk))
    repeats.hopes = outlivingCut((*ops[cut])->serial, *ranks, storage.device);
  return repeats;
}

} // namespace fusec::api
