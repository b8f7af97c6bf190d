// A phase is: exchange halos, compute, all-reduce. A task starts in the earliest phase that its
// operands allow. A chain of shifted reads could all go in one, since a rank computes whatever rows
// it needs; but its halo grows with each link, so the chain is cut where that would be too deep:
//
//   u1 = f(shifts of u0), u2 = f(shifts of u1) | u3 = f(shifts of u2), ...
//
// Only the cost depends on where the cuts are, never the result.
#include "compiler/partition/phases.h"

#include <array>
#include <climits>

namespace fusec::compiler {
namespace {

/// A view is computed again in each phase that reads it, so it is what lies beneath that is kept.
bool isView(const Task &task) {
  constexpr std::array kOpcodes = {Opcode::Slice,     Opcode::Roll,    Opcode::Pad,
                                   Opcode::Transpose, Opcode::Reshape, Opcode::Broadcast};
  return task.role == Role::Sharded && std::ranges::count(kOpcodes, task.node.opcode) != 0;
}

/// Whether the reader can start only when the operand is in memory, or all-reduced.
bool waitsFor(const Task &reader, const Task &operand) {
  const Opcode opcode = reader.node.opcode;
  switch (operand.role) {
  case Role::Whole:
    return false;
  case Role::Sharded:
    return reader.role == Role::Whole;
  case Role::Point:
    // Only the ranks that hold those rows need a Point that is copied into a sharded array.
    return reader.role != Role::Point &&
           (reader.role != Role::Sharded || (opcode != Opcode::Update && opcode != Opcode::Concat));
  case Role::Partial:
    return true;
  }
  return true;
}

/// How far from the reader's row an operand is read. Nothing if it says little of a halo, as for a
/// strip along a border.
std::optional<int64_t> shiftOf(const Task &reader, size_t j, const Task &operand) {
  const std::vector<int64_t> &numbers = reader.node.numbers;
  const size_t axis = reader.axes[j];
  switch (reader.node.opcode) {
  case Opcode::Slice:
    if (numbers[2 * axis + 1] != 1 || 2 * reader.extent < operand.extent)
      return std::nullopt;
    return numbers[2 * axis];
  case Opcode::Roll: {
    const int64_t shift = numbers[0] == reader.axes[j] ? numbers[1] % operand.extent : 0;
    return 2 * std::abs(shift) <= operand.extent ? -shift
                                                 : (shift < 0 ? -1 : 1) * operand.extent - shift;
  }
  case Opcode::Pad:
    return -numbers[2 * axis];
  case Opcode::Update:
    return j == 0 ? std::nullopt : std::optional<int64_t>(0);
  default:
    return 0;
  }
}

/// For each task, the distance between the least and the greatest shift at which it is read.
std::vector<int64_t> widthsOf(const Tasks &tasks) {
  struct Shifts {
    int64_t least = 0;
    int64_t greatest = 0;
  };
  std::vector<std::optional<Shifts>> read(tasks.size());
  std::vector<int64_t> widths(tasks.size());
  for (int i = tasks.size(); i-- > 0;) {
    const Task &task = tasks[i];
    const Shifts own = read[i].value_or(Shifts());
    widths[i] = own.greatest - own.least;
    if (task.plain || !task.division || (isView(task) && !read[i]))
      continue;
    const Shifts through = isView(task) ? own : Shifts();
    for (size_t j = 0; j < task.axes.size(); ++j) {
      const int operand = task.node.operands[j];
      if (tasks[operand].plain || tasks[operand].role != Role::Sharded)
        continue;
      if (const std::optional<int64_t> shift = shiftOf(task, j, tasks[operand])) {
        const Shifts more = {through.least + *shift, through.greatest + *shift};
        const Shifts known = read[operand].value_or(more);
        read[operand] = {std::min(known.least, more.least),
                         std::max(known.greatest, more.greatest)};
      }
    }
  }
  return widths;
}

class Phaser {
public:
  explicit Phaser(Tasks &tasks) : tasks_(tasks.list), facts_(tasks.size()) {
    for (const int output : tasks.outputs)
      tasks_[output].kept = facts_[output].fixed = true;
  }

  void placeEarly(const std::vector<int64_t> &widths, int haloRows) {
    for (size_t i = 0; i < tasks_.size(); ++i) {
      Task &task = tasks_[i];
      Facts &facts = facts_[i];
      const Opcode opcode = task.node.opcode;
      if (opcode == Opcode::Argument) {
        task.phase = -1;
        task.kept = true;
      }
      facts.fixed |= opcode == Opcode::Argument || opcode == Opcode::Member || hasMembers(opcode);
      for (const int operand : task.node.operands) {
        const bool waits = facts_[operand].cut || waitsFor(task, tasks_[operand]);
        facts_[operand].fixed |= waits;
        task.phase = std::max(task.phase, tasks_[operand].phase + (waits ? 1 : 0));
      }
      if (task.role != Role::Sharded && task.role != Role::Point)
        continue;
      for (const int operand : task.node.operands) {
        const Facts &below = facts_[operand];
        facts.spread = std::max(facts.spread,
                                tasks_[operand].phase == task.phase ? below.spread : below.width);
        if (isView(task))
          facts.width = std::max(facts.width, below.width);
      }
      if (!isView(task)) {
        facts.width = widths[i];
        facts.cut = facts.spread > 0 && facts.width > 0 &&
                    facts.spread + facts.width > int64_t{2} * haloRows;
        facts.spread += facts.width;
      }
    }
  }

  /// Work that only later phases read moves on by one. What a cut keeps is then the state of a
  /// loop, and not the first terms of its next step.
  void sinkAndKeep() {
    for (size_t i = tasks_.size(); i-- > 0;) {
      Task &task = tasks_[i];
      Facts &facts = facts_[i];
      if (facts.fixed || !(task.plain ? isCheap(task.node.opcode) : isView(task))) {
        if (!facts.fixed && facts.firstRead > task.phase)
          ++task.phase;
        task.kept |= facts.lastRead > task.phase;
        facts.firstRead = facts.lastRead = task.phase;
      }
      for (const int operand : task.node.operands) {
        facts_[operand].firstRead = std::min(facts_[operand].firstRead, facts.firstRead);
        facts_[operand].lastRead = std::max(facts_[operand].lastRead, facts.lastRead);
      }
    }
  }

private:
  struct Facts {
    /// Whether it is computed in its earliest phase, and in no other.
    bool fixed = false;
    /// Whether all its readers are in later phases.
    bool cut = false;
    /// How many more rows than their own its readers need of what is in memory: those in its phase,
    /// and those in later ones.
    int64_t spread = 0;
    int64_t width = 0;
    /// The phases of its readers.
    int firstRead = INT_MAX;
    int lastRead = -1;
  };

  std::vector<Task> &tasks_;
  std::vector<Facts> facts_;
};

} // namespace

int assignPhases(Tasks &tasks, int haloRows) {
  Phaser phaser(tasks);
  phaser.placeEarly(widthsOf(tasks), haloRows);
  phaser.sinkAndKeep();
  int last = 0;
  for (const int output : tasks.outputs)
    last = std::max(last, tasks[output].phase);
  return last + 1;
}

} // namespace fusec::compiler
