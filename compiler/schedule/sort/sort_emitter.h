// What the kernels of a sort share: its keys as unsigned integers, its producer and its consumer.
//
// A key's code keeps all its bits, and codes are in the order of their keys:
//
//   -inf ... -0 +0 ... +inf, NaNs of either sign
//
// Its ordinal is its code, except that the zeros have the same one, and so have all NaNs.
#pragma once

#include "compiler/schedule/sweep_emitter.h"

namespace fusec::compiler {

/// A key, and the point at which it is produced or consumed.
struct SortElement {
  mlir::Value row, column;
  /// The column that it came from is set only if the consumer reads that.
  mlir::Value code, position;
};
using SortElements = llvm::SmallVector<SortElement, 0>;

class SortEmitter : public SweepEmitter {
public:
  SortEmitter(KernelBuilder &builder, const Form &form);

protected:
  using Value = mlir::Value;

  /// Sets the elements' codes and positions. One beyond its row gets the greatest code.
  void produce(llvm::MutableArrayRef<SortElement> elements);
  /// Makes the nest's stores at those of the elements that are within their rows.
  void consume(llvm::ArrayRef<SortElement> elements);

  Value ordinal(Value code);
  /// As an i32.
  Value digit(Value code, Value shift);
  /// For floats, the lower of the zeros' codes and the lowest of the NaNs'.
  int64_t zeroCode() const { return static_cast<int64_t>(infinity); }
  int64_t nanCode() const { return static_cast<int64_t>(2 * infinity + 2); }

  /// The element at an offset in the scratch; its position only if asked for.
  SortElement loadScratch(Value offset, bool withPosition);
  void storeScratch(const SortElement &element, Value offset);
  /// Where an entry of a row's counts starts; see RadixForm.
  Value countsAt(Value row, Value entry);

  Value int32(int64_t value) { return builder.integer(builder.getI32Type(), value); }
  Value int32(const Number &of) { return number(of, builder.getI32Type()); }
  Value toIndex(Value value) { return builder.resize(value, indexType()); }
  Value plane(const Number &start) { return builder.shared(int32(start)); }

  const SortForm &sort;
  const RadixForm &radix;
  /// A code is zero-extended to at least 32 bits. `positionType` is null if there are none.
  mlir::Type codeType, positionType;

private:
  /// A point for each element, which lasts as long as `patches`.
  llvm::SmallVector<Point> pointsAt(llvm::ArrayRef<SortElement> elements,
                                    std::vector<Patch> &patches);
  Value encode(Value key);
  Value decode(Value code);

  /// An integer as wide as a key.
  mlir::Type bitsType;
  /// The bits of the key's sign, and of infinity if it is a float.
  uint64_t sign, infinity;
  /// The Sort node.
  int root;
};

/// Each fills the kernel that the builder stands in.
void emitNetwork(KernelBuilder &builder, const Form &form);
void emitRadix(KernelBuilder &builder, const Form &form);
void emitSortForCpu(KernelBuilder &builder, const Form &form);

} // namespace fusec::compiler
