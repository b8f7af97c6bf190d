// The shared half of lowering to the llvm dialect.

#include "compiler/target/lowering.h"

#include "compiler/target/target.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"

namespace fusec::compiler {

namespace LLVM = mlir::LLVM;
using mlir::ImplicitLocOpBuilder;
using mlir::Type;
using mlir::Value;

void insertTargetDialects(mlir::DialectRegistry &registry) {
  registry.insert<mlir::cf::ControlFlowDialect, LLVM::LLVMDialect, mlir::NVVM::NVVMDialect>();
  mlir::registerBuiltinDialectTranslation(registry);
  mlir::registerGPUDialectTranslation(registry);
  mlir::registerLLVMDialectTranslation(registry);
  mlir::registerNVVMDialectTranslation(registry);
}

int Access::bytes() const {
  auto vector = llvm::dyn_cast<mlir::VectorType>(type);
  return static_cast<int>(mlir::getElementTypeOrSelf(type).getIntOrFloatBitWidth() / 8 *
                          (vector ? vector.getNumElements() : 1));
}

Value Access::address(ImplicitLocOpBuilder &builder) const {
  return LLVM::GEPOp::create(builder, pointer.getType(), mlir::getElementTypeOrSelf(type), pointer,
                             offset);
}

Value Access::perform(ImplicitLocOpBuilder &builder, Value address) const {
  if (!stored)
    return LLVM::LoadOp::create(builder, type, address, bytes(), /*isVolatile=*/false,
                                /*isNonTemporal=*/false, invariant);
  LLVM::StoreOp::create(builder, stored, address, bytes());
  return nullptr;
}

static mlir::LogicalResult checkAtomic(simt::AtomicOp op) {
  using enum mlir::arith::AtomicRMWKind;
  mlir::arith::AtomicRMWKind kind = op.getKind();
  Type type = op.getType();
  bool suits =
      llvm::isa<mlir::FloatType>(type)
          ? llvm::is_contained({assign, addf, minimumf, maximumf}, kind)
          : llvm::is_contained({assign, addi, mins, maxs, minu, maxu, ori, andi, xori}, kind);
  if (!suits)
    return op.emitOpError("has no `") << stringifyEnum(kind) << "` of " << type;
  if (type.getIntOrFloatBitWidth() < 32 && (kind != assign || !op.use_empty()))
    return op.emitOpError("can only assign an element of ") << type << ", and gives no result";
  return mlir::success();
}

mlir::LogicalResult checkAtomics(mlir::Operation *root) {
  auto check = [](simt::AtomicOp op) -> mlir::WalkResult { return checkAtomic(op); };
  return mlir::failure(root->walk(check).wasInterrupted());
}

// The pointers no longer have simt's types, so the typed accessors cannot be used for them.
void replaceAwaits(
    mlir::Operation *root,
    llvm::function_ref<llvm::SmallVector<Value>(ImplicitLocOpBuilder &, llvm::ArrayRef<Access>)>
        replacement) {
  root->walk([&](simt::AwaitOp op) {
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    llvm::SmallVector<Access> reads;
    for (auto [number, word] : llvm::enumerate(op.getWords())) {
      Value distance = mlir::arith::ConstantIntOp::create(builder, op.getOffset().getType(),
                                                          static_cast<int64_t>(number));
      reads.push_back({op.getPointerMutable().get(),
                       builder.createOrFold<mlir::arith::AddIOp>(op.getOffset(), distance),
                       op.getMask(), nullptr, word.getType()});
    }
    op->replaceAllUsesWith(replacement(builder, reads));
    op.erase();
  });
}

void replaceAccesses(mlir::Operation *root, Replacement<const Access &> replacement) {
  replaceEach<simt::LoadOp>(root, [&](ImplicitLocOpBuilder &builder, simt::LoadOp op) {
    return replacement(builder, {op.getPointerMutable().get(), op.getOffset(), op.getMask(),
                                 nullptr, op.getType(), op.getInvariant()});
  });
  replaceEach<simt::StoreOp>(root, [&](ImplicitLocOpBuilder &builder, simt::StoreOp op) {
    return replacement(builder, {op.getPointerMutable().get(), op.getOffset(), op.getMask(),
                                 op.getValue(), op.getValue().getType()});
  });
}

Value loadSlot(ImplicitLocOpBuilder &builder, Type type, Value slots, LLVM::GEPArg position) {
  return LLVM::LoadOp::create(
      builder, type,
      LLVM::GEPOp::create(builder, slots.getType(), builder.getI64Type(), slots, position));
}

Value callExternal(ImplicitLocOpBuilder &builder, const llvm::Twine &name, Type result,
                   mlir::ValueRange arguments) {
  auto module = builder.getBlock()->getParent()->getParentOfType<mlir::gpu::GPUModuleOp>();
  mlir::StringAttr symbol = builder.getStringAttr(name);
  auto callee = module.lookupSymbol<LLVM::LLVMFuncOp>(symbol);
  if (!callee) {
    auto type = LLVM::LLVMFunctionType::get(result ? result : builder.getType<LLVM::LLVMVoidType>(),
                                            llvm::to_vector(arguments.getTypes()));
    mlir::OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(module.getBody());
    callee = LLVM::LLVMFuncOp::create(builder, symbol.getValue(), type);
  }
  return LLVM::CallOp::create(builder, callee, arguments).getResult();
}

Value onStack(ImplicitLocOpBuilder &builder, mlir::ValueRange values) {
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  if (values.empty())
    return LLVM::ZeroOp::create(builder, pointer);
  auto entry = builder.getBlock()->getParent()->getParentOfType<mlir::FunctionOpInterface>();
  auto top = ImplicitLocOpBuilder::atBlockBegin(builder.getLoc(), &entry.front());
  Type type = values.front().getType();
  Value array = LLVM::AllocaOp::create(
      top, pointer, type, LLVM::ConstantOp::create(top, top.getI32Type(), std::ssize(values)));
  for (auto [position, value] : llvm::enumerate(values))
    LLVM::StoreOp::create(builder, value,
                          LLVM::GEPOp::create(builder, pointer, type, array,
                                              LLVM::GEPArg(static_cast<int>(position))));
  return array;
}

void lowerPrints(mlir::gpu::GPUModuleOp module, llvm::StringRef function) {
  int count = 0;
  replaceEach<simt::PrintOp>(module, [&](ImplicitLocOpBuilder &builder, simt::PrintOp op) {
    auto top = ImplicitLocOpBuilder::atBlockBegin(module.getLoc(), module.getBody());
    std::string text = op.getFormat().str() + '\0';
    auto format = LLVM::GlobalOp::create(
        top, LLVM::LLVMArrayType::get(top.getI8Type(), text.size()), /*isConstant=*/true,
        LLVM::Linkage::Private, "format_" + std::to_string(count++), top.getStringAttr(text));
    callExternal(builder, function, builder.getI32Type(),
                 {LLVM::AddressOfOp::create(builder, format), onStack(builder, op.getValues())});
    return Value();
  });
}

std::string libmName(llvm::StringRef function, Type type) {
  return function.str() + (mlir::getElementTypeOrSelf(type).isF32() ? "f" : "");
}

mlir::LogicalResult convertToLlvm(
    mlir::gpu::GPUModuleOp module,
    llvm::function_ref<void(mlir::LLVMTypeConverter &, mlir::RewritePatternSet &)> addPatterns) {
  mlir::MLIRContext *context = module.getContext();
  mlir::LowerToLLVMOptions options(context);
  // Only the ids of threads and blocks have the type `index`.
  options.overrideIndexBitwidth(32);
  mlir::LLVMTypeConverter converter(context, options);

  mlir::RewritePatternSet patterns(context);
  mlir::populateSCFToControlFlowConversionPatterns(patterns);
  mlir::cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  mlir::arith::populateArithToLLVMConversionPatterns(converter, patterns);
  mlir::populateVectorToLLVMConversionPatterns(converter, patterns);
  // These come before a target's own patterns for math, which may round less well.
  mlir::populateMathToLLVMConversionPatterns(converter, patterns, false, /*benefit=*/2);
  if (addPatterns)
    addPatterns(converter, patterns);

  mlir::LLVMConversionTarget target(*context);
  target.addLegalDialect<mlir::NVVM::NVVMDialect>();
  target.addLegalOp<mlir::gpu::GPUModuleOp>();
  if (failed(mlir::applyFullConversion(module, target, std::move(patterns))))
    return mlir::failure();
  llvm::SmallVector<mlir::UnrealizedConversionCastOp> casts;
  module.walk([&](mlir::UnrealizedConversionCastOp cast) { casts.push_back(cast); });
  mlir::reconcileUnrealizedCasts(casts);
  return mlir::success();
}

} // namespace fusec::compiler
