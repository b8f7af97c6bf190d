// How the blocks of a kernel share a stencil's domain. A block takes a tile of y and x, with a halo
// that it computes again, and streams along a segment of z.
#pragma once

#include "compiler/analysis/cost_model.h"
#include "compiler/analysis/stencil/flow.h"

namespace fusec::compiler::stencil {

/// The last few tiles of a Staged load, and room for those under way.
struct Ring {
  int node = 0;
  /// How far before the block's tile the copied box starts, and its extents.
  Offset before{}, box{};
  int64_t start = 0, slots = 0, slotBytes = 0;
};

/// Where every thread leaves a row of its patch, for its neighbours along y.
struct Plane {
  int node = 0;
  /// The row as its readers count it, and which of the patch's lines along x.
  int64_t row = 0, line = 0;
  int64_t start = 0;

  bool serves(const Queue &queue, const Flow &flow) const {
    return queue.node == node && queue.newest == row && flow.crossesWarps(queue) &&
           llvm::mod(queue.point[kY], flow.patch[kY]) == line;
  }
};

/// In bytes. The planes are there twice, so that a turn can write one set while it reads the other.
struct SharedLayout {
  llvm::SmallVector<Ring, 0> rings;
  llvm::SmallVector<Plane, 0> planes;
  int64_t planesBytes = 0;
  /// Where a warp regroups the points that it stores, and where the rings' barriers are.
  int64_t scratch = 0, mbarriers = 0;
  int64_t bytes = 0;
};

struct Tiling {
  Tile tile;
  Flow flow;
  SharedLayout shared;
  /// The rows that a block stores.
  int64_t segment = 1;
  int registers = 0;
  double seconds = 0;

  /// The points of a tile, or the turns, before the first that it stores.
  int64_t margin(Axis axis) const;
  /// The points that a tile stores.
  int64_t pitch(Axis axis) const;
  Offset blocks(const Box &domain) const;
};

/// The widest vector, in elements, by which threads with this patch can make an access.
int vectorWidth(const Stencil &stencil, const Node &access, const Offset &patch, Body body);
/// Whether the copy engine can bring a load's tiles to such threads.
bool isStageable(const Stencil &stencil, const Node &load, const Offset &patch);
rt::TensorMap tensorMapOf(const Stencil &stencil, const Ring &ring);
SharedLayout layOutShared(const Stencil &stencil, const Flow &flow, const Tile &tile);

/// The fastest by the cost model. Nothing if the halo is wider than any tile.
std::optional<Tiling> chooseTiling(const Stencil &stencil, const Interior &interior,
                                   const CostModel &cost);

} // namespace fusec::compiler::stencil
