// The loop op: its types, its text and its verifier.
#include "dialects/fuse/ops.h"

#include "mlir/IR/Builders.h"

namespace fusec::fuse {

using namespace mlir;

namespace {

/// A scalar may start a loop, but each later state is a tensor.
Type carriedType(Type first) {
  return isArrayType(first) ? arrayType(first.getContext(), dtypeOf(first), shapeOf(first)) : first;
}

} // namespace

void ForLoopOp::build(OpBuilder &builder, OperationState &result, int64_t count, ValueRange state,
                      ValueRange captures) {
  result.getOrAddProperties<Properties>().count = builder.getI64IntegerAttr(count);
  result.addOperands(state);
  result.addOperands(captures);
  Block &body = result.addRegion()->emplaceBlock();
  body.addArgument(builder.getI64Type(), result.location);
  for (Type type : state.getTypes())
    body.addArgument(result.types.emplace_back(carriedType(type)), result.location);
  for (Type type : captures.getTypes())
    body.addArgument(type, result.location);
}

void ForLoopOp::inferTypes() {
  for (auto [operand, parameter] : llvm::zip_equal(getInputs(), getParameters()))
    parameter.setType(operand.getType());
  for (auto [result, parameter] : llvm::zip(getResults(), getParameters())) {
    parameter.setType(carriedType(parameter.getType()));
    result.setType(parameter.getType());
  }
}

ParseResult ForLoopOp::parse(OpAsmParser &parser, OperationState &result) {
  Type i64 = parser.getBuilder().getI64Type();
  SmallVector<OpAsmParser::Argument> arguments(1);
  arguments.front().type = i64;
  auto parseInputs = [&](bool carried) {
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
  };
  int64_t count = 0;
  if (parser.parseInteger(count))
    return failure();
  result.getOrAddProperties<Properties>().count = IntegerAttr::get(i64, count);
  return failure(parser.parseKeyword("turn") || parser.parseArgument(arguments.front()) ||
                 parser.parseKeyword("carries") || parseInputs(true) ||
                 (succeeded(parser.parseOptionalKeyword("reads")) && parseInputs(false)) ||
                 parser.parseOptionalAttrDictWithKeyword(result.attributes) ||
                 parser.parseRegion(*result.addRegion(), arguments, /*enableNameShadowing=*/true));
}

void ForLoopOp::print(OpAsmPrinter &printer) {
  auto printInputs = [&](StringRef keyword, OperandRange inputs, ValueRange parameters) {
    printer << ' ' << keyword << '(';
    llvm::interleaveComma(llvm::zip(parameters, inputs), printer, [&](auto pair) {
      auto [parameter, input] = pair;
      printer << parameter << " = " << input << " : " << input.getType();
    });
    printer << ')';
  };
  printer << ' ' << getCount() << " turn " << getTurn();
  printInputs("carries", getState(), getParameters());
  if (!getCaptures().empty())
    printInputs("reads", getCaptures(), getParameters().drop_front(getNumResults()));
  printer.printOptionalAttrDictWithKeyword((*this)->getAttrs(), getAttributeNames());
  printer << ' ';
  printer.printRegion(getRegion(), /*printEntryBlockArgs=*/false);
}

LogicalResult ForLoopOp::checkYielded() {
  Operation *exit = &getBody()->back();
  if (!isa<YieldOp>(exit) || exit->getNumOperands() != getNumResults())
    return emitOpError("must yield a value for each of the ") << getNumResults() << " it carries";
  for (auto [number, next, result] : llvm::enumerate(getYielded(), getResults()))
    if (dtypeOf(next) != dtypeOf(result) || !compatible(shapeOf(next), shapeOf(result)))
      return exit->emitOpError("gives a ")
             << next.getType() << " for state " << number << ", which is a " << result.getType();
  return success();
}

LogicalResult ForLoopOp::verifyRegions() {
  if (getCount() < 0)
    return emitOpError("cannot take ") << getCount() << " turns";
  if (getNumResults() == 0 || getNumResults() > getNumOperands())
    return emitOpError("must carry at least one array, and have an operand for each");
  SmallVector<Type> expected{IntegerType::get(getContext(), 64)};
  llvm::append_range(expected, llvm::map_range(getState().getTypes(), carriedType));
  if (!llvm::equal(getResultTypes(), llvm::drop_begin(expected)))
    return emitOpError("must give a tensor like each array that it carries");
  llvm::append_range(expected, getCaptures().getTypes());
  if (!llvm::equal(getBody()->getArgumentTypes(), expected))
    return emitOpError("needs a block argument for the turn, and one for each operand");
  return checkYielded();
}

} // namespace fusec::fuse
