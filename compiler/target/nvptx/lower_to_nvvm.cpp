// Lowers a kernel to the nvvm and llvm dialects. A masked access becomes one predicated instruction
// of PTX: as a branch, it would let LLVM sink each load to its use, and a thread would have only
// one in flight.

#include "compiler/target/lowering.h"
#include "compiler/target/target.h"

#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace fusec::compiler {
namespace {

namespace LLVM = mlir::LLVM;
using mlir::ImplicitLocOpBuilder;
using mlir::Type;
using mlir::Value;

constexpr unsigned kGlobalSpace = 1, kSharedSpace = 3, kClusterSpace = 7;
constexpr llvm::StringLiteral kSharedSymbol = "fusec_shared";

Value assembly(ImplicitLocOpBuilder &builder, Type result, mlir::ValueRange operands,
               llvm::StringRef text, llvm::StringRef constraints, bool keepsItsPlace) {
  return LLVM::InlineAsmOp::create(builder, result ? mlir::TypeRange(result) : mlir::TypeRange(),
                                   operands, text, constraints, keepsItsPlace, false,
                                   LLVM::TailCallKind::None, nullptr, nullptr)
      .getRes();
}

/// The registers that an access's bytes travel in.
class Words {
public:
  Words(ImplicitLocOpBuilder &builder, const Access &access) : builder(builder), type(access.type) {
    bool wide = mlir::getElementTypeOrSelf(type).getIntOrFloatBitWidth() == 64;
    bits = std::min(8 * access.bytes(), wide ? 64 : 32);
    count = 8 * access.bytes() / bits;
    // PTX has no registers of 8 bits.
    word = builder.getIntegerType(std::max(bits, 16));
    packed = builder.getIntegerType(bits);
    if (count > 1)
      packed = mlir::VectorType::get(count, packed);
  }

  std::string suffix() const {
    return llvm::formatv("{0}.b{1}", count > 1 ? ".v" + std::to_string(count) : "", bits);
  }

  /// "{$2, $3}", for words whose first is operand `first`.
  std::string list(int first) const {
    auto name = [](int operand) { return "$" + std::to_string(operand); };
    return "{" + llvm::join(llvm::map_range(llvm::seq(first, first + count), name), ", ") + "}";
  }

  llvm::StringRef constraint() const { return bits == 64 ? "l" : bits == 32 ? "r" : "h"; }

  llvm::SmallVector<Value> split(Value value) const {
    value = builder.createOrFold<LLVM::BitcastOp>(packed, value);
    if (count == 1)
      return {bits == 8 ? LLVM::ZExtOp::create(builder, word, value) : value};
    return llvm::map_to_vector<6>(llvm::seq(count), [&](int k) -> Value {
      return LLVM::ExtractElementOp::create(builder, value, position(k));
    });
  }

  /// From what an instruction with `count` outputs gives.
  Value join(Value outputs) const {
    Value value = bits == 8 ? LLVM::TruncOp::create(builder, packed, outputs) : outputs;
    if (count > 1) {
      value = LLVM::PoisonOp::create(builder, packed);
      for (int k : llvm::seq(count))
        value = LLVM::InsertElementOp::create(
            builder, value, LLVM::ExtractValueOp::create(builder, outputs, k), position(k));
    }
    return builder.createOrFold<LLVM::BitcastOp>(type, value);
  }

  Type outputType() const {
    return count == 1 ? word
                      : LLVM::LLVMStructType::getLiteral(builder.getContext(),
                                                         llvm::SmallVector<Type>(count, word));
  }

  int count;
  Type word;

private:
  Value position(int k) const { return LLVM::ConstantOp::create(builder, builder.getI32Type(), k); }

