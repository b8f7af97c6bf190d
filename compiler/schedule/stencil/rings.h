// The tiles that the copy engine brings into shared memory. The block's first thread asks for a row
// of each Staged load some turns early, and all wait for it at one mbarrier for each such turn.
#pragma once

#include "compiler/schedule/stencil/places.h"

namespace fusec::compiler::stencil {

/// Without a Staged load it emits nothing. A `step` is which of the trip's turns it is.
class Rings {
public:
  using Value = mlir::Value;

  /// Starts the first copies. The block will make so many turns.
  Rings(KernelBuilder &builder, Places &places, Value turns);

  void await(int64_t step);
  /// The vector that starts at `first`, whose row counts from the trip's first turn.
  Values read(int node, const Offset &first);
  /// After a barrier that ends the turn's reads.
  void refill(int64_t step) { copy(step + stencil.tile.early); }

private:
  void copy(int64_t step);
  Value mbarrierFor(int64_t step);
  Value slotFor(const Ring &ring, int64_t step);

  KernelBuilder &builder;
  Places &places;
  const StencilForm &stencil;
  Value turns;
};

} // namespace fusec::compiler::stencil
