// A nest on canonical axes. The row and the column are cut into as few dims as make the addresses
// linear, in the order in which the busiest array lies in memory, whatever the program's shapes.
#pragma once

#include "compiler/analysis/nest.h"

namespace fusec::compiler {

/// A bit for each dim.
using DimSet = uint64_t;
constexpr DimSet dimBit(size_t dim) { return DimSet{1} << dim; }

struct Dim {
  Variable axis = kRow;
  int64_t extent = 1;
  /// A held dim is short, and each thread has all of it. The others are spread over the threads.
  bool held = false;
};

class Space {
public:
  explicit Space(Nest source);

  /// The dims of an axis that are spread over the threads, outermost first.
  llvm::SmallVector<int> spread(Variable axis) const;
  DimSet spreadSet(Variable axis) const;
  DimSet allOf(Variable axis) const;
  DimSet spreadSet() const { return spreadSet(kRow) | spreadSet(kColumn); }
  /// How many points the dims span.
  int64_t count(DimSet set) const;
  int64_t heldPoints() const;
  /// Whether the node is an access that visits a new element at every point, held dims aside.
  bool streams(size_t node) const;
  /// The bytes that an access touches, each counted once.
  int64_t bytesOf(size_t node) const;

  /// The step that an access takes along a dim, whatever its sign; 1 if the steps are uneven,
  /// and as far as can be if data decides them.
  int64_t distance(size_t node, int dim) const;
  /// The dims along which data moves a gather or a scatter.
  DimSet lookupDims(size_t node) const;

  /// Makes a dim the innermost of its axis.
  void moveInnermost(int dim);

  /// Here an Index's variables are the dims.
  Nest nest;
  llvm::SmallVector<Dim> dims;
  /// For each node, the dims that its value depends on.
  std::vector<DimSet> dependence;
  /// Whether the last dim of the rows is a pair that must be held: see Nest::overwritesPairs.
  bool paired;

private:
  /// The dims, outermost first.
  llvm::SmallVector<int> order;

  void cutIntoDims(const Nest &source);
  bool followMemoryOrder(Nest &source) const;
  void holdShortDims();
};

DimSet dimsOf(const Index &index);
DimSet dimsOf(const Bounds &bounds);
/// How much `index` changes with each step along a dim, unless a division makes that uneven.
std::optional<int64_t> stepOf(const Index &index, int dim, int64_t extent);

} // namespace fusec::compiler
