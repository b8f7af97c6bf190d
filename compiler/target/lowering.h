// What the lowerings of all targets share. A target rewrites the simt ops into the llvm dialect by
// itself, and leaves the upstream dialects to convertToLlvm.
#pragma once

#include "dialects/simt/ops.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace fusec::compiler {

/// A simt.load or a simt.store whose pointer is already an !llvm.ptr.
struct Access {
  mlir::Value pointer, offset, mask;
  /// Null for a load.
  mlir::Value stored;
  mlir::Type type;
  bool invariant = false;

  int bytes() const;
  mlir::Value address(mlir::ImplicitLocOpBuilder &builder) const;
  /// A plain llvm.load or llvm.store. Gives the value loaded, if any.
  mlir::Value perform(mlir::ImplicitLocOpBuilder &builder, mlir::Value address) const;
};

/// The read that a simt.atomic starts with.
inline Access readOf(simt::AtomicOp op) {
  return {op.getPointerMutable().get(), op.getOffset(), op.getMask(), nullptr, op.getType()};
}

inline Access readOf(simt::CompareExchangeOp op) {
  return {op.getPointerMutable().get(), op.getOffset(), nullptr, nullptr, op.getType()};
}

/// Fails with a diagnostic at the first simt.atomic that a GPU cannot do.
mlir::LogicalResult checkAtomics(mlir::Operation *root);

/// Makes what replaces an op, just before it, and gives its result, if it has one.
template <class Op>
using Replacement = llvm::function_ref<mlir::Value(mlir::ImplicitLocOpBuilder &, Op)>;

template <class Op>
void replaceEach(mlir::Operation *root, Replacement<Op> replacement) {
  root->walk([&](Op op) {
    mlir::ImplicitLocOpBuilder builder(op.getLoc(), op);
    if (mlir::Value result = replacement(builder, op))
      op->getResult(0).replaceAllUsesWith(result);
    op.erase();
  });
}

/// `replacement` gives the words that some reads find, once none of them is zero.
void replaceAwaits(mlir::Operation *root,
                   llvm::function_ref<llvm::SmallVector<mlir::Value>(mlir::ImplicitLocOpBuilder &,
                                                                     llvm::ArrayRef<Access>)>
                       replacement);
void replaceAccesses(mlir::Operation *root, Replacement<const Access &> replacement);

/// Reads one of the 8-byte slots that start at `slots`.
mlir::Value loadSlot(mlir::ImplicitLocOpBuilder &builder, mlir::Type type, mlir::Value slots,
                     mlir::LLVM::GEPArg position);

/// Calls a function that is defined elsewhere, declaring it on first use. `result` may be null.
mlir::Value callExternal(mlir::ImplicitLocOpBuilder &builder, const llvm::Twine &name,
                         mlir::Type result, mlir::ValueRange arguments);

/// The address of an array of these values, which have one size. It is allocated at the entry, and
/// so not at each turn of a loop.
mlir::Value onStack(mlir::ImplicitLocOpBuilder &builder, mlir::ValueRange values);
/// Replaces each simt.print by a call of `function`, which is like CUDA's vprintf.
void lowerPrints(mlir::gpu::GPUModuleOp module, llvm::StringRef function);

/// C's name for a maths function on this type: "exp" or "expf".
std::string libmName(llvm::StringRef function, mlir::Type type);

/// Converts scf, arith, math and vector, and whatever `addPatterns` knows.
mlir::LogicalResult
convertToLlvm(mlir::gpu::GPUModuleOp module,
              llvm::function_ref<void(mlir::LLVMTypeConverter &, mlir::RewritePatternSet &)>
                  addPatterns = {});

} // namespace fusec::compiler
