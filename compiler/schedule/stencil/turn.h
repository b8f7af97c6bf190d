// One turn of a stencil's loop: a row of each node, and the exchanges that bring in its neighbours.
#pragma once

#include "compiler/schedule/combiner.h"
#include "compiler/schedule/stencil/places.h"
#include "compiler/schedule/stencil/rings.h"

namespace fusec::compiler::stencil {

class TurnEmitter {
public:
  using Value = mlir::Value;

  /// Computes all that is the same in every turn.
  TurnEmitter(KernelBuilder &builder, const Form &form, Places &places, Rings &rings);

  /// What a body passes from trip to trip: the totals, and then the rows in its queues.
  Values initialState();
  Values trip(Body body, Value turn, mlir::ValueRange state);
  /// The state of one body as that of the other, with zeros for the queues that it lacks.
  Values convert(mlir::ValueRange state, Body from, Body to);
  /// Stores the block's share of each total.
  void finish(mlir::ValueRange state);

private:
  using Key = std::tuple<int, int64_t, int64_t, int64_t>;
  static Key keyOf(int node, const Offset &at) { return {node, at[kZ], at[kY], at[kX]}; }

  const Formula &formula(int node) const { return stencil.nodes[node].formula; }
  /// Visits the rows that wait in the body's queues when a turn starts.
  void forEachQueued(Body body, int64_t turn, llvm::function_ref<void(int, const Offset &)> visit);
  Value zero(int node);

  void runTurn();
  void computeRow(int node);
  void output(int node);
  void publish(const Plane &plane);

  /// The row of `at` counts from the trip's first turn.
  Value valueAt(int node, Offset at);
  Value operandAt(int node, size_t which, const Offset &at);
  Value compute(int node, const Offset &at);
  Value load(int node, const Offset &at);
  Value fromNeighbour(int node, const Offset &at);
  /// Notes the values of a line that starts at `first`, and gives the one at `wanted`.
  Value adopt(int node, Offset first, mlir::ValueRange line, const Offset &wanted);
  /// The planes that a turn writes, and the next reads.
  Value planesOf(const Plane &plane, int64_t turn);

  KernelBuilder &builder;
  const StencilForm &stencil;
  const Flow &flow;
  Places &places;
  Rings &rings;
  llvm::SmallVector<int> reductions;
  std::vector<Combiner> combiners;
  Values totals;
  /// Which of the trip's turns is being emitted.
  int64_t step = 0;
  llvm::DenseMap<Key, Value> known;
};

} // namespace fusec::compiler::stencil
