// The maps of reads.h, as they look from a grid: each index is a position plus a constant.
#pragma once

#include "compiler/analysis/reads.h"
#include "compiler/analysis/stencil/grid.h"

namespace fusec::compiler::stencil {

/// The index along one axis of an array: `shift`, plus the position along `axis` if there is one.
struct Coordinate {
  std::optional<Axis> axis;
  int64_t shift = 0;

  auto operator<=>(const Coordinate &) const = default;
};

/// The element of a value that goes with each point of a box.
struct Window {
  mlir::Value value;
  llvm::SmallVector<Coordinate, 3> at;
  Box box;

  AxisSet axes() const;
  /// The indices that it takes along one axis of the value.
  Interval indices(size_t k) const {
    return (at[k].axis ? box[*at[k].axis] : Interval()) + at[k].shift;
  }
};

struct Choice {
  Window window;
  /// For an op that picks: unless an earlier choice is taken, this one is, where the position lies
  /// in the window's box along these axes.
  AxisSet tested = 0;
};

/// What the op that defines the window's value reads for it. Nothing if an index is not of this
/// kind. `frame` is the shape of an array that covers the grid.
std::optional<llvm::SmallVector<Choice, 2>> choicesOf(const Window &window, const Grid &grid,
                                                      llvm::ArrayRef<int64_t> frame);

/// Whether each element of the op's result comes from elements that are a constant distance from
/// it.
bool isLocal(mlir::Operation *op);
/// Whether the op makes a border from elements of the array itself, or of one like it.
bool copiesEdge(mlir::Operation *op);
/// Whether it is a reduction of all the elements, which a stencil can end in.
bool isTotal(mlir::Operation *op);

} // namespace fusec::compiler::stencil
