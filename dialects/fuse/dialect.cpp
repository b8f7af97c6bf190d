// Registers the dialect, and defines its attributes: homes, and those on a function's edges.
#include "dialects/fuse/ops.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "dialects/fuse/dialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/fuse/attributes.cpp.inc"

namespace fusec::fuse {

using namespace mlir;

namespace {

/// In the order of rt::Space.
constexpr std::array<StringRef, 3> kSpaceNames{"argument", "result", "arena"};

std::optional<int64_t> integerIn(Attribute attribute) {
  auto number = dyn_cast<IntegerAttr>(attribute);
  if (!number || !number.getType().isSignlessInteger(64))
    return std::nullopt;
  return number.getInt();
}

} // namespace

void FuseDialect::initialize() {
  addAttributes<HomeAttr>();
  addOperations<
#define GET_OP_LIST
#include "dialects/fuse/ops.cpp.inc"
      >();
  addOperations<FusionOp, YieldOp>();
}

Operation *FuseDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                            Location location) {
  auto element = dyn_cast<TypedAttr>(value);
  if (!element || element.getType() != type || !dtypeOfElement(type))
    return nullptr;
  return ConstantOp::create(builder, location, element);
}

LogicalResult FuseDialect::verifyRegionArgAttribute(Operation *op, unsigned, unsigned argument,
                                                    NamedAttribute attribute) {
  auto error = [&] { return emitError(op->getLoc()) << "argument " << argument << ": "; };
  if (attribute.getName() == kStridesAttr) {
    size_t rank = shapeOf(cast<FunctionOpInterface>(op).getArgumentTypes()[argument]).size();
    auto strides = dyn_cast<DenseI64ArrayAttr>(attribute.getValue());
    if (!strides || strides.asArrayRef().size() != rank)
      return error() << "fuse.strides must be an array<i64: ...> of " << rank << " strides";
    return success();
  }
  if (attribute.getName() == kAlignmentAttr) {
    int64_t bytes = integerIn(attribute.getValue()).value_or(0);
    if (!llvm::isPowerOf2_64(bytes) || rt::kVectorBytes % bytes != 0)
      return error() << "fuse.alignment must be a power of two up to " << rt::kVectorBytes;
    return success();
  }
  return error() << "takes fuse.strides and fuse.alignment, not " << attribute.getName().strref();
}

LogicalResult FuseDialect::verifyRegionResultAttribute(Operation *op, unsigned, unsigned result,
                                                       NamedAttribute attribute) {
  auto error = [&] { return emitError(op->getLoc()) << "result " << result << ": "; };
  if (attribute.getName() != kIntoAttr)
    return error() << "takes fuse.into, not " << attribute.getName().strref();

  auto function = cast<FunctionOpInterface>(op);
  int64_t into = integerIn(attribute.getValue()).value_or(-1);
  if (into < 0 || into >= function.getNumArguments())
    return error() << "fuse.into must number one of the " << function.getNumArguments()
                   << " arguments";
  Type target = function.getArgumentTypes()[into], type = function.getResultTypes()[result];
  if (!isa<RankedTensorType>(target) || dtypeOf(target) != dtypeOf(type) ||
      !compatible(shapeOf(target), shapeOf(type)))
    return error() << "a " << type << " cannot overwrite argument " << into << ", a " << target;
  for (unsigned earlier : llvm::seq(result))
    if (function.getResultAttr(earlier, kIntoAttr) == attribute.getValue())
      return error() << "result " << earlier << " already overwrites argument " << into;
  return success();
}

Attribute HomeAttr::parse(AsmParser &parser, Type) {
  StringRef word;
  int64_t position = 0;
  SMLoc where = parser.getCurrentLocation();
  if (parser.parseLess() || parser.parseKeyword(&word) || parser.parseInteger(position) ||
      parser.parseGreater())
    return {};
  const auto *space = llvm::find(kSpaceNames, word);
  if (space == kSpaceNames.end() || position < 0) {
    parser.emitError(where, "a home is `argument`, `result` or `arena`, and a position from 0 up");
    return {};
  }
  return get(parser.getContext(), static_cast<rt::Space>(space - kSpaceNames.begin()), position);
}

void HomeAttr::print(AsmPrinter &printer) const {
  printer << '<' << kSpaceNames[static_cast<int>(getSpace())] << ' ' << getPosition() << '>';
}

} // namespace fusec::fuse
