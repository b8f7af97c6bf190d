// The reference interpreter: the oracle for every other device, and their fallback.
#pragma once

#include "compiler/reference/semantics.h"

#include <memory>

namespace mlir {
class Block;
class Operation;
} // namespace mlir

namespace fusec::compiler {

/// An argument or a result on the host. Its dtype and shape are those that the block gives it.
struct HostView {
  /// The first element.
  void *data = nullptr;
  /// In elements. If there are none, the view is row-major.
  Strides strides;
  /// The value of an argument that is a scalar, which needs no `data`.
  uint64_t bits = 0;
};

/// Runs a block op by op. It holds nothing of MLIR's, so it may outlive the context, and it may run
/// on several threads at once.
class Interpreter {
public:
  /// From the body of a function or of a fusion, after fuse-decompose. Null, after a diagnostic, if
  /// it holds an op that is not primitive.
  static std::shared_ptr<const Interpreter> create(mlir::Block &block);

  /// Reads every argument before it writes any result, so they may overlap. Values take 8 bytes an
  /// element until their last use; std::bad_alloc is thrown if that is too much. An index that is
  /// out of range gives 0, and is reported in `fault` if there is one.
  void run(std::span<const HostView> arguments, std::span<const HostView> results,
           rt::Fault *fault = nullptr) const;

private:
  /// An argument or a result of the block. Values are numbered: the arguments, then the ops'
  /// results.
  struct Edge {
    size_t value;
    DType dtype;
    Shape shape;
    bool scalar;
  };
  /// Gives all the results of a loop or a branch.
  using Control = std::function<std::vector<Elements>(Operands)>;
  /// An op with one result, or else one with blocks.
  struct Instruction {
    Semantics semantics;
    Control control;
    std::vector<size_t> operands;
  };

  /// Empty, after a diagnostic, if a block holds an op that is not primitive.
  static Control controlOf(mlir::Operation *op);
  /// The block's results, from its arguments: `values`, and then copies of `rest`.
  [[nodiscard]] std::vector<Elements> evaluate(std::vector<Elements> values, Operands rest) const;

  static Elements read(const Edge &edge, const HostView &view);
  static void write(const Edge &edge, const HostView &view, const Elements &elements);

  std::vector<Edge> inputs;
  std::vector<Instruction> instructions;
  std::vector<Edge> outputs;
  /// For each value, how many operands and results it is.
  std::vector<size_t> useCounts;
};

} // namespace fusec::compiler
