// Does the minimum, maximum, magnitude and negation of 8 and 16-bit integers in 32 bits:
//
//   smax(a, b)  ->  trunc(asm "max.s32" (sext a, sext b))
//
// ptxas 13.0 gives `max.s16` to an instruction for pairs, and may then take a comparison of its
// result from the other half. It compares the result of `neg.s16` before that has wrapped
// (llvm-project issue 160482). The assembly hides the pattern from LLVM's instruction selection.

#include "compiler/target/nvptx/narrow_integers.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

namespace fusec::compiler {
namespace {

void widen(llvm::Instruction &op, llvm::StringRef name, llvm::ArrayRef<llvm::Value *> operands,
           bool isSigned) {
  llvm::IRBuilder<> builder(&op);
  llvm::Type *word = builder.getInt32Ty();
  llvm::SmallVector<llvm::Value *> words;
  for (llvm::Value *operand : operands)
    words.push_back(builder.CreateIntCast(operand, word, isSigned));
  bool isBinary = words.size() == 2;
  auto *assembly = llvm::InlineAsm::get(
      llvm::FunctionType::get(word, llvm::SmallVector<llvm::Type *>(words.size(), word), false),
      (name + (isSigned ? ".s32" : ".u32") + (isBinary ? " $0, $1, $2;" : " $0, $1;")).str(),
      isBinary ? "=r,r,r" : "=r,r", /*hasSideEffects=*/false);
  op.replaceAllUsesWith(builder.CreateTrunc(builder.CreateCall(assembly, words), op.getType()));
  op.eraseFromParent();
}

} // namespace

void widenNarrowIntegers(llvm::Module &module) {
  using namespace llvm::PatternMatch;
  for (llvm::Function &function : module)
    for (llvm::Instruction &op : llvm::make_early_inc_range(llvm::instructions(function))) {
      if (!op.getType()->isIntegerTy(8) && !op.getType()->isIntegerTy(16))
        continue;
      llvm::Value *operand = nullptr;
      if (auto *extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&op))
        widen(op, llvm::ICmpInst::isLT(extreme->getPredicate()) ? "min" : "max",
              {extreme->getLHS(), extreme->getRHS()}, extreme->isSigned());
      else if (match(&op, m_Intrinsic<llvm::Intrinsic::abs>(m_Value(operand))))
        widen(op, "abs", operand, /*isSigned=*/true);
      else if (match(&op, m_Neg(m_Value(operand))))
        widen(op, "neg", operand, /*isSigned=*/true);
    }
}

} // namespace fusec::compiler
