// Where a thread of a stencil stands, and its accesses to the device's memory.
#pragma once

#include "compiler/schedule/point_emitter.h"

namespace fusec::compiler::stencil {

/// A point near a thread's patch, in a row that counts from the turn that Places has.
struct Site {
  Offset at{};
  /// If set, a position along x that stands for the patch's first.
  mlir::Value x;
};

class Places : public PointEmitter {
public:
  using Value = mlir::Value;

  /// The builder must stand in the kernel's entry block.
  Places(KernelBuilder &builder, const Form &form);

  Value constant(int64_t value) { return builder.integer(indexType(), value); }
  /// As i32: how many turns the block has made before the trip's turn number `step`.
  Value turnsSoFar(int64_t step);
  /// From the start of a node's box. Only the border wraps it around a period.
  Value indexIn(const SizedNode &node, Axis axis, const Site &site, Body body = kBorder);
  Value isInside(const SizedNode &node, const Site &site);
  Value isInside(const SizedNode &node, Axis axis, const Site &site, Value given = nullptr);
  /// Whether this block is the one that stores an output there.
  Value owns(const SizedNode &output, const Site &site);

  /// The vector that starts at the site, with zeros outside the node's box.
  Values load(const SizedNode &node, const Site &site);
  void prefetch(const SizedNode &node, const Site &site);
  /// Stores one line of the patch.
  void store(const SizedNode &node, const Site &site, mlir::ValueRange line);

  /// These three are for shared memory. Lines lie with the same vector of all threads side by side.
  Values readVector(DType dtype, int width, Value start, Value offset);
  void writeLine(DType dtype, mlir::ValueRange line, Value start);
  Values readLine(DType dtype, int64_t points, Value start, Value owner);

  const StencilForm &stencil;
  /// As i32: the thread in its block, and its place along each axis.
  Value thread;
  std::array<Value, 3> inBlock;
  /// The position of the block's first thread; along z, its first turn.
  std::array<Value, 3> corner;
  /// How many points or rows it stores.
  std::array<Value, 3> owned;
  /// These two change as the loops are emitted.
  Value turn;
  Body body = kBorder;

private:
  Value position(Axis axis, const Site &site);
  Value offsetOf(const SizedNode &node, const Site &site);
  mlir::Type vectorType(DType dtype, int width);
  Value vectorOf(mlir::ValueRange elements);
  Values elementsOf(Value vector, DType dtype, int width);

  /// The position of the patch's first point.
  std::array<Value, 3> first;
};

} // namespace fusec::compiler::stencil
