// How the values of a stencil move through a thread that streams along z. At each turn of its loop
// the thread computes one row of every node, for a small patch of points. Nodes run ahead of their
// readers, and their rows wait in registers. Points outside the patch come from the neighbouring
// lanes along x, through shared memory along y, or straight from memory.
#pragma once

#include "compiler/analysis/stencil/interior.h"

namespace fusec::compiler::stencil {

/// Where a thread gets the elements of an array that lie outside its patch.
enum class Supply : uint8_t {
  Neighbours, ///< from the threads that loaded them, as for a computed value
  Cache,      ///< by loads of its own
  Tiles,      ///< from shared memory, to which the copy engine brings whole tiles
};

/// How a thread comes by a node's value.
enum class Source : uint8_t {
  Anywhere, ///< it costs so little that each reader makes it again
  Once,     ///< it is the same in every row, and is made before the loop
  Computed, ///< a row at each turn; points outside the patch come from the neighbours
  Loaded,   ///< likewise, but they are loaded
  Staged,   ///< likewise, but all are read from a tile in shared memory
};

/// How a block takes its share. Below rank 3 it is one warp, and needs no barrier.
struct Tile {
  /// The points that a thread holds, and the threads of a block: 1 along z, and at most a warp
  /// along x.
  Offset patch{1, 1, 1}, threads{1, 1, 32};
  Supply supply = Supply::Neighbours;
  /// Whether nodes run as early as they can, rather than as late. That suits a sum over a box,
  /// whose partial sums take fewer registers than its terms.
  bool eager = false;
  /// How many turns before its use a row is loaded into registers.
  int ahead = 0;
  /// How many turns before that it is asked into the cache, or is copied as a tile.
  int early = 0;
  /// The turns in one trip of the loop. A queue that is shorter moves no register.
  int unroll = 1;

  int64_t blockThreads() const { return threads[kY] * threads[kX]; }
  int64_t extent(Axis axis) const { return threads[axis] * patch[axis]; }
};

/// The successive rows of a node at one point. A row is counted from the turn's own.
struct Queue {
  int node = 0;
  /// From the patch's first point; 0 along z, and along an axis that the node is constant on.
  Offset point{};
  /// The row that a turn makes.
  int64_t newest = 0;
  /// For each Body, the last row that it reads; nothing if it reads none.
  std::array<std::optional<int64_t>, 2> oldest;
};

struct NodeFlow {
  Source source = Source::Anywhere;
  /// The row that a turn makes.
  int64_t lead = 0;
  /// As in Interior.
  bool inInterior = false;
  uint8_t chosen = 0;

  bool streams() const { return source >= Source::Computed; }
  bool runsIn(Body body) const { return body == kBorder || inInterior; }
};

struct Flow {
  Flow() = default;
  /// Only the loads that are `stageable` can come as tiles.
  Flow(const Stencil &stencil, const Interior &interior, const Tile &tile,
       const std::vector<bool> &stageable);

  bool isOutside(const Offset &point, Axis axis) const {
    return point[axis] < 0 || point[axis] >= patch[axis];
  }
  bool isOutside(const Offset &point) const { return isOutside(point, kY) || isOutside(point, kX); }
  /// The points of the patch at which a node's values differ.
  llvm::SmallVector<Offset> pointsOf(const Formula &node) const;
  /// Whether the queue's rows arrive through shared memory, from the threads along y.
  bool crossesWarps(const Queue &queue) const {
    return nodes[queue.node].source == Source::Computed && isOutside(queue.point, kY) &&
           !isOutside(queue.point, kX);
  }

  Offset patch{};
  std::vector<NodeFlow> nodes;
  std::vector<Queue> queues;
  /// How many points at each side of a tile come out wrong for want of neighbours. Along z, the
  /// turns before the first row's own, and those after the last row's.
  Offset before{}, after{};
};

/// The point of `operand` that goes with `point` of a reader at this distance.
Offset pointOf(const Formula &operand, const Offset &point, const Offset &distance);

} // namespace fusec::compiler::stencil
