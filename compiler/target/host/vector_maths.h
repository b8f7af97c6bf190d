// SIMD forms of the maths functions, from the C library's libmvec.
#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace fusec::compiler {

inline constexpr const char *kVectorMathsLibrary = "libmvec.so.1";
/// The lanes of a loop that calls a maths function.
inline constexpr int kMathsLanes = 8;

/// Tells the vectoriser that the module's maths functions are pure, and gives it a SIMD form of
/// each that this machine has one for. Scalar calls then go through that form too, so that an
/// element gets the same bits in the remainder of a loop as in its body.
void useVectorMaths(llvm::Module &module);

} // namespace fusec::compiler
