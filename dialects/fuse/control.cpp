// Loops and branches: their types, their text and their verifier.
#include "dialects/fuse/control.h"

#include "mlir/IR/Builders.h"

namespace fusec::fuse {

using namespace mlir;

namespace {

using Arguments = SmallVector<OpAsmParser::Argument>;

/// A scalar may start a loop or leave a block, but each state and each result is a tensor.
Type carriedType(Type first) {
  return isArrayType(first) ? arrayType(first.getContext(), dtypeOf(first), shapeOf(first)) : first;
}

ControlOp controlOf(Operation *op) { return cast<ControlOp>(op); }

SmallVector<Type> parameterTypes(TypeRange inputs, size_t carried) {
  SmallVector<Type> types(inputs);
  for (Type &type : MutableArrayRef(types).take_front(carried))
    type = carriedType(type);
  return types;
}

/// The arguments of each block of `op`.
SmallVector<Type> argumentTypes(ControlOp op) {
  SmallVector<Type> types = parameterTypes(op.getInputs().getTypes(), op.getNumCarried());
  if (isa<ForLoopOp>(op))
    types.insert(types.begin(), IntegerType::get(op.getContext(), 64));
  return types;
}

void addBlock(Region &region, TypeRange arguments, Location location) {
  region.emplaceBlock().addArguments(arguments, SmallVector<Location>(arguments.size(), location));
}

void buildLoop(OperationState &result, ValueRange state, ValueRange captures) {
  result.addOperands(state);
  result.addOperands(captures);
  SmallVector<Type> types = parameterTypes(ValueRange(result.operands).getTypes(), state.size());
  result.addTypes(ArrayRef(types).take_front(state.size()));
  addBlock(*result.addRegion(), types, result.location);
}

// Text

ParseResult parseInputs(OpAsmParser &parser, OperationState &result, Arguments &arguments,
                        bool carried) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&]() -> ParseResult {
    OpAsmParser::Argument &argument = arguments.emplace_back();
    OpAsmParser::UnresolvedOperand operand;
    if (parser.parseArgument(argument) || parser.parseEqual() || parser.parseOperand(operand) ||
        parser.parseColonType(argument.type) ||
        parser.resolveOperand(operand, argument.type, result.operands))
      return failure();
    if (carried)
      argument.type = result.types.emplace_back(carriedType(argument.type));
    return success();
  });
}

ParseResult parseRegion(OpAsmParser &parser, OperationState &result, const Arguments &arguments) {
  return parser.parseRegion(*result.addRegion(), arguments, /*enableNameShadowing=*/true);
}

/// From `reads` to the end of the first region.
ParseResult parseReads(OpAsmParser &parser, OperationState &result, Arguments &arguments) {
  return failure((succeeded(parser.parseOptionalKeyword("reads")) &&
                  parseInputs(parser, result, arguments, false)) ||
                 parser.parseOptionalAttrDictWithKeyword(result.attributes) ||
                 parseRegion(parser, result, arguments));
}

ParseResult parseLoop(OpAsmParser &parser, OperationState &result, Arguments arguments) {
  return failure(parser.parseKeyword("carries") || parseInputs(parser, result, arguments, true) ||
                 parseReads(parser, result, arguments));
}

/// From the inputs to the end of the first region.
void printInputsAndBody(OpAsmPrinter &printer, ControlOp op) {
  Region &first = op->getRegion(0);
  auto printInputs = [&](StringRef keyword, OperandRange inputs, ValueRange parameters) {
    if (inputs.empty())
      return;
    printer << ' ' << keyword << '(';
    llvm::interleaveComma(llvm::zip(parameters, inputs), printer, [&](auto pair) {
      auto [parameter, input] = pair;
      printer << parameter << " = " << input << " : " << input.getType();
    });
    printer << ')';
  };
  unsigned carried = op.getNumCarried();
  printInputs("carries", op.getInputs().take_front(carried), op.getParameters(first));
  printInputs("reads", op.getInputs().drop_front(carried),
              op.getParameters(first).drop_front(carried));
  printer.printOptionalAttrDictWithKeyword(op->getDiscardableAttrDictionary().getValue());
  printer << ' ';
  printer.printRegion(first, /*printEntryBlockArgs=*/false);
}

// Rules

LogicalResult checkPredicate(Operation *op, StringRef role, Value predicate) {
  if (dtypeOf(predicate) == DType::Bool && shapeOf(predicate).empty())
    return success();
  return op->emitOpError("needs one i1 as its ") << role << ", not a " << predicate.getType();
}