  ImplicitLocOpBuilder &builder;
  Type type, packed;
  int bits;
};

Value lowerAccess(ImplicitLocOpBuilder &builder, const Access &access) {
  Value address = access.address(builder);
  if (!access.mask)
    return access.perform(builder, address);

  bool shared =
      llvm::cast<LLVM::LLVMPointerType>(address.getType()).getAddressSpace() == kSharedSpace;
  llvm::StringRef space = shared ? "shared" : access.invariant ? "global.nc" : "global";
  Words words(builder, access);
  llvm::SmallVector<Value> operands{access.mask, address};
  std::string outputs, inputs = "b,l";
  if (access.stored) {
    for (Value word : words.split(access.stored)) {
      operands.push_back(word);
      inputs += "," + words.constraint().str();
    }
    std::string text =
        llvm::formatv("@$0 st.{0}{1} [$1], {2};", space, words.suffix(), words.list(2));
    return assembly(builder, nullptr, operands, text, inputs + ",~{memory}", true);
  }
  // Each output starts as zero. Left undefined, it would be live from the start of the kernel.
  for (int k : llvm::seq(words.count)) {
    operands.push_back(LLVM::ConstantOp::create(builder, words.word, 0));
    outputs += "=" + words.constraint().str() + ",";
    inputs += "," + std::to_string(k);
  }
  std::string text = llvm::formatv("@${0} ld.{1}{2} {3}, [${4}];", words.count, space,
                                   words.suffix(), words.list(0), words.count + 1);
  return words.join(assembly(builder, words.outputType(), operands, text, outputs + inputs, true));
}

Value lowerLibm(ImplicitLocOpBuilder &builder, simt::LibmOp op) {
  llvm::StringRef instruction = llvm::StringSwitch<llvm::StringRef>(op.getFunction())
                                    .Case("fast_exp2", "ex2")
                                    .Case("fast_log2", "lg2")
                                    .Case("fast_rcp", "rcp")
                                    .Case("fast_rsqrt", "rsqrt")
                                    .Default("");
  if (instruction.empty())
    return callExternal(builder, "__nv_" + libmName(op.getFunction(), op.getType()), op.getType(),
                        op.getInputs());
  return assembly(builder, op.getType(), op.getInputs(),
                  instruction.str() + ".approx.ftz.f32 $0, $1;", "=f,f", false);
}

Value lowerShared(ImplicitLocOpBuilder &builder, simt::SharedOp op) {
  auto module = op->getParentOfType<mlir::gpu::GPUModuleOp>();
  auto memory = module.lookupSymbol<LLVM::GlobalOp>(kSharedSymbol);
  if (!memory) {
    auto top = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), module.getBody());
    memory = LLVM::GlobalOp::create(top, LLVM::LLVMArrayType::get(top.getI8Type(), 0), false,
                                    LLVM::Linkage::External, kSharedSymbol, nullptr,
                                    rt::kVectorBytes, kSharedSpace);
  }
  Value start = LLVM::AddressOfOp::create(builder, memory);
  Value own =
      LLVM::GEPOp::create(builder, start.getType(), builder.getI8Type(), start, op.getOffset());
  if (!op.getRank())
    return own;
  return mlir::NVVM::MapaOp::create(
      builder, LLVM::LLVMPointerType::get(op.getContext(), kClusterSpace), own, op.getRank());
}

Value lowerClusterBarrier(ImplicitLocOpBuilder &builder, simt::ClusterBarrierOp op) {
  if (op.getRelaxed())
    mlir::NVVM::ClusterArriveRelaxedOp::create(builder, /*aligned=*/nullptr);
  else
    mlir::NVVM::ClusterArriveOp::create(builder, /*aligned=*/nullptr);
  mlir::NVVM::ClusterWaitOp::create(builder, /*aligned=*/nullptr);
  return nullptr;
}

void lowerSignature(mlir::gpu::GPUFuncOp kernel) {
  for (Value parameter : kernel.getArguments())
    if (llvm::isa<simt::GlobalType>(parameter.getType()))
      parameter.setType(LLVM::LLVMPointerType::get(kernel.getContext(), kGlobalSpace));
  kernel.setFunctionType(
      mlir::FunctionType::get(kernel.getContext(), kernel.front().getArgumentTypes(), {}));
  if (mlir::Attribute registers = kernel->removeAttr(simt::kRegistersAttr))
    kernel->setAttr(mlir::NVVM::NVVMDialect::getMaxnregAttrName(), registers);
}

class LowerToNvvm
    : public mlir::PassWrapper<LowerToNvvm, mlir::OperationPass<mlir::gpu::GPUModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerToNvvm)

  llvm::StringRef getArgument() const override { return "simt-lower-to-nvvm"; }
  llvm::StringRef getDescription() const override { return "Lower kernels to nvvm and llvm"; }
  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    insertTargetDialects(registry);
  }

  void runOnOperation() override {
    mlir::gpu::GPUModuleOp module = getOperation();
    llvm::for_each(module.getOps<mlir::gpu::GPUFuncOp>(), lowerSignature);
    replaceEach<simt::SharedOp>(module, lowerShared);
    replaceEach<simt::ClusterBarrierOp>(module, lowerClusterBarrier);
    replaceEach<simt::LibmOp>(module, lowerLibm);
    replaceAccesses(module, lowerAccess);
    if (failed(convertToLlvm(module, [](auto &converter, auto &patterns) {
          mlir::populateGpuToNVVMConversionPatterns(converter, patterns);
        })))
      signalPassFailure();
  }
};

} // namespace

std::unique_ptr<mlir::Pass> createLowerToNvvmPass() { return std::make_unique<LowerToNvvm>(); }

} // namespace fusec::compiler
