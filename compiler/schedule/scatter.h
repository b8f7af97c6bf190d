// How the values of a scatter reach their elements.
#pragma once

#include "compiler/schedule/point_emitter.h"

namespace fusec::compiler {

class ScatterEmitter {
public:
  ScatterEmitter(KernelBuilder &builder, PointEmitter &emitter, const Form &form,
                 const NodeForm &node);

  /// The offset is from the pointer of the node's stream. If the scatter combines, all the lanes of
  /// the warp must arrive.
  void send(mlir::Value value, mlir::Value offset, mlir::Value mask);

  /// All the threads of a block do these, before its first point and after its last. A barrier must
  /// come between either and the points.
  void clearBins();
  void sendBins();

private:
  using Value = mlir::Value;

  Value combine(Value a, Value b);
  void atomic(Value value, Value pointer, Value offset, Value mask);
  /// Combines the values of neighbouring lanes that have one offset into the last of them, and
  /// masks the others off.
  void mergeRuns(Value &value, Value offset, Value &mask);
  void forEachSlot(llvm::function_ref<void(Value bins, Value slot, Value valid)> visit);

  KernelBuilder &builder;
  PointEmitter &emitter;
  const Form &form;
  const NodeForm &node;
  std::optional<fuse::MapKind> kind;
  Value destination;
};

} // namespace fusec::compiler
