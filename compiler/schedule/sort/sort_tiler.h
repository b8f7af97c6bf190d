// What the choosers of a sort's kernels share. A sort moves single points, so its threads hold no
// vectors and no dims: they evaluate the producer and the consumer at run-time rows and columns.
#pragma once

#include "compiler/schedule/schedule.h"

#include "llvm/ADT/Twine.h"

namespace fusec::compiler {

/// A launch while it is being made.
class SortCall : public KernelCall {
public:
  SortForm &sort() { return *form.sort; }

  /// A new parameter as wide as the kernel's indices.
  Number passed(int64_t value);
  /// A new parameter that points to the scratch.
  int pointer(const ArrayLayout &scratch, bool written);
  /// Sets more shared memory aside, and gives its start.
  int64_t share(int64_t bytes);

private:
  int parameter(ParameterType type, const rt::KernelArgument &argument);
};

class SortTiler {
public:
  SortTiler(const Nest &nest, const CostModel &cost, Schedule &schedule);

  /// A launch with no geometry yet. Unless it produces or consumes, its kernel does not depend on
  /// the nest, and serves every sort of such keys.
  SortCall begin(SortKernel kernel, bool produces, bool consumes) const;
  /// Appends it to the schedule.
  void finish(SortCall call, int64_t blocks, const llvm::Twine &algorithm, const llvm::Twine &work);

  ArrayLayout allocate(DType dtype, int64_t elements);
  /// Makes the indices of all later launches wide enough for so many elements.
  void reach(int64_t elements);
  bool isWide() const { return wide; }

  /// The most points, a power of two up to `limit`, that a thread can evaluate at once, for its
  /// registers and the length of its code.
  int affordablePoints(int limit) const;
  /// Whether the consumer writes an array that the producer reads.
  bool writesInPlace() const;

  const int64_t rows, columns;
  const CostModel &cost;
  const rt::Target &target;
  /// What all the kernels have in common.
  SortForm sort;
  /// Whether neighbours in memory belong to different rows.
  bool rowsAdjacent = false;

private:
  Tiled tiled;
  Burden burden;
  Schedule &schedule;
  bool wide = false;
};

/// Returns whether the rows fit in a block.
bool tileNetwork(SortTiler &tiler);
void tileRadix(SortTiler &tiler);
void tileRadixForCpu(SortTiler &tiler);

} // namespace fusec::compiler
