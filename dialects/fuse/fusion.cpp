// The fusion op: its text and its verifier.
#include "dialects/fuse/ops.h"

#include "mlir/IR/Builders.h"

#define GET_OP_CLASSES
#include "dialects/fuse/fusion.cpp.inc"

namespace fusec::fuse {

using namespace mlir;

AffineMap FusionOp::getPlacement(unsigned result) {
  return cast<AffineMapAttr>(getPlacements()[result]).getValue();
}

HomeAttr FusionOp::getHome(unsigned result) {
  ArrayAttr homes = getHomesAttr();
  return homes ? cast<HomeAttr>(homes[result]) : HomeAttr();
}

ParseResult FusionOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::Argument> arguments;
  auto parseInput = [&]() -> ParseResult {
    OpAsmParser::Argument &argument = arguments.emplace_back();
    OpAsmParser::UnresolvedOperand operand;
    return failure(parser.parseArgument(argument) || parser.parseEqual() ||
                   parser.parseOperand(operand) || parser.parseColonType(argument.type) ||
                   parser.resolveOperand(operand, argument.type, state.operands));
  };
  Properties &properties = state.getOrAddProperties<Properties>();
  Type i64 = parser.getBuilder().getI64Type();
  return failure(parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseInput) ||
                 parser.parseOptionalArrowTypeList(state.types) || parser.parseKeyword("rows") ||
                 parser.parseAttribute(properties.rows, i64) || parser.parseKeyword("columns") ||
                 parser.parseAttribute(properties.columns, i64) ||
                 parser.parseKeyword("placements") ||
                 parser.parseAttribute(properties.placements) ||
                 (succeeded(parser.parseOptionalKeyword("homes")) &&
                  parser.parseAttribute(properties.homes)) ||
                 parser.parseKeyword("cut") || parser.parseAttribute(properties.cut) ||
                 parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
                 parser.parseRegion(*state.addRegion(), arguments, /*enableNameShadowing=*/true));
}

void FusionOp::print(OpAsmPrinter &printer) {
  printer << '(';
  llvm::interleaveComma(getBody()->getArguments(), printer, [&](BlockArgument argument) {
    printer << argument << " = " << getOperand(argument.getArgNumber()) << " : "
            << argument.getType();
  });
  printer << ')';
  printer.printOptionalArrowTypeList(getResultTypes());

  printer.increaseIndent();
  printer.increaseIndent();
  printer.printNewline();
  printer << "rows " << getRows() << " columns " << getColumns() << " placements [";
  // Printed as attributes, the maps would be moved to aliases at the top of the file.
  llvm::interleaveComma(getPlacements().getAsValueRange<AffineMapAttr>(), printer,
                        [&](AffineMap map) { printer.getStream() << "affine_map<" << map << '>'; });
  printer << ']';
  printer.printNewline();
  if (getHomesAttr())
    printer << "homes " << getHomesAttr() << ' ';
  printer << "cut " << getCutAttr();
  printer.decreaseIndent();
  printer.decreaseIndent();

  printer.printOptionalAttrDictWithKeyword((*this)->getAttrs(), getAttributeNames());
  printer << ' ';
  printer.printRegion(getRegion(), /*printEntryBlockArgs=*/false);
}

LogicalResult FusionOp::verifyRegions() {
  if (!llvm::equal(getBody()->getArgumentTypes(), getOperandTypes()))
    return emitOpError("needs a block argument of each operand's type");
  if (!isa<YieldOp>(getBody()->back()) || !llvm::equal(getYielded().getTypes(), getResultTypes()))
    return emitOpError("must yield a value of each result's type");
  if (getRows() < 0 || getColumns() < 0)
    return emitOpError("cannot have ") << getRows() << " rows of " << getColumns() << " columns";
  if (getPlacements().size() != getNumResults())
    return emitOpError("needs a placement for each result");
  for (AffineMap map : getPlacements().getAsValueRange<AffineMapAttr>())
    if (map.getNumDims() != 2 || map.getNumSymbols() != 0 || map.getNumResults() != 1)
      return emitOpError("needs placements that take (row, column) to one index");
  if (getHomesAttr() && getHomesAttr().size() != getNumResults())
    return emitOpError("needs a home for each result, or none");
  return success();
}

} // namespace fusec::fuse
