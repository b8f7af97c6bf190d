// A graph's nodes as the ranks see them: who computes each, along which axis, and when.
#pragma once

#include "compiler/partition/rows.h"
#include "compiler/pipeline/graph.h"

namespace fusec::compiler {

enum class Role : uint8_t {
  Whole,   ///< any rank that needs it computes all of it
  Sharded, ///< each rank computes the rows that it needs
  Point,   ///< made from single rows, by any rank that needs it, or by one for all
  Partial, ///< each rank gives what its rows of the operands give, and an all-reduce combines these
};

inline constexpr int kNoAxis = -1;
/// The rows of a task that has no axis to run along.
inline constexpr Rows kAll = {0, 1};

struct Task {
  Node node;
  Role role = Role::Whole;
  /// Whether no sharded array lies behind it. Ranks may differ in these, as when one has printed a
  /// coefficient, so nothing that they must agree on depends on them.
  bool plain = true;
  /// Of a Sharded or Partial task: the extent of the axis that it runs along.
  int64_t extent = 1;
  const Division *division = nullptr;
  /// For each operand, the axis of which only some rows may be needed, or kNoAxis.
  std::vector<int> axes;
  /// Of a Point: the rank that computes it for all.
  int home = 0;

  // These are set by `assignPhases`.

  /// An argument's is -1.
  int phase = 0;
  /// Whether it is in memory after its phase. If not, each phase that reads it computes it.
  bool kept = false;

  [[nodiscard]] Rows rowsOf(int rank) const { return division->rowsOf(rank, extent); }
};

/// Operands come before their readers, and name them by position.
struct Tasks {
  std::vector<Task> list;
  /// One for each of the graph's: distinct, Whole or Sharded, and never an argument.
  std::vector<int> outputs;

  const Task &operator[](int position) const { return list[position]; }
  [[nodiscard]] int size() const { return static_cast<int>(list.size()); }
};

/// Whether computing a plain node in each phase is better than keeping it.
bool isCheap(Opcode opcode);

Tasks tasksOf(const Graph &graph);

} // namespace fusec::compiler
