// From a traced kernel to the gpu dialect.
#pragma once

#include "compiler/pipeline/portable/traced_kernel.h"
#include "compiler/schedule/kernel_builder.h"

#include "llvm/ADT/DenseSet.h"

namespace fusec::compiler::portable {

/// All that is compiled in beside the kernel itself.
struct Variant {
  struct Argument {
    /// Of an array: its last stride is 1. Of a scalar: it is passed by value.
    bool isPlain = true;
    bool mayChange = false;
  };

  std::vector<Argument> arguments;
  /// The axes of the launch.
  int rank = 1;
  /// Whether offsets have 64 bits.
  bool wide = false;
  bool checked = false;
};

/// The kernel's parameters are, for each argument, a scalar's value or an array's address, extents
/// and strides; then the extents of the range; and then the Fault, if it is checked.
mlir::Operation *importKernel(mlir::OpBuilder &builder, const TracedKernel &kernel,
                              const Variant &variant, llvm::StringRef symbol);

/// The pointwise statements. Signed arithmetic is taken not to overflow, unless it is `checked`.
class Arithmetic {
public:
  Arithmetic(KernelBuilder &builder, bool checked) : builder(builder), checked(checked) {}

  /// `dtype` is that of the last operand.
  mlir::Value map(uint64_t kind, DType dtype, mlir::ValueRange operands);
  mlir::Value quotient(DType dtype, mlir::Value a, mlir::Value b);
  /// At the end: turns each product whose only use is a sum into an fma.
  void contract();

private:
  mlir::Value expand(uint64_t kind, DType dtype, mlir::ValueRange operands);

  KernelBuilder &builder;
  bool checked;
  /// Those that the user wrote, rather than a function's lowering.
  llvm::DenseSet<mlir::Value> products;
  llvm::SmallVector<mlir::Operation *> sums;
};

/// An argument or an array in shared memory, as the kernel has it.
struct View {
  mlir::Value pointer;
  Values extents, strides;
  DType dtype = DType::Float32;
  bool mayChange = true;
};

/// The statements that touch memory.
class Accesses {
public:
  /// Accesses are checked unless `fault` is null.
  Accesses(KernelBuilder &builder, const TracedKernel &kernel, mlir::Value fault)
      : builder(builder), kernel(kernel), fault(fault) {}

  /// Gives the statement's result, if it has one. `inBounds` turns false if it is skipped.
  mlir::Value emit(const Statement &statement, const View &view, mlir::ValueRange operands,
                   mlir::Value &inBounds);

private:
  mlir::Value perform(const Statement &statement, const View &view, mlir::Value offset,
                      mlir::ValueRange values);
  void report(const Statement &statement, mlir::ValueRange indices, mlir::ValueRange extents);

  KernelBuilder &builder;
  const TracedKernel &kernel;
  mlir::Value fault;
};

} // namespace fusec::compiler::portable
