// In each phase a rank owes its rows of what is kept. It follows those back to what is in memory,
// and receives the rows there that are another's. It does the same for every other rank, and so
// knows what to send without being asked.
#include "compiler/partition/partition.h"

#include "compiler/partition/phases.h"
#include "compiler/partition/piece.h"
#include "runtime/core/plan.h"
#include "runtime/core/shapes.h"

namespace fusec::compiler {
namespace {

/// The part of a holding that has these rows.
Area areaOf(const Holding &held, Rows rows) {
  Area area = held.area;
  area.offset += area.bytes() / held.rows.size() * (rows.begin - held.rows.begin);
  area.shape.front() = rows.size();
  return area;
}

/// Makes room for a node at the end of a buffer of bytes.
Area append(Area &bytes, const Node &node) {
  const int64_t offset =
      (bytes.bytes() + rt::kVectorBytes - 1) / rt::kVectorBytes * rt::kVectorBytes;
  const Area area = {bytes.buffer, offset, node.dtype, node.shape};
  bytes.shape = {offset + area.bytes()};
  return area;
}

/// A Point has one term, and all but one of a gather's are zero, so those are combined as bytes.
Total totalOf(const Task &task, Area area) {
  const Node &node = task.node;
  std::optional<fuse::MapKind> combiner;
  if (task.role == Role::Partial && node.opcode == Opcode::Reduce)
    combiner = fuse::combinerOf(static_cast<fuse::ReduceKind>(node.kind));
  else if (node.opcode == Opcode::Scatter)
    combiner = fuse::combinerOf(static_cast<fuse::ScatterKind>(node.kind));
  else if (node.opcode == Opcode::Matmul)
    combiner = fuse::MapKind::Add;
  const DType dtype = combiner ? real_dtype(node.dtype) : DType::UInt8;
  area.shape = {area.bytes() / itemsize(dtype)};
  area.dtype = dtype;
  return {combiner.value_or(fuse::MapKind::BitwiseOr), std::move(area)};
}

class Scheduler {
public:
  Scheduler(const Tasks &tasks, int phases, int rank) : tasks_(tasks), rank_(rank), kept_(phases) {
    for (int i = 0; i < tasks.size(); ++i) {
      if (tasks[i].division)
        ranks_ = tasks[i].division->ranks;
      if (tasks[i].node.opcode == Opcode::Argument)
        allocate(i);
      else if (tasks[i].kept)
        kept_[tasks[i].phase].push_back(i);
    }
  }

  Schedule run() && {
    for (phase_ = 0; phase_ < std::ssize(kept_); ++phase_)
      schedule_.phases.push_back(planPhase());
    for (const int output : tasks_.outputs)
      schedule_.outputs.push_back(own_.at(output).area.buffer);
    releaseBuffers();
    return std::move(schedule_);
  }

private:
  Area newBuffer(DType dtype, Shape shape) {
    const auto buffer = static_cast<int>(schedule_.buffers.size());
    return schedule_.buffers.emplace_back(Area{buffer, 0, dtype, std::move(shape)});
  }

  Holding newHolding(const Node &node, Rows rows) {
    return {rows, newBuffer(node.dtype, node.split ? storedShape(node, rows.size()) : node.shape)};
  }

  void allocate(int position) {
    const Task &task = tasks_[position];
    own_[position] = newHolding(task.node, task.role == Role::Sharded ? task.rowsOf(rank_) : kAll);
  }

  [[nodiscard]] Demand owedBy(int rank) const {
    Demand owed;
    for (const int position : kept_[phase_]) {
      const Task &task = tasks_[position];
      const Rows rows = task.division ? task.rowsOf(rank) : kAll;
      if (!rows.empty() && (task.role != Role::Point || task.home == rank) &&
          rt::elementCount(task.node.shape) != 0)
        owed[position].add(rows);
    }
    return owed;
  }

  /// The rows that a rank lacks for these targets.
  [[nodiscard]] Demand halosFor(const Demand &targets, int rank) const {
    Demand halos;
    for (const auto &[position, wanted] : demandFor(tasks_, phase_, targets))
      if (const Task &task = tasks_[position]; task.node.split && isLoaded(task, phase_))
        if (RowSet lacking = wanted.without(task.rowsOf(rank)); !lacking.empty())
          halos[position] = std::move(lacking);
    return halos;
  }

  [[nodiscard]] std::vector<Message> sends() const {
    std::vector<Message> messages;
    for (int peer = 0; peer < ranks_; ++peer)
      for (const auto &[position, lacking] :
           peer == rank_ ? Demand() : halosFor(owedBy(peer), peer))
        for (const Rows rows : lacking)
          if (const Holding &held = own_.at(position); !(rows & held.rows).empty())
            messages.push_back({peer, areaOf(held, rows & held.rows)});
    return messages;
  }

  /// Adds the halos to `holdings`.
  std::vector<Message> receives(const Demand &owed, Holdings &holdings) {
    std::vector<Message> messages;
    for (const auto &[position, lacking] : halosFor(owed, rank_)) {
      const Task &task = tasks_[position];
      for (const Rows rows : lacking) {
        const Holding &halo = holdings[position].emplace_back(newHolding(task.node, rows));
        for (int peer = 0; peer < ranks_; ++peer)
          if (const Rows theirs = rows & task.rowsOf(peer); !theirs.empty())
            messages.push_back({peer, areaOf(halo, theirs)});
      }
      std::ranges::sort(holdings[position], {}, &Holding::rows);
    }
    return messages;
  }

