// The fusions of a function while they are being decided. They grow from the results toward the
// arguments: a group asks for elements of values, and each value then either joins the groups that
// ask for it, or is stored for them to load.
#pragma once

#include "compiler/analysis/reads.h"

#include "llvm/ADT/SetVector.h"

#include <deque>
#include <string>

namespace fusec::compiler {

/// A result of a group.
struct Root {
  mlir::Value value;
  /// Which element of its computed part the point (row, column) stores.
  Index placement;
};

/// What goes on between the points of a group, as far as that limits what else it can take in.
struct Traits {
  /// Work on its columns needs the result of one of its reductions.
  bool revisits = false;
  bool reduces = false, scans = false;
  /// It has a scatter that combines. The lanes of a warp do that together, so it has no columns.
  bool accumulates = false;
  /// The keys that it sorts, if any.
  mlir::Value sorted;

  /// Those of a group that does the work of both, if a kernel can.
  std::optional<Traits> with(const Traits &other) const;
};

struct Group {
  int64_t rows = 1, columns = 1;
  llvm::SmallVector<Root, 1> roots;
  /// An op may be a member of several groups, each of which computes it for itself.
  llvm::SmallVector<mlir::Operation *> members;
  /// The groups that store what this one loads. Read them through Groups::producersOf.
  llvm::SmallVector<Group *> producers;
  /// Values that it asks for, and that are not decided yet.
  llvm::SmallSetVector<mlir::Value, 4> wanted;
  /// Elements loaded, stored or asked for at each point.
  int accesses = 0;
  /// Ops at each point, counting an op once for each index.
  int operations = 0;
  std::string cut;
  /// Of one of its reductions.
  ReductionShape shape;
  Traits traits;
  /// Its reductions that run over the rows.
  llvm::SmallVector<mlir::Operation *, 0> acrossRows;
  Group *mergedInto = nullptr;

  bool sweeps() const { return columns > 1; }
  int64_t points() const { return rows * columns; }
  Index row() const { return Index::variable(kRow, rows); }
  Index column() const { return Index::variable(kColumn, columns); }
};

/// A group's need for one element of a value at each of its points.
struct Demand {
  Group *group = nullptr;
  Indices at;
  /// Needed for the work on each column, and so before the group's last reduction is complete.
  bool perColumn = false;
  /// The group needs the whole value in memory, to gather from it or to write into it.
  bool inMemory = false;
};

class Groups {
public:
  Group *create(int64_t rows, std::string cut);
  /// Those that have not been merged away, in the order in which they were created.
  llvm::SmallVector<Group *> all();

  void demand(mlir::Value value, Demand demand);
  llvm::ArrayRef<Demand> demandsOn(mlir::Value value) const;
  /// Ends the demands on a value that is being decided. They still count as accesses.
  llvm::SmallVector<Demand, 1> settle(mlir::Value value);

  /// Rewrites a group without reductions for another iteration space, in which its row is `row`.
  void relayout(Group &group, int64_t rows, int64_t columns, const Index &row);
  /// Exchanges a group's rows and columns, so that its reductions run across the rows.
  void transpose(Group &group);
  /// Moves all of `from` into `into`, which has the same iteration space.
  void merge(Group &into, Group &from);

  /// The group that `group` is now part of.
  static Group *current(Group *group);
  static llvm::SmallSetVector<Group *, 4> producersOf(const Group &group);
  /// Whether `later` is `earlier`, or may need something that it stores. In doubt, yes.
  static bool mayDependOn(Group &later, Group &earlier);

private:
  /// Replaces the group's variables, and calls `adjust` on each of its demands.
  void substitute(Group &group, llvm::ArrayRef<Index> variables,
                  llvm::function_ref<void(Demand &)> adjust);

  std::deque<Group> groups;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<Demand, 1>> demands;
};

/// Whether reading the value takes a load or a kernel parameter. Literals take neither for sure.
bool takesAnAccess(mlir::Value value);

} // namespace fusec::compiler
