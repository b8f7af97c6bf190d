// A masked access becomes one predicated instruction of PTX: as a branch, it would let LLVM sink
// each load to its use, and a thread would have only one in flight. Atomics are written out even
// without a mask, since LLVM never picks `red`, which does not wait for an answer.

#include "compiler/target/nvptx/accesses.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/FormatVariadic.h"

namespace fusec::compiler {
namespace {

namespace arith = mlir::arith;
namespace LLVM = mlir::LLVM;
using arith::AtomicRMWKind;
using mlir::ImplicitLocOpBuilder;
using mlir::Type;
using mlir::Value;

struct StateSpace {
  llvm::StringRef name;
  /// The threads that can reach it.
  llvm::StringRef scope;
};

StateSpace spaceOf(Value address) {
  switch (llvm::cast<LLVM::LLVMPointerType>(address.getType()).getAddressSpace()) {
  case kSharedSpace:
    return {"shared", "cta"};
  case kClusterSpace:
    return {"shared::cluster", "cluster"};
  default:
    return {"global", "gpu"};
  }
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

  llvm::StringRef space = spaceOf(address).name;
  if (access.invariant && space == "global")
    space = "global.nc";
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

/// An element that other threads may be using at the same time.
class AtomicElement {
public:
  AtomicElement(ImplicitLocOpBuilder &builder, const Access &access)
      : words(builder, access), builder(builder), address(access.address(builder)),
        bits(8 * access.bytes()) {}

  /// One relaxed instruction, where `mask` holds or is null. `form` is its suffix without the
  /// width, such as "add.u". It gives a word only if there is one to give `otherwise`.
  Value issue(llvm::StringRef opcode, llvm::StringRef form, mlir::ValueRange inputs, Value mask,
              Value otherwise = nullptr) const {
    llvm::SmallVector<Value> operands;
    llvm::SmallVector<std::string> constraints;
    auto bind = [&](Value operand, llvm::StringRef constraint) {
      operands.push_back(operand);
      constraints.push_back(constraint.str());
      return "$" + std::to_string(constraints.size() - 1);
    };
    std::string arguments;
    if (otherwise) {
      constraints.push_back("=" + words.constraint().str());
      arguments = "$0, ";
    }
    std::string guard = mask ? "@" + bind(mask, "b") + " " : "";
    arguments += "[" + bind(address, "l") + "]";
    for (Value input : inputs)
      arguments += ", " + bind(input, words.constraint());
    if (mask && otherwise)
      bind(otherwise, "0");

    StateSpace space = spaceOf(address);
    std::string text = llvm::formatv("{0}{1}.relaxed.{2}.{3}.{4}{5} {6};", guard, opcode,
                                     space.scope, space.name, form, bits, arguments);
    return assembly(builder, otherwise ? words.word : nullptr, operands, text,
                    llvm::join(constraints, ",") + ",~{memory}", true);
  }

  Value read(Value mask) const { return issue("ld", "b", {}, mask, zero()); }
  Value zero() const { return LLVM::ConstantOp::create(builder, words.word, 0); }

  const Words words;

private:
  ImplicitLocOpBuilder &builder;
  Value address;
  int bits;
};

struct Attempt {
  llvm::SmallVector<Value> words;
  Value again;
};

/// Makes attempts, each from the words of the one before, and gives the words of the last.
mlir::ValueRange repeat(ImplicitLocOpBuilder &builder, mlir::ValueRange first,
                        llvm::function_ref<Attempt(mlir::ValueRange)> attempt) {
  namespace scf = mlir::scf;
  mlir::OpBuilder::InsertionGuard guard(builder);
  auto loop = scf::WhileOp::create(builder, first.getTypes(), first, nullptr, nullptr);
  builder.setInsertionPointToStart(loop.getBeforeBody());
  auto [words, again] = attempt(loop.getBeforeArguments());
  scf::ConditionOp::create(builder, again, words);
  builder.setInsertionPointToStart(loop.getAfterBody());
  scf::YieldOp::create(builder, loop.getAfterArguments());
  return loop.getResults();
}

Value andMask(ImplicitLocOpBuilder &builder, Value condition, Value mask) {
  return mask ? arith::AndIOp::create(builder, condition, mask) : condition;
}

/// PTX has no atomic minimum or maximum of floats. Most updates of an extreme change nothing, and
/// those only read.
Value compareAndSwap(ImplicitLocOpBuilder &builder, const AtomicElement &element,
                     simt::AtomicOp op) {
  auto differ = [&](Value a, Value b) -> Value {
    return arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, a, b);
  };
  return repeat(builder, element.read(op.getMask()),
                [&](mlir::ValueRange last) -> Attempt {
                  Value seen = last.front();
                  Value held = element.words.join(seen);
                  Value combined = arith::getReductionOp(op.getKind(), builder, op.getLoc(), held,
                                                         op.getValue());
                  Value wanted = element.words.split(combined).front();
                  // A NaN stays, whatever its payload.
                  Value isNumber =
                      arith::CmpFOp::create(builder, arith::CmpFPredicate::ORD, held, held);
                  Value changes = arith::AndIOp::create(builder, isNumber, differ(wanted, seen));
                  Value found = element.issue("atom", "cas.b", {seen, wanted},
                                              andMask(builder, changes, op.getMask()), seen);
                  return {{found}, differ(found, seen)};
                })
      .front();
}

/// Empty where PTX has no instruction.
llvm::StringRef formOf(AtomicRMWKind kind) {
  using enum AtomicRMWKind;
  static constexpr std::pair<AtomicRMWKind, llvm::StringRef> kForms[] = {
      {assign, "exch.b"}, {addi, "add.u"}, {addf, "add.f"}, {mins, "min.s"}, {maxs, "max.s"},
      {minu, "min.u"},    {maxu, "max.u"}, {ori, "or.b"},   {andi, "and.b"}, {xori, "xor.b"}};
  for (auto [listed, form] : kForms)
    if (listed == kind)
      return form;
  return {};
}

Value lowerAtomic(ImplicitLocOpBuilder &builder, simt::AtomicOp op) {
  AtomicElement element(builder, readOf(op));
  llvm::StringRef form = formOf(op.getKind());
  if (form.empty())
    return element.words.join(compareAndSwap(builder, element, op));
  Value word = element.words.split(op.getValue()).front();
  if (!op.use_empty())
    return element.words.join(element.issue("atom", form, word, op.getMask(), element.zero()));
  return op.getKind() == AtomicRMWKind::assign ? element.issue("st", "b", word, op.getMask())
                                               : element.issue("red", form, word, op.getMask());
}

Value lowerCompareExchange(ImplicitLocOpBuilder &builder, simt::CompareExchangeOp op) {
  AtomicElement element(builder, readOf(op));
  return element.issue("atom", "cas.b", {op.getExpected(), op.getValue()}, nullptr, element.zero());
}

/// Each lane leaves the loop by itself. From sm_70 on, lanes that spin do not starve the others.
llvm::SmallVector<Value> lowerAwait(ImplicitLocOpBuilder &builder, llvm::ArrayRef<Access> reads) {
  Value mask = reads.front().mask,
        zero = LLVM::ConstantOp::create(builder, builder.getI64Type(), 0);
  return repeat(builder, llvm::SmallVector<Value>(reads.size(), zero), [&](mlir::ValueRange) {
    Attempt attempt;
    for (const Access &read : reads)
      attempt.words.push_back(AtomicElement(builder, read).read(mask));
    Value least = attempt.words.front();
    for (Value word : llvm::drop_begin(attempt.words))
      least = arith::MinUIOp::create(builder, least, word);
    attempt.again = andMask(
        builder, arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, least, zero), mask);
    return attempt;
  });
}

Value lowerPrefetch(ImplicitLocOpBuilder &builder, simt::PrefetchOp op) {
  Value address =
      Access{op.getPointerMutable().get(), op.getOffset(), nullptr, nullptr, op.getElement()}
          .address(builder);
  Value mask = op.getMask() ? op.getMask()
                            : LLVM::ConstantOp::create(builder, builder.getI1Type(), 1).getResult();
  return assembly(builder, nullptr, {mask, address}, "@$0 prefetch.global.L2 [$1];", "b,l", true);
}

} // namespace

Value assembly(ImplicitLocOpBuilder &builder, Type result, mlir::ValueRange operands,
               llvm::StringRef text, llvm::StringRef constraints, bool keepsItsPlace) {
  return LLVM::InlineAsmOp::create(builder, result ? mlir::TypeRange(result) : mlir::TypeRange(),
                                   operands, text, constraints, keepsItsPlace, false,
                                   LLVM::TailCallKind::None, nullptr, nullptr)
      .getRes();
}

void lowerAccessesToPtx(mlir::Operation *root) {
  replaceAccesses(root, lowerAccess);
  replaceEach<simt::AtomicOp>(root, lowerAtomic);
  replaceEach<simt::CompareExchangeOp>(root, lowerCompareExchange);
  replaceAwaits(root, lowerAwait);
  replaceEach<simt::PrefetchOp>(root, lowerPrefetch);
}

} // namespace fusec::compiler
