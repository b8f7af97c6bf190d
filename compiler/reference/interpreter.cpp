// Numbers a block's values, and runs its ops in order between reading and writing host memory.
#include "compiler/reference/interpreter.h"

#include "dialects/fuse/control.h"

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
    Instruction &instruction = interpreter->instructions.emplace_back();
    if (llvm::isa<fuse::ControlOp>(op)) {
      instruction.control = controlOf(&op);
      if (!instruction.control)
        return nullptr;
    } else {
      instruction.semantics = semanticsOf(&op);
      if (!instruction.semantics) {
        op.emitOpError("is not a primitive that the reference interpreter runs");
        return nullptr;
      }
    }
    for (mlir::Value operand : op.getOperands())
      instruction.operands.push_back(numbers[operand]);
    llvm::for_each(op.getResults(), define);
  }
  for (mlir::Value result : block.getTerminator()->getOperands())
    interpreter->outputs.push_back(edgeOf(result));
  return interpreter;
}

void Interpreter::run(std::span<const HostView> arguments, std::span<const HostView> results,
                      rt::Fault *fault) const {
  std::vector<Elements> values;
  for (auto [edge, view] : llvm::zip_equal(inputs, arguments))
    values.push_back(useCounts[edge.value] > 0 ? read(edge, view) : Elements());
  values = evaluate(std::move(values), {{}, fault});
  for (auto [edge, view, elements] : llvm::zip_equal(outputs, results, values))
    write(edge, view, elements);
}

std::vector<Elements> Interpreter::evaluate(std::vector<Elements> values, Operands rest) const {
  values.reserve(useCounts.size());
  for (const Elements *argument : rest.values)
    values.push_back(*argument);
  std::vector<size_t> usesLeft = useCounts;
  for (const Instruction &instruction : instructions) {
    std::vector<const Elements *> operands;
    for (size_t operand : instruction.operands)
      operands.push_back(&values[operand]);
    if (instruction.control)
      llvm::move(instruction.control({operands, rest.fault}), std::back_inserter(values));
    else
      values.push_back(instruction.semantics({operands, rest.fault}));
    for (size_t operand : instruction.operands)
      if (--usesLeft[operand] == 0)
        values[operand] = Elements();
  }

  std::vector<Elements> results;
  for (const Edge &edge : outputs) {
    Elements &value = values[edge.value];
    results.push_back(--usesLeft[edge.value] == 0 ? std::move(value) : Elements(value));
  }
  return results;
}

Interpreter::Control Interpreter::controlOf(mlir::Operation *op) {
  std::vector<std::shared_ptr<const Interpreter>> blocks;
  for (mlir::Region &region : op->getRegions())
    if (!blocks.emplace_back(create(region.front())))
      return nullptr;
  if (llvm::isa<fuse::CondOp>(op))
    return [blocks](Operands operands) {
      const bool holds = operands.values.back()->front() != 0;
      operands.values = operands.values.first(operands.values.size() - 1);
      return blocks[holds ? 0 : 1]->evaluate({}, operands);
    };

  auto counted = llvm::dyn_cast<fuse::ForLoopOp>(op);
  const std::optional<int64_t> count = counted ? std::optional(counted.getCount()) : std::nullopt;
  return [body = blocks.front(), count](Operands operands) {
    std::vector<Elements> state;
    for (const Elements *first : operands.values.first(body->outputs.size()))
      state.push_back(*first);
    operands.values = operands.values.subspan(state.size());
    for (int64_t turn = 0; count ? turn < *count : state.front().front() != 0; ++turn) {
      if (count)
        state.insert(state.begin(), Elements{static_cast<fuse::Bits>(turn)});
      state = body->evaluate(std::move(state), operands);
    }
    return state;
  };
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
