// Numbers a block's values, and runs its ops in order between reading and writing host memory.
#include "compiler/reference/interpreter.h"

#include "dialects/fuse/ops.h"

#include <bit>
#include <cstring>

namespace fusec::compiler {
namespace {

static_assert(std::endian::native == std::endian::little,
              "an element is the low bytes of its Bits");

Layout layoutOf(const Shape &shape, const HostView &view) {
  return view.strides.empty() ? Layout::rowMajor(shape) : Layout{shape, view.strides};
}

std::byte *addressOf(const HostView &view, int64_t position, DType dtype) {
  return static_cast<std::byte *>(view.data) + position * itemsize(dtype);
}

} // namespace

std::shared_ptr<const Interpreter> Interpreter::create(mlir::Block &block) {
  auto interpreter = std::make_shared<Interpreter>();
  llvm::DenseMap<mlir::Value, size_t> numbers;
  auto define = [&](mlir::Value value) {
    numbers[value] = interpreter->useCounts.size();
    interpreter->useCounts.push_back(value.getNumUses());
  };
  auto edgeOf = [&](mlir::Value value) {
    return Edge{numbers[value], fuse::dtypeOf(value), fuse::shapeOf(value), fuse::isScalar(value)};
  };

  for (mlir::Value argument : block.getArguments()) {
    define(argument);
    interpreter->inputs.push_back(edgeOf(argument));
  }
  for (mlir::Operation &op : block.without_terminator()) {
    Instruction &instruction =
        interpreter->instructions.emplace_back(Instruction{semanticsOf(&op)});
    if (!instruction.semantics) {
      op.emitOpError("is not a primitive that the reference interpreter runs");
      return nullptr;
    }
    for (mlir::Value operand : op.getOperands())
      instruction.operands.push_back(numbers[operand]);
    define(op.getResult(0));
  }
  for (mlir::Value result : block.getTerminator()->getOperands())
    interpreter->outputs.push_back(edgeOf(result));
  return interpreter;
}

void Interpreter::run(std::span<const HostView> arguments, std::span<const HostView> results,
                      rt::Fault *fault) const {
  std::vector<Elements> values;
  values.reserve(useCounts.size());
  for (auto [edge, view] : llvm::zip_equal(inputs, arguments))
    values.push_back(useCounts[edge.value] > 0 ? read(edge, view) : Elements());

  std::vector<size_t> usesLeft = useCounts;
  for (const Instruction &instruction : instructions) {
    std::vector<const Elements *> operands;
    for (size_t operand : instruction.operands)
      operands.push_back(&values[operand]);
    values.push_back(instruction.semantics({operands, fault}));
    for (size_t operand : instruction.operands)
      if (--usesLeft[operand] == 0)
        values[operand] = Elements();
  }

  for (auto [edge, view] : llvm::zip_equal(outputs, results))
    write(edge, view, values[edge.value]);
}

Elements Interpreter::read(const Edge &edge, const HostView &view) {
  if (edge.scalar)
    return {view.bits};
  Elements elements;
  elements.reserve(fuse::elementCount(edge.shape));
  layoutOf(edge.shape, view).forEach([&](int64_t position) {
    fuse::Bits bits = 0;
    std::memcpy(&bits, addressOf(view, position, edge.dtype), itemsize(edge.dtype));
    // Any byte but 0 is true.
    elements.push_back(edge.dtype == DType::Bool ? bits != 0 : bits);
  });
  return elements;
}

void Interpreter::write(const Edge &edge, const HostView &view, const Elements &elements) {
  const fuse::Bits *next = elements.data();
  layoutOf(edge.shape, view).forEach([&](int64_t position) {
    std::memcpy(addressOf(view, position, edge.dtype), next++, itemsize(edge.dtype));
  });
}

} // namespace fusec::compiler
