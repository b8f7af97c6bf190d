// Binds each `?` from the real arguments, and applies every op's rule again to the static shapes:
//
//   (%x: tensor<?x?xf32>), shapes=4x8  ->  (%x: tensor<4x8xf32>)
//
// Shapes that could have agreed, and do not, are reported here.
#include "compiler/simplify/function_pass.h"
#include "compiler/simplify/passes.h"
#include "dialects/fuse/control.h"
#include "runtime/core/shapes.h"

namespace fusec::compiler {
namespace {

using namespace mlir;

std::string describe(DType dtype, ArrayRef<int64_t> shape) {
  return std::string(name(dtype)) + " " + fuse::shapeText(shape);
}

LogicalResult checkArgument(func::FuncOp function, unsigned position, const rt::Parameter &given) {
  BlockArgument argument = function.getArgument(position);
  auto error = [&] { return emitError(argument.getLoc()) << "argument " << position << ": "; };
  if (fuse::dtypeOf(argument) != given.dtype ||
      !fuse::compatible(fuse::shapeOf(argument), given.shape))
    return error() << "expected " << describe(fuse::dtypeOf(argument), fuse::shapeOf(argument))
                   << ", but got " << describe(given.dtype, given.shape) << ".";
  if (fuse::Checked<Shape> shape = fuse::checkShape(given.shape); !shape)
    return error() << shape.error();
  return success();
}

LogicalResult inferAgain(InferTypeOpInterface op) {
  SmallVector<Type, 1> types;
  if (failed(op.inferReturnTypes(op->getContext(), op->getLoc(), op->getOperands(),
                                 op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
                                 op->getRegions(), types)))
    return failure();
  op->getResult(0).setType(types.front());
  return success();
}

LogicalResult inferAll(Block &body) {
  for (Operation &op : body) {
    if (auto inferred = dyn_cast<InferTypeOpInterface>(op);
        inferred && failed(inferAgain(inferred)))
      return failure();
    if (auto control = dyn_cast<fuse::ControlOp>(op)) {
      control.inferParameters();
      for (Region &region : op.getRegions())
        if (failed(inferAll(region.front())))
          return failure();
      if (failed(control.inferResults()))
        return failure();
    }
  }
  return success();
}

LogicalResult checkOverwrites(func::FuncOp function) {
  Operation *exit = function.front().getTerminator();
  for (auto [position, result] : llvm::enumerate(exit->getOperands())) {
    std::optional<int> into = fuse::intoOf(function, position);
    if (!into)
      continue;
    Value target = function.getArgument(*into);
    auto error = [&] {
      return emitError(exit->getLoc())
             << "result " << position << " cannot overwrite argument " << *into;
    };
    if (fuse::isScalar(target))
      return error() << ", which is passed by value. Pass an array.";
    if (fuse::shapeOf(target) != fuse::shapeOf(result))
      return error() << ": their shapes are " << fuse::shapeText(fuse::shapeOf(result)) << " and "
                     << fuse::shapeText(fuse::shapeOf(target)) << ".";
  }
  return success();
}

/// From text such as "4096x1000".
std::optional<Shape> parseShape(StringRef text) {
  Shape shape;
  for (StringRef extent : llvm::split(text, 'x'))
    if (extent.getAsInteger(10, shape.emplace_back()) || shape.back() < 0)
      return std::nullopt;
  return rt::tryElementCount(shape) ? std::optional(shape) : std::nullopt;
}

struct InferShapesPass : PassWrapper<InferShapesPass, OperationPass<func::FuncOp>> {
  InferShapesPass() = default;
  InferShapesPass(const InferShapesPass &other) : PassWrapper(other) {}

  StringRef getArgument() const final { return "fuse-infer-shapes"; }
  StringRef getDescription() const final {
    return "Bind each `?` from the shapes of the arguments";
  }

  void runOnOperation() final {
    SmallVector<rt::Parameter> arguments;
    if (failed(checkIsProgram(getOperation())) || failed(collect(arguments)) ||
        failed(bindArguments(getOperation(), arguments)))
      signalPassFailure();
  }

  LogicalResult collect(SmallVectorImpl<rt::Parameter> &arguments) {
    func::FuncOp function = getOperation();
    size_t next = 0;
    for (BlockArgument argument : function.getArguments()) {
      if (!llvm::is_contained(fuse::shapeOf(argument), fuse::kUnknown)) {
        arguments.push_back(fuse::parameterOf(function, argument.getArgNumber()));
        continue;
      }
      std::optional<Shape> shape = next < shapes.size() ? parseShape(shapes[next++]) : std::nullopt;
      if (!shape)
        return emitError(argument.getLoc()) << "argument " << argument.getArgNumber()
                                            << " has a `?`. Give it a shape, as in shapes=4x8.";
      arguments.push_back({fuse::dtypeOf(argument), *shape, rt::rowMajorStrides(*shape)});
    }
    return success();
  }

  ListOption<std::string> shapes{
      *this, "shapes", llvm::cl::desc("A shape such as 4x8 for each argument with a `?`")};
};

} // namespace

LogicalResult bindArguments(func::FuncOp function, ArrayRef<rt::Parameter> arguments) {
  if (failed(checkIsProgram(function)))
    return failure();
  if (arguments.size() != function.getNumArguments())
    return emitError(function.getLoc())
           << "@" << function.getName() << " takes " << function.getNumArguments()
           << " argument(s), not " << arguments.size() << ".";
  for (auto [position, argument] : llvm::enumerate(arguments))
    if (failed(checkArgument(function, position, argument)))
      return failure();
  fuse::setParameters(function, arguments);

  Block &body = function.front();
  if (failed(inferAll(body)))
    return failure();
  function.setFunctionType(FunctionType::get(function.getContext(), body.getArgumentTypes(),
                                             body.getTerminator()->getOperandTypes()));
  return checkOverwrites(function);
}

std::unique_ptr<Pass> createInferShapesPass() { return std::make_unique<InferShapesPass>(); }

} // namespace fusec::compiler
