// What the templates of a portable kernel call. Each function adds a statement to the kernel that
// this thread is tracing, and is an error outside one. Nothing here is for users.
#pragma once

#include "fusec/index.h"
#include "fusec/scalar.h"
#include "fusec/shape.h"

#include <array>
#include <functional>
#include <span>
#include <string_view>

namespace fusec::kernel::detail {

/// Of a variable or a view.
enum class Name : uint64_t {};
using Names = std::span<const Name>;

enum class Function : uint8_t {
#define FUSEC_POINTWISE(Enumerator, ...) Enumerator,
#include "fusec/pointwise.def"
};
enum class Id : uint8_t { Local, LocalSize, Group, GroupCount, Global, GlobalSize };
enum class Atomic : uint8_t { Add, Min, Max, And, Or, Xor, Exchange, CompareExchange };

Name scalarParameter(DType dtype);
Name viewParameter(DType dtype, int rank, bool written);
Name sharedView(DType dtype, const Shape &shape, Location here);
Name extent(Name view, int axis, DType dtype);

Name constant(Scalar number, DType dtype);
/// A new variable, even for the same dtype.
Name cast(Name from, DType dtype);
void assign(Name to, Name from);
/// The operands are already cast.
Name map(Function function, Names operands);
Name quotient(Name a, Name b);
Name id(Id which, int axis, DType dtype);
std::array<Name, 4> philox(Name block, Name draw, Name seed);

Name load(Name view, Names indices, Location here);
void store(Name view, Names indices, Name value, Location here);
Name atomic(Atomic kind, Name view, Names indices, Names values, Location here);

Name shuffle(Name value, Name lane, Location here);
Name ballot(Name condition, Location here);
void barrier(bool wholeGroup, Location here);
void print(std::string_view format, Names values, Location here);

using Block = std::function<void()>;
void when(Name condition, const Block &then, const Block &otherwise, Location here);
void loopWhile(const std::function<Name()> &condition, const Block &body, Location here);
bool isInLoop();
void checkStep(double step, Location here);

} // namespace fusec::kernel::detail
