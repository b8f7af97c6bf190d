// Values that are read at constant distances, as one point's scalar code. It is what a Nest is to
// other fusions, but an operand may be taken at another point, so that a value is computed once
// however many neighbours read it.
#pragma once

#include "compiler/analysis/nest.h"
#include "compiler/analysis/stencil/window.h"

namespace fusec::compiler::stencil {

/// Marks a fusion that is computed as a Stencil.
inline constexpr llvm::StringLiteral kStreamedAttr = "fuse.streamed";

inline bool isStreamed(fuse::FusionOp fusion) { return fusion->hasAttr(kStreamedAttr); }

/// All that a node is, apart from its sizes and addresses.
struct Formula {
  /// A Reduce is over all of its box, and is stored.
  Operation op;
  /// For each operand, how far from this point it is taken.
  llvm::SmallVector<Offset, 3> distances;
  /// The axes along which its value changes.
  AxisSet varies = 0;

  bool variesAlong(Axis axis) const { return (varies & bit(axis)) != 0; }
  bool isOutput() const { return op.kind == NodeKind::Store || op.kind == NodeKind::Reduce; }
};

struct Node : Formula {
  /// As in NestNode.
  uint64_t number = 0;
  /// Where a Test holds, or where an access, a Position or a Reduce has an element.
  Box box;
  /// The axes along which the box counts.
  AxisSet bounded = 0;
  /// Of an access or a Position. Here `shift` is the index at the start of the box.
  llvm::SmallVector<Coordinate, 3> at;
};

struct Stencil {
  Grid grid;
  /// The points at which something is stored.
  Box domain;
  /// Operands come before their users, in an order that follows from the outputs alone.
  std::vector<Node> nodes;
  /// The inputs, and then the outputs.
  std::vector<ArrayLayout> arrays;

  /// In elements.
  int64_t strideOf(const Node &access, Axis axis) const;
  /// That of the element at the start of the access's box.
  int64_t offsetOf(const Node &access) const;
  /// Whether an earlier load takes nearly the same elements, as where a torus's edges are not yet
  /// copies. They then come from memory only once.
  bool repeatsLoad(const Node &access) const;
  /// Whether it is a load of a new element at every point.
  bool isWholeLoad(const Node &node) const {
    return node.op.kind == NodeKind::Load && node.bounded == grid.all();
  }
};

/// A result of a stencil: a box of a value, or a total of all of it.
struct Output {
  mlir::Value value;
  /// For each axis of the value.
  llvm::SmallVector<Interval, 3> part;
  fuse::ReduceOp total;

  /// All of `value`; but of a slice or a total, the part of its operand.
  static Output of(mlir::Value value);
};

/// `ops` are in order, and use nothing else but `inputs`. Nothing if they are no stencil, or one
/// that would have to compute too much again. The caller fills in the arrays.
std::optional<Stencil> buildStencil(llvm::ArrayRef<mlir::Operation *> ops, mlir::ValueRange inputs,
                                    llvm::ArrayRef<Output> outputs);

/// Fails, with a diagnostic, on a body that the fusion pass would not have made.
mlir::FailureOr<Stencil> buildStencil(fuse::FusionOp fusion, std::vector<ArrayLayout> arrays);

} // namespace fusec::compiler::stencil
