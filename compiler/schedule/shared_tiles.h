// Loaded values that pass through shared memory: to wait for a later sweep, or to change threads.
#pragma once

#include "compiler/schedule/sweep_emitter.h"

namespace fusec::compiler {

/// Writes the form's parked loads at these points to shared memory, from byte `offset` on, and
/// returns where they end. Each thread reads back only its own, so no barrier is needed.
mlir::Value park(KernelBuilder &builder, SweepEmitter &emitter, const Form &form,
                 llvm::ArrayRef<Point> points, mlir::Value offset);
mlir::Value fetchParked(KernelBuilder &builder, SweepEmitter &emitter, const Form &form,
                        llvm::ArrayRef<Point> points, mlir::Value offset);

/// Makes the form's transposed loads with neighbouring threads along the rows, and hands each value
/// to the thread that has its point. `first` is where the block stands along each axis, and
/// `threads` where this thread stands in it.
void transposeLoads(KernelBuilder &builder, SweepEmitter &emitter, const Form &form,
                    std::array<mlir::Value, 2> first, std::array<mlir::Value, 2> threads,
                    llvm::ArrayRef<Patch> rows, llvm::ArrayRef<Patch> columns);

} // namespace fusec::compiler
