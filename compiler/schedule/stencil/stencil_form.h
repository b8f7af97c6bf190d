// What the kernel of a stencil has beyond a Form. Positions count from where the first thread of
// the first block stands at its first turn.
#pragma once

#include "compiler/analysis/stencil/tile.h"
#include "compiler/schedule/number.h"

namespace fusec::compiler::stencil {

/// Holds at the positions p with 0 <= p + shift < count; along a periodic axis, modulo the period.
struct Span {
  Number shift, count;
  /// The shift plus so many periods that no sum with it is negative.
  Number raisedShift;
};

struct SizedNode {
  Formula formula;
  /// For each axis that bounds it, which of the form's spans.
  std::array<int, 3> spans{-1, -1, -1};
  /// Of an access or a Reduce: the parameter that points to the start of its box, or that maps its
  /// array if it is Staged.
  int pointer = -1;
  std::array<Number, 3> strides;
  /// For each Body, the elements of a vector.
  std::array<int, 2> widths{1, 1};
  /// Whether an access is to every point of the interior.
  bool large = false;
  /// Of a Position, its value at the start of its box.
  Number first;
};

/// The positions of a block's first thread, and its turns, at which the block meets a box.
struct Zone {
  std::array<Number, 3> begin, end;
};

struct StencilForm {
  int rank = 1;
  Tile tile;
  Flow flow;
  SharedLayout shared;
  std::vector<SizedNode> nodes;
  std::vector<Span> spans;
  std::array<std::optional<Divisor>, 3> periods;
  /// As in Tiling, and the domain's extents.
  Offset margins{};
  std::array<Number, 3> pitches, extents;
  /// Where a block lies wholly in the core, and where it touches each spot.
  Zone core;
  std::vector<Zone> spots;
  /// A zero that no compiler can see through. Without it they find that each turn of a trip tests
  /// the rows that the last one did, and keep the answers in more registers than there are.
  Number blind;
};

} // namespace fusec::compiler::stencil
