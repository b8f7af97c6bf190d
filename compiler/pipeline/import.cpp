// Turns a traced graph into the fuse dialect, an op for each node.
#include "compiler/pipeline/import.h"

#include "compiler/pipeline/limits.h"
#include "compiler/pipeline/own_call.h"
#include "dialects/fuse/control.h"
#include "runtime/core/errors.h"

namespace fusec::compiler {
namespace {

using namespace mlir;

/// The bounds of the slice of `array` that has this shape, from a node's starts and steps.
SmallVector<int64_t> boundsOf(const Node &node, Value array, ArrayRef<int64_t> shape) {
  SmallVector<fuse::Range> ranges;
  for (auto [axis, count] : llvm::enumerate(shape))
    ranges.push_back({node.numbers[2 * axis], node.numbers[2 * axis + 1], count});
  return fuse::boundsOf(ranges, fuse::shapeOf(array));
}

Value importPad(ImplicitLocOpBuilder &builder, Type type, const Node &node, ValueRange operands) {
  std::array<SmallVector<int64_t>, 2> sides;
  for (auto [position, width] : llvm::enumerate(node.numbers))
    sides[position % 2].push_back(width);
  return fuse::PadOp::create(builder, type, operands[0], operands[1], sides[0], sides[1]);
}

/// A complex constant has the bits of each part.
Value importConstant(ImplicitLocOpBuilder &builder, const Node &node) {
  SmallVector<Value> parts = llvm::map_to_vector(node.numbers, [&](int64_t bits) -> Value {
    return fuse::ConstantOp::create(builder, real_dtype(node.dtype), static_cast<uint64_t>(bits));
  });
  if (!is_complex(node.dtype))
    return parts.front();
  return fuse::MapOp::create(builder, fuse::MapKind::Complex, ValueRange(parts));
}

FailureOr<SmallVector<Value>> importNodes(ImplicitLocOpBuilder &builder, const Graph &graph,
                                          OwnCalls &calls);

Value importScan(ImplicitLocOpBuilder &builder, Type type, const Node &node, ValueRange operands,
                 OwnCalls &calls) {
  auto scan = fuse::ScanOp::create(builder, type, operands, node.numbers[0], node.numbers[1],
                                   node.numbers[2] != 0);
  Block &body = scan.getCombiner().emplaceBlock();
  for (Value input : llvm::concat<Value>(operands, operands))
    body.addArgument(fuse::arrayType(builder.getContext(), fuse::dtypeOf(input), {}),
                     scan.getLoc());
  auto inner = ImplicitLocOpBuilder::atBlockEnd(scan.getLoc(), &body);
  fuse::YieldOp::create(inner,
                        importNodes(inner, *node.body, calls).value_or(SmallVector<Value>()));
  return scan;
}

Operation *createControl(ImplicitLocOpBuilder &builder, const Node &node, ValueRange operands) {
  auto count = static_cast<unsigned>(node.body->outputs.size());
  if (node.opcode == Opcode::Cond)
    return fuse::CondOp::create(builder, count, operands.drop_back(), operands.back());
  ValueRange state = operands.take_front(count), captures = operands.drop_front(count);
  if (node.opcode == Opcode::While)
    return fuse::WhileLoopOp::create(builder, state, captures);
  return fuse::ForLoopOp::create(builder, node.numbers[0], state, captures);
}

/// Gives the first result, which stands for them all.
Value importControl(ImplicitLocOpBuilder &builder, const Node &node, ValueRange operands,
                    OwnCalls &calls) {
  Operation *op = createControl(builder, node, operands);
  const std::array graphs{node.body.get(), node.otherwise.get()};
  for (auto [region, graph] : llvm::zip(op->getRegions(), graphs)) {
    auto inner = ImplicitLocOpBuilder::atBlockEnd(op->getLoc(), &region.front());
    FailureOr<SmallVector<Value>> yielded = importNodes(inner, *graph, calls);
    if (failed(yielded))
      return {};
    fuse::YieldOp::create(inner, *yielded);
  }
  return succeeded(cast<fuse::ControlOp>(op).inferResults()) ? op->getResult(0) : Value();
}

Value importLaunch(ImplicitLocOpBuilder &builder, const Node &node, ValueRange operands,
                   OwnCalls &calls) {
  auto types = llvm::map_to_vector(operands.take_front(node.numbers[0]), [&](Value array) -> Type {
    return fuse::arrayType(builder.getContext(), fuse::dtypeOf(array), fuse::shapeOf(array));
  });
  calls.push_back(node.call);
  return fuse::LaunchOp::create(builder, types, node.call->name, std::ssize(calls) - 1,
                                node.numbers[1], operands)
      .getResult(0);
}

Value importNode(ImplicitLocOpBuilder &builder, const Node &node, ValueRange operands,
                 OwnCalls &calls) {
  RankedTensorType type = fuse::arrayType(builder.getContext(), node.dtype, node.shape);
  ArrayRef<int64_t> numbers = node.numbers;
  switch (node.opcode) {
  case Opcode::Argument: {
    Block *block = builder.getBlock();
    return numbers[0] < block->getNumArguments() ? block->getArgument(numbers[0]) : Value();
  }
  case Opcode::Constant:
    return importConstant(builder, node);
  case Opcode::Iota:
    return fuse::IotaOp::create(builder, type, type.getElementType(), node.shape, ValueRange(),
                                nullptr);
  case Opcode::Map:
    return fuse::MapOp::create(builder, type, static_cast<fuse::MapKind>(node.kind), operands);
  case Opcode::Cast:
    return fuse::CastOp::create(builder, type, operands[0], type.getElementType());
  case Opcode::Reduce:
    return fuse::ReduceOp::create(builder, type, static_cast<fuse::ReduceKind>(node.kind),
                                  operands[0], builder.getDenseI64ArrayAttr(numbers),
                                  node.shape.size() == fuse::shapeOf(operands[0]).size(),
                                  node.correction == 0 ? FloatAttr()
                                                       : builder.getF64FloatAttr(node.correction));
  case Opcode::Softmax:
    return fuse::SoftmaxOp::create(builder, type, operands[0], numbers[0]);
  case Opcode::Broadcast:
    return fuse::BroadcastOp::create(builder, type, operands[0], node.shape, ValueRange(), nullptr);
  case Opcode::Slice:
    return fuse::SliceOp::create(builder, type, operands[0],
                                 ArrayRef<int64_t>(boundsOf(node, operands[0], node.shape)));
  case Opcode::Transpose:
    return fuse::TransposeOp::create(builder, type, operands[0], numbers);
  case Opcode::Reshape:
    return fuse::ReshapeOp::create(builder, type, operands[0], node.shape, ValueRange(), nullptr);
  case Opcode::Roll:
    return fuse::RollOp::create(builder, type, operands[0], numbers[0], numbers[1]);
  case Opcode::Pad:
    return importPad(builder, type, node, operands);
  case Opcode::Concat:
    return fuse::ConcatOp::create(builder, type, operands, numbers[0]);
  case Opcode::Update:
    return fuse::UpdateOp::create(
        builder, type, operands[0], operands[1],
        ArrayRef<int64_t>(boundsOf(node, operands[0], fuse::shapeOf(operands[1]))));
  case Opcode::Gather:
    return fuse::GatherOp::create(builder, type, operands[0], operands[1], numbers[0]);
  case Opcode::Scatter:
    return fuse::ScatterOp::create(builder, type, static_cast<fuse::ScatterKind>(node.kind),
                                   operands[0], operands[1], operands[2],
                                   operands.size() > 3 ? operands[3] : Value(), numbers[0]);
  case Opcode::Compact:
    return fuse::CompactOp::create(builder, type, operands[0], operands[1], numbers[0]);
  case Opcode::Count:
    return fuse::CountOp::create(builder, type, operands[0]);
  case Opcode::Cumulative:
    return fuse::CumulativeOp::create(builder, type, static_cast<fuse::ReduceKind>(node.kind),
                                      operands[0], numbers[0]);
  case Opcode::Scan:
    return importScan(builder, type, node, operands, calls);
  case Opcode::Sort:
    return fuse::SortOp::create(builder, type, operands[0], numbers[0], numbers[1] != 0,
                                numbers[2] != 0);
  case Opcode::Search:
    return fuse::SearchOp::create(builder, type, operands[0], operands[1], numbers[0] != 0);
  case Opcode::Random:
    return fuse::RandomOp::create(builder, type, static_cast<fuse::RandomKind>(node.kind),
                                  type.getElementType(), operands[0], operands[1], node.shape,
                                  ValueRange(), nullptr);
  case Opcode::Matmul:
    return fuse::MatmulOp::create(builder, type, operands[0], operands[1], numbers[0] != 0);
  case Opcode::Loop:
  case Opcode::While:
  case Opcode::Cond:
    return importControl(builder, node, operands, calls);
  case Opcode::Launch:
    return importLaunch(builder, node, operands, calls);
  case Opcode::Empty:
    return fuse::EmptyOp::create(builder, type);
  case Opcode::Member:
    return operands[0].getDefiningOp()->getResult(numbers[0]);
  case Opcode::Place:
    return operands[0];
  }
  return {};
}

/// Fills the block that the builder stands in, and gives the graph's outputs.
FailureOr<SmallVector<Value>> importNodes(ImplicitLocOpBuilder &builder, const Graph &graph,
                                          OwnCalls &calls) {
  MLIRContext *context = builder.getContext();
  SmallVector<Value> values, results;
  auto valueAt = [&](int node) {
    return node >= 0 && node < std::ssize(values) ? values[node] : Value();
  };
  auto broken = [&] {
    return builder.emitError("the graph refers to a node or an argument that it does not have");
  };
  for (const Node &node : graph.nodes) {
    builder.setLoc(node.file ? Location(FileLineColLoc::get(context, node.file, node.line, 0))
                             : UnknownLoc::get(context));
    SmallVector<Value> operands = llvm::map_to_vector(node.operands, valueAt);
    if (llvm::is_contained(operands, Value()))
      return broken();
    values.push_back(importNode(builder, node, operands, calls));
  }
  for (const Output &output : graph.outputs)
    if (!results.emplace_back(valueAt(output.node)))
      return broken();
  return results;
}

/// Adds the graph's ops to `count`.
void checkLimits(const Graph &graph, int depth, size_t &count) {
  if (depth > kMaxNesting)
    rt::usageError("loops and branches are nested more than {} deep.", kMaxNesting);
  if ((count += graph.nodes.size()) > kMaxOps)
    rt::usageError("the program has more than {} ops. Write its repeats as a for_loop.", kMaxOps);
  for (const Node &node : graph.nodes)
    for (const Graph *inner : {node.body.get(), node.otherwise.get()})
      if (inner)
        checkLimits(*inner, depth + 1, count);
}

} // namespace

OwningOpRef<ModuleOp> importGraph(MLIRContext &context, const Graph &graph,
                                  ArrayRef<rt::Parameter> parameters, OwnCalls &calls) {
  size_t count = 0;
  checkLimits(graph, 0, count);
  context.loadDialect<func::FuncDialect, fuse::FuseDialect>();
  Location nowhere = UnknownLoc::get(&context);
  ImplicitLocOpBuilder builder(nowhere, &context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(nowhere);
  builder.setInsertionPointToEnd(module->getBody());
  SmallVector<Type> placeholders(parameters.size(), builder.getNoneType());
  auto function =
      func::FuncOp::create(builder, graph.name, builder.getFunctionType(placeholders, {}));
  builder.setInsertionPointToEnd(function.addEntryBlock());
  fuse::setParameters(function, parameters);

  FailureOr<SmallVector<Value>> results = importNodes(builder, graph, calls);
  if (failed(results))
    return nullptr;
  SmallVector<DictionaryAttr> attributes;
  for (const Output &output : graph.outputs) {
    NamedAttrList list;
    if (output.into)
      list.set(fuse::kIntoAttr, builder.getI64IntegerAttr(*output.into));
    attributes.push_back(list.getDictionary(&context));
  }
  func::ReturnOp::create(builder, nowhere, *results);
  function.setFunctionType(builder.getFunctionType(function.front().getArgumentTypes(),
                                                   ValueRange(*results).getTypes()));
  function.setAllResultAttrs(attributes);
  return module;
}

} // namespace fusec::compiler