  [[nodiscard]] bool isLocal(const Demand &targets) const {
    return halosFor(targets, rank_).empty();
  }

  /// The targets that have rows, without so many at either end.
  [[nodiscard]] Demand trimmed(const Demand &owed, int64_t first, int64_t last) const {
    Demand inner;
    for (const auto &[position, wanted] : owed)
      for (const Rows rows : wanted)
        if (tasks_[position].division && rows.size() > first + last)
          inner[position].add({rows.begin + first, rows.end - last});
    return inner;
  }

  /// What is owed and needs no halo, if that is half the rows or more.
  [[nodiscard]] Demand interiorOf(const Demand &owed) const {
    int64_t most = 0;
    for (const auto &[position, wanted] : owed)
      most = std::max(most, wanted.begin()->size() / 4);
    int64_t margin = most;
    if (!isLocal(trimmed(owed, margin, margin)))
      return {};
    for (int64_t least = 0; least < margin;) {
      const int64_t middle = (least + margin) / 2;
      if (isLocal(trimmed(owed, middle, middle)))
        margin = middle;
      else
        least = middle + 1;
    }
    // At an end of the whole array there may be nothing to wait for.
    Demand interior = trimmed(owed, 0, margin);
    if (!isLocal(interior))
      interior = trimmed(owed, margin, isLocal(trimmed(owed, margin, 0)) ? 0 : margin);

    Demand withPoints = interior;
    for (const auto &[position, wanted] : owed)
      if (tasks_[position].role == Role::Point)
        withPoints[position] = wanted;
    return isLocal(withPoints) ? withPoints : interior;
  }

  static Demand without(const Demand &all, const Demand &some) {
    Demand rest;
    for (auto [position, wanted] : all) {
      if (const auto found = some.find(position); found != some.end())
        wanted = wanted.without(*found->second.begin());
      if (!wanted.empty())
        rest[position] = std::move(wanted);
    }
    return rest;
  }

  Phase planPhase() {
    Phase phase = {.sends = sends()};
    Holdings holdings;
    const Demand owed = owedBy(rank_);
    for (const auto &[position, wanted] : demandFor(tasks_, phase_, owed))
      if (isLoaded(tasks_[position], phase_))
        holdings[position] = {own_.at(position)};
    phase.receives = receives(owed, holdings);

    phase.terms = newBuffer(DType::UInt8, {0});
    phase.totals = newBuffer(DType::UInt8, {0});
    std::map<int, size_t> totals;
    for (const int position : kept_[phase_]) {
      const Task &task = tasks_[position];
      if (task.role == Role::Whole || task.role == Role::Sharded) {
        allocate(position);
        continue;
      }
      own_[position] = {kAll, append(phase.totals, task.node)};
      totals[position] = phase.combined.size();
      phase.combined.push_back(totalOf(task, own_[position].area));
    }

    auto destination = [&](int position, Rows rows) {
      const Task &task = tasks_[position];
      if (!totals.contains(position))
        return task.role == Role::Whole ? own_[position].area : areaOf(own_[position], rows);
      Area term = append(phase.terms, task.node);
      phase.combined[totals[position]].terms.push_back(term.offset);
      return term;
    };
    const Demand interior = phase.receives.empty() ? owed : interiorOf(owed);
    if (!interior.empty())
      phase.interior = writePiece(tasks_, phase_, interior, holdings, destination);
    if (const Demand border = without(owed, interior); !border.empty())
      phase.border = writePiece(tasks_, phase_, border, holdings, destination);
    for (const Area &grown : {phase.terms, phase.totals})
      schedule_.buffers[grown.buffer] = grown;
    return phase;
  }

  void releaseBuffers() {
    std::vector<bool> needed(schedule_.buffers.size());
    for (const int output : schedule_.outputs)
      needed[output] = true;
    for (size_t i = schedule_.phases.size(); i-- > 0;) {
      Phase &phase = schedule_.phases[i];
      std::vector<Area> used = {phase.terms, phase.totals};
      for (const std::vector<Message> *messages : {&phase.sends, &phase.receives})
        std::ranges::transform(*messages, std::back_inserter(used), &Message::area);
      for (const std::optional<Piece> *piece : {&phase.interior, &phase.border})
        if (*piece)
          std::ranges::copy((*piece)->arguments, std::back_inserter(used));
      for (const Area &area : used) {
        if (!needed[area.buffer])
          phase.released.push_back(area.buffer);
        needed[area.buffer] = true;
      }
    }
  }

  const Tasks &tasks_;
  int rank_;
  int ranks_ = 1;
  /// For each phase.
  std::vector<std::vector<int>> kept_;
  int phase_ = 0;
  /// What this rank has of each task that is in memory by now.
  std::map<int, Holding> own_;
  Schedule schedule_;
};

} // namespace

int64_t Area::bytes() const { return rt::byteCount(dtype, shape); }

Shape storedShape(const Node &node, int64_t rows) {
  Shape shape = node.shape;
  shape.erase(shape.begin() + node.split.axis);
  shape.insert(shape.begin(), rows);
  return shape;
}

Schedule partition(const Graph &graph, int rank, int haloRows) {
  Tasks tasks = tasksOf(graph);
  const int phases = assignPhases(tasks, haloRows);
  return Scheduler(tasks, phases, rank).run();
}

} // namespace fusec::compiler
