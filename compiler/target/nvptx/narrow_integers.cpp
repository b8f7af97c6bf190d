// Does the minimum, maximum, magnitude and negation of 16-bit integers in 32 bits:
//
//   max.s16 d, a, b  ->  d = truncate(max.s32(extend(a), extend(b)))
//
// ptxas 13.0 gives `max.s16` to an instruction for pairs, and may then take a comparison of its
// result from the other half. It may compare the result of `neg.s16` before that has wrapped.
// This works on the text, since LLVM's instruction selection makes such instructions out of others,
// and does 8-bit integers in 16 bits.

#include "compiler/target/nvptx/narrow_integers.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

namespace fusec::compiler {
namespace {

constexpr llvm::StringLiteral kInstructions[] = {"min.s16", "min.u16", "max.s16",
                                                 "max.u16", "abs.s16", "neg.s16"};

std::string widened(llvm::StringRef instruction, llvm::StringRef operands) {
  auto [result, sources] = operands.split(',');
  char sign = instruction[4];
  // An operand may be a literal, which `mov` cuts to 16 bits.
  std::string text = "\t{ .reg .b16 narrow; .reg .b32 wide<2>;", names;
  for (auto [number, source] : llvm::enumerate(llvm::to_vector(llvm::split(sources, ',')))) {
    text += fmt::format(" mov.b16 narrow, {0}; cvt.{1}32.{1}16 wide{2}, narrow;",
                        source.trim().str(), sign, number);
    names += fmt::format(", wide{}", number);
  }
  return text + fmt::format(" {}32 wide0{}; cvt.u16.u32 {}, wide0; }}",
                            instruction.drop_back(2).str(), names, result.trim().str());
}

} // namespace

std::string widenNarrowIntegers(llvm::StringRef ptx) {
  std::string text;
  text.reserve(ptx.size());
  llvm::ListSeparator newline("\n");
  for (llvm::StringRef line : llvm::split(ptx, '\n')) {
    auto [instruction, operands] = line.ltrim().split(' ');
    text += newline;
    text += llvm::is_contained(kInstructions, instruction)
                ? widened(instruction, operands.split(';').first)
                : line.str();
  }
  return text;
}

} // namespace fusec::compiler
