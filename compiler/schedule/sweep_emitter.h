// The work of a sweep on the points that a thread has at once, whichever way it came by them.
// Accumulators are passed around as flat lists: for each reduction, for each point, its tuple.
#pragma once

#include "compiler/schedule/combiner.h"
#include "compiler/schedule/point_emitter.h"

namespace fusec::compiler {

class SweepEmitter : public PointEmitter {
public:
  using PointEmitter::PointEmitter;
  using Nodes = llvm::ArrayRef<int>;
  using Points = llvm::ArrayRef<Point>;

  /// The nodes that a sweep computes or uses, operands first.
  llvm::SmallVector<int> neededBy(const Sweep &sweep) const;
  /// Those of them that are the same all along a row.
  llvm::SmallVector<int> ofRowsAlone(const Sweep &sweep) const;
  /// Starts the loads among the nodes.
  void loadAll(Nodes nodes, Points points, bool gathers = true);
  /// Computes what a sweep needs that is the same in every column.
  void hoist(const Sweep &sweep, Points rows);
  /// Every load that a patch's stores depend on comes before the first of them.
  void storeAll(Nodes stores, Points points);

  std::vector<Combiner> combiners(Nodes reductions, size_t points);
  Values identities(Nodes reductions, size_t points);
  /// Takes the columns into each row's accumulators, and makes the sweep's stores. In a form that
  /// scans, the columns must be the thread's alone, and valid.
  Values visit(const Sweep &sweep, mlir::ValueRange totals, Points rows,
               llvm::ArrayRef<Patch> columns);
  /// Takes the rows into each column's accumulators, which it takes off the front of `totals`.
  Values cross(const Sweep &sweep, mlir::ValueRange &totals, Points rows,
               llvm::ArrayRef<Patch> columns);
  /// Gives the reductions their results, and the scans their last elements.
  void finishAll(Nodes reductions, Points points, mlir::ValueRange totals);

  /// The tuple of a scan, or of a reduction beside one, for this point alone.
  Values elementAt(int reduction, const Point &point);

  /// The values of some loads, packed into vectors to be carried elsewhere.
  Values pack(Nodes loads, Points points);
  llvm::SmallVector<mlir::Type> packedTypes(Nodes loads, size_t points);
  void unpack(Nodes loads, Points points, mlir::ValueRange vectors);

private:
  Values scanInOrder(const Sweep &sweep, mlir::ValueRange totals, Points rows,
                     llvm::ArrayRef<Patch> columns);
  Batch batchOf(int reduction, Points points, mlir::Value valid);
  /// How many of a load's values go into one vector.
  size_t packedLanes(int load, size_t points) const;
};

/// Fills the kernel that the builder stands in.
void emitForGpu(KernelBuilder &builder, const Form &form);
void emitScanForGpu(KernelBuilder &builder, const Form &form);
void emitForCpu(KernelBuilder &builder, const Form &form);

} // namespace fusec::compiler
