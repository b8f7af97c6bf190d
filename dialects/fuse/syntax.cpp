// The parts of the array ops' text that a declarative format cannot say.
#include "dialects/fuse/syntax.h"

#include "dialects/fuse/ops.h"

#include "llvm/ADT/StringExtras.h"

#include <charconv>
#include <cmath>

namespace fusec::fuse {

using namespace mlir;

namespace {

template <class Kind>
ParseResult parseKind(OpAsmParser &parser, ArrayRef<Kind> kinds, IntegerAttr &kind) {
  SMLoc where = parser.getCurrentLocation();
  StringRef word;
  if (parser.parseKeyword(&word))
    return failure();
  Kind nearest = *llvm::min_element(kinds, [&](Kind a, Kind b) {
    return word.edit_distance(name(a)) < word.edit_distance(name(b));
  });
  if (word != StringRef(name(nearest)))
    return parser.emitError(where) << "has no function '" << word << "'. The nearest name is '"
                                   << StringRef(name(nearest)) << "'.";
  kind = parser.getBuilder().getI64IntegerAttr(static_cast<int64_t>(nearest));
  return success();
}

/// A number as it is written, before its type is known.
struct Literal {
  bool negative = false;
  bool finite = true;
  std::optional<APInt> whole;
  double magnitude = 0;
};

/// MLIR's lexer knows a float by its point, so `1e-5` comes as 1, the word `e` and -5, and `1e5` as
/// 1 and the word `e5`.
ParseResult parseExponent(OpAsmParser &parser, const APInt &whole, StringRef word, double &value) {
  std::string text = llvm::toString(whole, 10, /*Signed=*/true) + word.str();
  if (word.equals_insensitive("e")) {
    int64_t exponent = 0;
    std::ignore = parser.parseOptionalPlus();
    if (parser.parseInteger(exponent))
      return failure();
    text += std::to_string(exponent);
  }
  if (StringRef(text).getAsDouble(value))
    return parser.emitError(parser.getNameLoc())
           << "expects ':' after its number, not '" << word << "'";
  return success();
}

ParseResult parseLiteral(OpAsmParser &parser, Literal &literal) {
  literal.negative = succeeded(parser.parseOptionalMinus());
  StringRef word;
  if (succeeded(parser.parseOptionalKeyword(&word, {"inf", "nan"}))) {
    literal.finite = false;
    literal.magnitude = word == "inf" ? INFINITY : NAN;
    return success();
  }
  APInt whole;
  OptionalParseResult parsed = parser.parseOptionalInteger(whole);
  if (!parsed.has_value())
    return parser.parseFloat(literal.magnitude);
  if (failed(*parsed))
    return failure();
  if (succeeded(parser.parseOptionalKeyword(&word)))
    return parseExponent(parser, whole, word, literal.magnitude);
  // `true` comes as one bit; any other number has room for its sign.
  literal.whole = whole.getBitWidth() == 1 ? whole.zext(2) : whole;
  literal.magnitude = literal.whole->signedRoundToDouble();
  return success();
}

std::optional<Bits> elementOf(const Literal &literal, DType dtype) {
  if (is_float(dtype)) {
    Bits bits = fromDouble(literal.negative ? -literal.magnitude : literal.magnitude, dtype);
    if (literal.finite && !std::isfinite(toDouble(bits, dtype)))
      return std::nullopt;
    return bits;
  }
  if (!literal.whole)
    return std::nullopt;
  APInt value = literal.whole->sext(std::max(literal.whole->getBitWidth(), 64U) + 1);
  if (literal.negative)
    value.negate();
  unsigned width = dtype == DType::Bool ? 1 : 8 * itemsize(dtype);
  if (kind(dtype) == DTypeKind::Signed ? !value.isSignedIntN(width) : !value.isIntN(width))
    return std::nullopt;
  return value.trunc(width).getZExtValue();
}

/// The shortest text that parses back to this float. The payload of a NaN is not kept.
std::string floatText(Bits bits, DType dtype) {
  auto shortest = [](auto number) {
    std::array<char, 32> buffer{};
    return std::string(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number).ptr);
  };
  double value = toDouble(bits, dtype), parsed = 0;
  std::string text = shortest(static_cast<float>(value));
  if (!std::isfinite(value))
    return text;
  if (StringRef(text).getAsDouble(parsed) || fromDouble(parsed, dtype) != bits)
    text = shortest(value);
  // As MLIR prints a float.
  if (text.find('.') == std::string::npos)
    text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

} // namespace

ParseResult parseMapKind(OpAsmParser &parser, IntegerAttr &kind) {
  return parseKind<MapKind>(parser, kMapKinds, kind);
}
void printMapKind(OpAsmPrinter &printer, Operation *, IntegerAttr kind) {
  printer << ' ' << StringRef(name(static_cast<MapKind>(kind.getInt())));
}

ParseResult parseReduceKind(OpAsmParser &parser, IntegerAttr &kind) {
  return parseKind<ReduceKind>(parser, kReduceKinds, kind);
}
void printReduceKind(OpAsmPrinter &printer, Operation *, IntegerAttr kind) {
  printer << ' ' << StringRef(name(static_cast<ReduceKind>(kind.getInt())));
}

ParseResult parseScatterKind(OpAsmParser &parser, IntegerAttr &kind) {
  return parseKind<ScatterKind>(parser, kScatterKinds, kind);
}
void printScatterKind(OpAsmPrinter &printer, Operation *, IntegerAttr kind) {
  printer << ' ' << StringRef(name(static_cast<ScatterKind>(kind.getInt())));
}

ParseResult parseRandomKind(OpAsmParser &parser, IntegerAttr &kind) {
  return parseKind<RandomKind>(parser, kRandomKinds, kind);
}
void printRandomKind(OpAsmPrinter &printer, Operation *, IntegerAttr kind) {
  printer << ' ' << StringRef(name(static_cast<RandomKind>(kind.getInt())));
}

ParseResult parseSharedTypes(OpAsmParser &parser, const ParsedOperands &operands,
                             SmallVectorImpl<Type> &types) {
  if (parser.parseTypeList(types))
    return failure();
  if (types.size() == 1)
    types.resize(operands.size(), Type(types.front()));
  return success();
}

void printSharedTypes(OpAsmPrinter &printer, Operation *, OperandRange, TypeRange types) {
  llvm::interleaveComma(llvm::all_equal(types) ? types.take_front() : types, printer);
}

ParseResult parseExtents(OpAsmParser &parser, DenseI64ArrayAttr &extents, ParsedOperands &sources,
                         DenseI64ArrayAttr &sourceAxes) {
  SmallVector<int64_t> numbers, axes;
  auto parseExtent = [&]() -> ParseResult {
    if (succeeded(parser.parseOptionalQuestion()))
      return parser.emitError(
          parser.getCurrentLocation(),
          "cannot tell what `?` is. Take the extent from a value, as in %x[0].");
    OpAsmParser::UnresolvedOperand source;
    OptionalParseResult parsed = parser.parseOptionalOperand(source);
    if (!parsed.has_value())
      return parser.parseInteger(numbers.emplace_back());
    sources.push_back(source);
    numbers.push_back(kUnknown);
    return failure(failed(*parsed) || parser.parseLSquare() ||
                   parser.parseInteger(axes.emplace_back()) || parser.parseRSquare());
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseExtent))
    return failure();
  extents = parser.getBuilder().getDenseI64ArrayAttr(numbers);
  if (!axes.empty())
    sourceAxes = parser.getBuilder().getDenseI64ArrayAttr(axes);
  return success();
}

