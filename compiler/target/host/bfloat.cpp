// On the host a bfloat16 is an i16, and its conversions are integer arithmetic. Few processors have
// them, so LLVM would leave such a loop scalar. And LLVM 22's back end for x86 gives 0 for the sign
// bit of a `bfloat`, wherever only that bit is needed.

#include "compiler/target/host/lower_host.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/AttrTypeSubElements.h"

namespace fusec::compiler {
namespace {

namespace arith = mlir::arith;
namespace LLVM = mlir::LLVM;
using mlir::ImplicitLocOpBuilder;
using mlir::Value;

Value lowerTruncation(ImplicitLocOpBuilder &builder, arith::TruncFOp op) {
  Value input = op.getIn();
  if (!op.getType().isBF16())
    return LLVM::FPTruncOp::create(builder, op.getType(), input);
  auto word = [&](int value) -> Value { return arith::ConstantIntOp::create(builder, value, 32); };
  Value bits = arith::BitcastOp::create(builder, builder.getI32Type(), input);
  Value odd =
      arith::AndIOp::create(builder, arith::ShRUIOp::create(builder, bits, word(16)), word(1));
  Value rounded =
      arith::AddIOp::create(builder, bits, arith::AddIOp::create(builder, odd, word(0x7fff)));
  Value isNan = arith::CmpFOp::create(builder, arith::CmpFPredicate::UNO, input, input);
  Value high = arith::ShRUIOp::create(
      builder, arith::SelectOp::create(builder, isNan, word(0x7fc00000), rounded), word(16));
  return arith::BitcastOp::create(builder, op.getType(),
                                  arith::TruncIOp::create(builder, builder.getI16Type(), high));
}

Value lowerExtension(ImplicitLocOpBuilder &builder, arith::ExtFOp op) {
  if (!op.getIn().getType().isBF16())
    return LLVM::FPExtOp::create(builder, op.getType(), op.getIn());
  Value bits =
      arith::ExtUIOp::create(builder, builder.getI32Type(),
                             arith::BitcastOp::create(builder, builder.getI16Type(), op.getIn()));
  return arith::BitcastOp::create(
      builder, op.getType(),
      arith::ShLIOp::create(builder, bits, arith::ConstantIntOp::create(builder, 16, 32)));
}

/// By now bfloat16 values are only moved.
void retypeAsIntegers(mlir::Operation *root) {
  mlir::Type bits = mlir::IntegerType::get(root->getContext(), 16);
  auto toBits = [](const llvm::APFloat &number) { return number.bitcastToAPInt(); };
  mlir::AttrTypeReplacer replacer;
  replacer.addReplacement([&](mlir::BFloat16Type) { return bits; });
  replacer.addReplacement([&](mlir::FloatAttr number) -> mlir::Attribute {
    if (!number.getType().isBF16())
      return number;
    return mlir::IntegerAttr::get(bits, toBits(number.getValue()));
  });
  replacer.addReplacement([&](mlir::DenseFPElementsAttr numbers) -> mlir::Attribute {
    return numbers.getElementType().isBF16() ? numbers.mapValues(bits, toBits) : numbers;
  });
  replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

} // namespace

mlir::LogicalResult convertForHost(mlir::gpu::GPUModuleOp module) {
  replaceEach<arith::ExtFOp>(module, lowerExtension);
  replaceEach<arith::TruncFOp>(module, lowerTruncation);
  if (failed(convertToLlvm(module)))
    return mlir::failure();
  retypeAsIntegers(module);
  return mlir::success();
}

} // namespace fusec::compiler
