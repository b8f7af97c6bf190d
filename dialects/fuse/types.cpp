// How dtypes, shapes and a program's arguments are written in MLIR.
#include "dialects/fuse/types.h"

#include "runtime/core/shapes.h"

#include "mlir/IR/Builders.h"

namespace fusec::fuse {

using namespace mlir;

static_assert(kUnknown == ShapedType::kDynamic);

Type elementType(MLIRContext *context, DType dtype) {
  switch (dtype) {
  case DType::Bool:
    return IntegerType::get(context, 1);
  case DType::Float16:
    return Float16Type::get(context);
  case DType::BFloat16:
    return BFloat16Type::get(context);
  case DType::Float32:
    return Float32Type::get(context);
  case DType::Float64:
    return Float64Type::get(context);
  case DType::Complex64:
  case DType::Complex128:
    return ComplexType::get(elementType(context, real_dtype(dtype)));
  default:
    return IntegerType::get(context, 8 * itemsize(dtype),
                            kind(dtype) == DTypeKind::Unsigned ? IntegerType::Unsigned
                                                               : IntegerType::Signless);
  }
}

RankedTensorType arrayType(MLIRContext *context, DType dtype, ArrayRef<int64_t> shape) {
  return RankedTensorType::get(shape, elementType(context, dtype));
}

std::optional<DType> dtypeOfElement(Type type) {
  if (type.isSignlessInteger(1))
    return DType::Bool;
  if (type.isBF16())
    return DType::BFloat16;
  if (auto complex = dyn_cast<ComplexType>(type)) {
    if (complex.getElementType().isF32())
      return DType::Complex64;
    return complex.getElementType().isF64() ? std::optional(DType::Complex128) : std::nullopt;
  }
  DTypeKind wanted = DTypeKind::Float;
  if (type.isSignlessInteger())
    wanted = DTypeKind::Signed;
  else if (type.isUnsignedInteger())
    wanted = DTypeKind::Unsigned;
  else if (!isa<Float16Type, Float32Type, Float64Type>(type))
    return std::nullopt;
  auto width = static_cast<int>(type.getIntOrFloatBitWidth());
  for (const fusec::detail::DTypeRow &row : fusec::detail::kDTypes)
    if (row.kind == wanted && 8 * row.bytes == width)
      return row.dtype;
  return std::nullopt;
}

bool isArrayType(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return !tensor.getEncoding() && dtypeOfElement(tensor.getElementType());
  return dtypeOfElement(type).has_value();
}

ArrayRef<int64_t> shapeOf(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.getShape() : ArrayRef<int64_t>();
}

DType dtypeOf(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return dtypeOfElement(tensor ? tensor.getElementType() : type).value_or(DType::Bool);
}

TypedAttr elementAttr(MLIRContext *context, DType dtype, Bits bits) {
  Type type = elementType(context, dtype);
  APInt value = APInt(64, bits).trunc(type.getIntOrFloatBitWidth());
  if (auto floating = dyn_cast<FloatType>(type))
    return FloatAttr::get(type, APFloat(floating.getFloatSemantics(), value));
  return IntegerAttr::get(type, value);
}

Bits bitsOf(Attribute element) {
  if (auto floating = dyn_cast<FloatAttr>(element))
    return floating.getValue().bitcastToAPInt().getZExtValue();
  return cast<IntegerAttr>(element).getValue().getZExtValue();
}

rt::Parameter parameterOf(func::FuncOp function, unsigned argument) {
  Value value = function.getArgument(argument);
  rt::Parameter parameter{
      .dtype = dtypeOf(value), .shape = shapeOf(value), .scalar = isScalar(value)};
  auto strides = function.getArgAttrOfType<DenseI64ArrayAttr>(argument, kStridesAttr);
  parameter.strides = strides ? strides.asArrayRef().vec() : rt::rowMajorStrides(parameter.shape);
  if (auto alignment = function.getArgAttrOfType<IntegerAttr>(argument, kAlignmentAttr))
    parameter.alignment = static_cast<int>(alignment.getInt());
  return parameter;
}

void setParameters(func::FuncOp function, ArrayRef<rt::Parameter> parameters) {
  Builder builder(function.getContext());
  SmallVector<DictionaryAttr> layouts;
  for (auto [argument, parameter] : llvm::zip_equal(function.getArguments(), parameters)) {
    Type element = elementType(builder.getContext(), parameter.dtype);
    argument.setType(parameter.scalar ? element : RankedTensorType::get(parameter.shape, element));
    NamedAttrList layout;
    if (parameter.strides != rt::rowMajorStrides(parameter.shape))
      layout.set(kStridesAttr, builder.getDenseI64ArrayAttr(parameter.strides));
    if (parameter.alignment != rt::kVectorBytes)
      layout.set(kAlignmentAttr, builder.getI64IntegerAttr(parameter.alignment));
    layouts.push_back(layout.getDictionary(builder.getContext()));
  }
  function.setAllArgAttrs(layouts);
}

std::optional<int> intoOf(func::FuncOp function, unsigned result) {
  if (auto into = function.getResultAttrOfType<IntegerAttr>(result, kIntoAttr))
    return static_cast<int>(into.getInt());
  return std::nullopt;
}

} // namespace fusec::fuse