void printExtents(OpAsmPrinter &printer, Operation *, DenseI64ArrayAttr extents,
                  OperandRange sources, DenseI64ArrayAttr sourceAxes) {
  unsigned next = 0;
  printer << '[';
  llvm::interleaveComma(extents.asArrayRef(), printer, [&](int64_t extent) {
    if (extent != kUnknown) {
      printer << extent;
      return;
    }
    printer << sources[next] << '[' << sourceAxes[next] << ']';
    ++next;
  });
  printer << ']';
}

ParseResult parseSlices(OpAsmParser &parser, DenseI64ArrayAttr &bounds) {
  SmallVector<int64_t> numbers;
  auto parseBound = [&]() -> ParseResult {
    OptionalParseResult parsed = parser.parseOptionalInteger(numbers.emplace_back(kUnknown));
    if (!parsed.has_value())
      return success();
    // The lowest number marks a bound that is left out. The next one selects the same elements.
    numbers.back() = std::max(numbers.back(), kUnknown + 1);
    return *parsed;
  };
  auto parseSlice = [&]() -> ParseResult {
    if (parseBound())
      return failure();
    if (failed(parser.parseOptionalColon()))
      return parser.emitError(parser.getCurrentLocation(),
                              "expects start:stop:step. To pick one index, write i:i+1 in numbers "
                              "and reshape.");
    if (parseBound())
      return failure();
    if (succeeded(parser.parseOptionalColon()))
      return parseBound();
    numbers.push_back(kUnknown);
    return success();
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseSlice))
    return failure();
  bounds = parser.getBuilder().getDenseI64ArrayAttr(numbers);
  return success();
}

void printSlices(OpAsmPrinter &printer, Operation *, DenseI64ArrayAttr bounds) {
  auto text = [&](size_t at) { return bounds[at] == kUnknown ? "" : std::to_string(bounds[at]); };
  printer << '[';
  llvm::interleaveComma(llvm::seq<size_t>(bounds.size() / 3), printer, [&](size_t axis) {
    std::string step = text(3 * axis + 2);
    printer << text(3 * axis) << ':' << text(3 * axis + 1) << (step.empty() ? "" : ":") << step;
  });
  printer << ']';
}

ParseResult ConstantOp::parse(OpAsmParser &parser, OperationState &state) {
  SMLoc where = parser.getCurrentLocation();
  Literal literal;
  Type type;
  if (parseLiteral(parser, literal) || parser.parseOptionalAttrDict(state.attributes) ||
      parser.parseColonType(type))
    return failure();
  std::optional<DType> dtype = dtypeOfElement(type);
  if (!dtype)
    return parser.emitError(where) << "has an element type such as f32, not " << type
                                   << ". For an array, use fuse.broadcast.";
  if (is_complex(*dtype))
    return parser.emitError(where)
           << "is real, not " << type << ". Join two constants with fuse.map complex.";
  std::optional<Bits> bits = elementOf(literal, *dtype);
  if (!bits)
    return parser.emitError(where) << "has a number that is not a value of " << type;
  OpBuilder builder(parser.getContext());
  build(builder, state, *dtype, *bits);
  return success();
}

void ConstantOp::print(OpAsmPrinter &printer) {
  DType dtype = dtypeOf(getResult());
  printer << ' ';
  if (is_float(dtype))
    printer << floatText(getBits(), dtype);
  else
    printer.printAttributeWithoutType(getValue());
  printer.printOptionalAttrDict((*this)->getAttrs(), {getValueAttrName()});
  printer << " : " << getType();
}

} // namespace fusec::fuse
