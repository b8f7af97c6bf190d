// Which numbers become parameters, and of what width.

#include "compiler/schedule/parameters.h"

#include "llvm/ADT/APInt.h"

namespace fusec::compiler {
namespace {

/// CUDA allows 4 KB. The rest is kept for pointers and scalars.
constexpr int kNumberBytes = 3072;

ParameterType integerType(bool wide) { return wide ? ParameterType::Int64 : ParameterType::Int32; }

} // namespace

int Parameters::parameter(ParameterType type, rt::KernelArgument argument) {
  call.form.parameters.push_back(type);
  call.launch.arguments.push_back(std::move(argument));
  return static_cast<int>(call.form.parameters.size()) - 1;
}

Number Parameters::passed(int64_t value, bool wide) {
  // A narrow parameter before a wide one is padded, so count all as wide in a wide kernel.
  if ((numberBytes += wide || call.form.wide ? 8 : 4) > kNumberBytes)
    return {.value = value};
  return {parameter(integerType(wide), rt::Immediate{static_cast<uint64_t>(value)})};
}

Divisor Parameters::divisor(int64_t value) {
  if (value == 1)
    return {{.value = 1}};
  unsigned shift = llvm::Log2_64_Ceil(value), bits = call.form.wide ? 64 : 32;
  llvm::APInt multiplier =
      llvm::APIntOps::RoundingUDiv(llvm::APInt::getOneBitSet(128, bits - 1 + shift),
                                   llvm::APInt(128, value), llvm::APInt::Rounding::UP);
  return {passed(value), passed(static_cast<int64_t>(multiplier.getZExtValue())), passed(shift)};
}

Number Parameters::constant(DType dtype, uint64_t bits, bool compiledIn) {
  auto value = static_cast<int64_t>(bits);
  return compiledIn ? Number{.value = value} : passed(value, itemsize(dtype) > 4);
}

Number Parameters::scalar(DType dtype, int argument) {
  return {parameter(integerType(itemsize(dtype) > 4), rt::ScalarArgument{argument})};
}

bool gainsByKnownOperand(const Operation &op, DType operand) {
  return op.kind == NodeKind::Map && !is_float(operand) &&
         (fuse::instructionCost(op.mapKind(), operand) > 2 * kAccessInstructions ||
          llvm::is_contained({fuse::MapKind::BitwiseLeftShift, fuse::MapKind::BitwiseRightShift},
                             op.mapKind()));
}

} // namespace fusec::compiler