LogicalResult checkYieldCounts(ControlOp op) {
  for (Region &region : op->getRegions())
    if (Operation &exit = region.front().back();
        !isa<YieldOp>(exit) || exit.getNumOperands() != op->getNumResults())
      return op->emitOpError("must yield a value for each of the ")
             << op->getNumResults()
             << (isa<CondOp>(op) ? " it gives, on each side" : " it carries");
  return success();
}

/// The types that the results must have: those of the state, or those that the first side yields.
SmallVector<Type> resultTypes(ControlOp op) {
  ValueRange models = isa<CondOp>(op) ? op->getRegion(0).front().back().getOperands()
                                      : op.getInputs().take_front(op.getNumCarried());
  return parameterTypes(models.getTypes(), models.size());
}

/// For an op whose results have their types.
LogicalResult checkValues(ControlOp op) {
  if (isa<LaunchOp>(op))
    return success();
  bool branches = isa<CondOp>(op);
  Operation &exit = op->getRegions().back().front().back();
  for (auto [number, next, result] : llvm::enumerate(exit.getOperands(), op->getResults()))
    if (dtypeOf(next) != dtypeOf(result) || !compatible(shapeOf(next), shapeOf(result)))
      return exit.emitOpError("gives a ")
             << next.getType() << (branches ? " for result " : " for state ") << number
             << (branches ? ", but the other side gives a " : ", which is a ") << result.getType();
  if (branches)
    return checkPredicate(op, "predicate", op->getOperands().back());
  return isa<WhileLoopOp>(op) ? checkPredicate(op, "first state", op->getOperand(0)) : success();
}

LogicalResult verifyBlocks(ControlOp op) {
  for (Region &region : op->getRegions())
    if (!llvm::equal(region.getArgumentTypes(), argumentTypes(op)))
      return op->emitOpError("needs a block argument for ")
             << (isa<ForLoopOp>(op) ? "the turn, and one for each operand" : "each input");
  return checkYieldCounts(op);
}

LogicalResult verifyLoop(ControlOp op) {
  if (op->getNumResults() == 0 || op->getNumResults() > op->getNumOperands())
    return op->emitOpError("must carry at least one array, and have an operand for each");
  if (!llvm::equal(op->getResultTypes(), resultTypes(op)))
    return op->emitOpError("must give a tensor like each array that it carries");
  return failure(failed(verifyBlocks(op)) || failed(checkValues(op)));
}

/// The first version of a value: what is left when updates of it are undone.
Value firstVersionOf(Value value) {
  while (Operation *op = value.getDefiningOp()) {
    OpOperand *earlier = nullptr;
    if (isa<UpdateOp, ScatterOp, ReshapeOp>(op))
      earlier = &op->getOpOperand(0);
    else if (auto control = dyn_cast<ControlOp>(op))
      earlier = control.getSource(cast<OpResult>(value).getResultNumber());
    if (!earlier)
      break;
    value = earlier->get();
  }
  return value;
}

} // namespace

OperandRange ControlOp::getInputs() {
  return (*this)->getOperands().drop_back(isa<CondOp>(getOperation()) ? 1 : 0);
}

unsigned ControlOp::getNumCarried() {
  return isa<CondOp>(getOperation()) ? 0 : (*this)->getNumResults();
}

Block::BlockArgListType ControlOp::getParameters(Region &region) {
  return region.getArguments().take_back(getInputs().size());
}

OpOperand *ControlOp::getSource(unsigned result) {
  Operation *op = getOperation();
  if (result < getNumCarried())
    return &op->getOpOperand(result);
  for (Region &side : op->getRegions()) {
    auto first = dyn_cast<BlockArgument>(firstVersionOf(side.front().back().getOperand(result)));
    if (first && first.getType() == op->getResult(result).getType())
      return &op->getOpOperand(first.getArgNumber());
  }
  return nullptr;
}

ControlOp ControlOp::cloneEmpty(OpBuilder &builder, ValueRange operands) {
  ControlOp copy = controlOf(builder.cloneWithoutRegions(*getOperation()));
  copy->setOperands(operands);
  for (Region &region : copy->getRegions())
    addBlock(region, argumentTypes(copy), getLoc());
  return copy;
}

void ControlOp::inferParameters() {
  SmallVector<Type> types = argumentTypes(*this);
  for (Region &region : (*this)->getRegions())
    for (auto [argument, type] : llvm::zip_equal(region.getArguments(), types))
      argument.setType(type);
}

LogicalResult ControlOp::inferResults() {
  for (auto [result, type] : llvm::zip_equal((*this)->getResults(), resultTypes(*this)))
    result.setType(type);
  return checkValues(*this);
}

// fuse.for_loop

void ForLoopOp::build(OpBuilder &builder, OperationState &result, int64_t count, ValueRange state,
                      ValueRange captures) {
  result.getOrAddProperties<Properties>().count = builder.getI64IntegerAttr(count);
  buildLoop(result, state, captures);
  result.regions.front()->insertArgument(0U, builder.getI64Type(), result.location);
}

ParseResult ForLoopOp::parse(OpAsmParser &parser, OperationState &result) {
  OpAsmParser::Argument turn{.type = parser.getBuilder().getI64Type()};
  int64_t count = 0;
  if (parser.parseInteger(count))
    return failure();
  result.getOrAddProperties<Properties>().count = IntegerAttr::get(turn.type, count);
  return failure(parser.parseKeyword("turn") || parser.parseArgument(turn) ||
                 parseLoop(parser, result, {turn}));
}

void ForLoopOp::print(OpAsmPrinter &printer) {
  printer << ' ' << getCount() << " turn " << getTurn();
  printInputsAndBody(printer, controlOf(*this));
}

LogicalResult ForLoopOp::verifyRegions() {
  if (getCount() < 0)
    return emitOpError("cannot take ") << getCount() << " turns";
  return verifyLoop(controlOf(*this));
}

// fuse.while_loop

void WhileLoopOp::build(OpBuilder &, OperationState &result, ValueRange state,
                        ValueRange captures) {
  buildLoop(result, state, captures);
}

ParseResult WhileLoopOp::parse(OpAsmParser &parser, OperationState &result) {
  return parseLoop(parser, result, {});
}

void WhileLoopOp::print(OpAsmPrinter &printer) { printInputsAndBody(printer, controlOf(*this)); }

LogicalResult WhileLoopOp::verifyRegions() { return verifyLoop(controlOf(*this)); }

// fuse.cond

void CondOp::build(OpBuilder &builder, OperationState &result, unsigned count, ValueRange inputs,
                   Value predicate) {
  result.addOperands(inputs);
  result.addOperands(predicate);
  result.types.append(count, builder.getNoneType());
  addBlock(*result.addRegion(), inputs.getTypes(), result.location);
  addBlock(*result.addRegion(), inputs.getTypes(), result.location);
}

ParseResult CondOp::parse(OpAsmParser &parser, OperationState &result) {
  OpAsmParser::UnresolvedOperand predicate;
  Type type;
  Arguments arguments;
  if (parser.parseOperand(predicate) || parser.parseColonType(type) ||
      parseReads(parser, result, arguments) || parser.parseKeyword("else") ||
      parseRegion(parser, result, arguments) ||
      parser.resolveOperand(predicate, type, result.operands))
    return failure();
  Region &first = *result.regions.front();
  if (first.empty() || first.front().empty() || !isa<YieldOp>(first.front().back()))
    return parser.emitError(parser.getNameLoc(), "must end each side with a fuse.yield");
  for (Type yielded : first.front().back().getOperandTypes())
    result.addTypes(carriedType(yielded));
  return success();
}

void CondOp::print(OpAsmPrinter &printer) {
  printer << ' ' << getPredicate() << " : " << getPredicate().getType();
  printInputsAndBody(printer, controlOf(*this));
  printer << " else ";
  printer.shadowRegionArgs(getIfFalse(), getIfTrue().getArguments());
  printer.printRegion(getIfFalse(), /*printEntryBlockArgs=*/false);
}

LogicalResult CondOp::verifyRegions() {
  ControlOp op = controlOf(*this);
  if (getNumResults() == 0)
    return emitOpError("must give at least one array");
  if (failed(verifyBlocks(op)))
    return failure();
  if (!llvm::equal(getResultTypes(), resultTypes(op)))
    return emitOpError("must give a tensor like each array that its first side yields");
  return checkValues(op);
}

// fuse.launch

LogicalResult LaunchOp::verify() {
  if (getScalars() < 0 || getScalars() > static_cast<int64_t>(getNumOperands()) - getNumResults())
    return emitOpError("needs an operand for each result, and for each scalar");
  return verifyLoop(controlOf(*this));
}

} // namespace fusec::fuse
