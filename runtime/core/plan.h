// The contents of a Program: all that the compiler hands to the runtime.
#pragma once

#include "fusec/dtype.h"
#include "fusec/shape.h"
#include "runtime/core/target.h"

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace fusec::rt {

/// The widest access that a kernel makes, in bytes. Results must be aligned to it.
inline constexpr int kVectorBytes = 16;
/// Temporaries lie at multiples of this in the arena, which is aligned to it too.
inline constexpr int kArenaAlignment = 256;

/// An argument of a program, exactly as it was planned for.
struct Parameter {
  DType dtype = DType::Float32;
  Shape shape;
  /// One for each axis.
  Strides strides;
  /// A power of two up to kVectorBytes that divides the address of the first element.
  int alignment = kVectorBytes;
  /// Passed by value from the host: the element's bits, zero-extended to 64.
  bool scalar = false;

  bool operator==(const Parameter &) const = default;
};

struct Result {
  DType dtype = DType::Float32;
  Shape shape;
  /// The argument that this result overwrites, which then overlaps no other argument. Without
  /// one, the result goes to a row-major buffer of its own.
  std::optional<int> into;
};

enum class Space : uint8_t { Argument, Result, Arena };

/// A range of device memory. Its origin is the first element of an argument or a result, or the
/// start of the arena.
struct Buffer {
  Space space = Space::Arena;
  /// Which argument or result.
  int index = 0;
  /// Bytes from the origin to the lowest address; negative under a negative stride.
  int64_t begin = 0;
  int64_t bytes = 0;
  /// Of its elements, for `explain` and for the search for NaN.
  DType dtype = DType::UInt8;
};

/// An address, `offset` bytes from the origin of `buffer`. It may point outside the buffer; the
/// accesses made through it may not.
struct Pointer {
  Buffer buffer;
  int64_t offset = 0;
  bool written = false;
};
/// A size, a stride or a constant: its bits, zero-extended.
struct Immediate {
  uint64_t bits = 0;
};
/// The value of one of the program's scalar arguments.
struct ScalarArgument {
  int index = 0;
};
/// The address of the device's Fault.
struct FaultRecord {};
/// An array from which a kernel copies boxes into shared memory, with zeros for the elements that
/// are out of range. Axes come outermost first, and strides count elements. Its limits are in
/// tensor_maps.h.
struct TensorMap {
  /// The address of element 0, which is not `written`.
  Pointer first;
  DType dtype = DType::Float32;
  Shape shape;
  Strides strides;
  Shape box;
};
/// The number of the present turn, from 0, of a Loop around the step. The outermost has depth 0.
struct Turn {
  int depth = 0;
};
/// Each fills one 8-byte slot, of which a narrower kernel parameter reads the low bytes. That of a
/// TensorMap holds its `first`; a kernel on a GPU gets the encoded map instead.
using KernelArgument =
    std::variant<Pointer, Immediate, ScalarArgument, FaultRecord, TensorMap, Turn>;

/// The most axes of an array that a user's kernel takes with its shape.
inline constexpr int kMaxViewRank = 8;

/// An access out of bounds in a user's kernel. The first thread to exchange `claimed` for 1 fills
/// in the rest.
struct StrayAccess {
  int64_t claimed = 0;
  /// A position in Launch::sites, and the line, which that may lack.
  int64_t site = 0;
  int64_t line = 0;
  int64_t rank = 0;
  std::array<int64_t, 3> block{}, thread{};
  std::array<int64_t, kMaxViewRank> index{}, shape{};
};

/// Where a step reports an index that is out of range. It stores `index`, `extent` and then a
/// nonzero `raised`, with plain stores that may race, and carries on with a safe value. The next
/// wait for the device clears the record and throws.
struct Fault {
  int64_t raised = 0;
  int64_t index = 0;
  /// Of the axis that was indexed.
  int64_t extent = 0;
  /// If it is claimed, it stands for the two above.
  StrayAccess stray;
};

struct Kernel {
  /// The entry's symbol.
  std::string name;
  /// A hash, in hex, of all that decided the code: equal keys mean equal kernels.
  std::string key;
  /// PTX for `cuda`; an object file for a device that runs on the host.
  std::string code;
};

/// A statement of a user's kernel.
struct Site {
  std::string file;
  int line = 0;
  /// What it accesses, if anything: "argument 2", or "shared memory".
  std::string array;
};

struct Launch {
  /// An index into Plan::kernels.
  int kernel = 0;
  std::array<uint32_t, 3> grid{1, 1, 1};
  std::array<uint32_t, 3> block{1, 1, 1};
  /// Dynamic shared memory, the only kind that our own compiler uses.
  uint32_t sharedBytes = 0;
  std::vector<KernelArgument> arguments;
  /// This many consecutive blocks along x run together, and can reach one another's shared memory.
  /// It divides the grid's x.
  uint32_t cluster = 1;
  /// The user wrote the kernel. Its blocks then have the same shape on `cpu` as on a GPU.
  bool own = false;
  /// How many consecutive slots make up each of the kernel's parameters. If empty, one each.
  std::vector<uint16_t> widths;
  /// Those that its faults refer to, if it checks its accesses.
  std::vector<Site> sites;
};

/// Work that the reference interpreter does on the host. `run` gets one slot for each argument,
/// as a kernel would, with pointers leading to host memory. It cannot be saved.
struct HostCall {
  std::vector<KernelArgument> arguments;
  std::function<void(std::span<const uint64_t> slots)> run;
};

/// A matrix for each batch of a MatrixProduct. The strides count elements and are not negative.
/// One of the last two is 1, and the other is at least the extent that goes with that 1.
struct Matrices {
  Pointer first;
  int64_t batchStride = 0;
  int64_t rowStride = 0;
  int64_t columnStride = 0;
  /// A power of two up to kVectorBytes that divides the address of the first element.
  int alignment = kVectorBytes;
};

/// A call to the device's BLAS: for each batch, `left` (rows by depth) times `right` (depth by
/// columns). 16-bit floats accumulate in float32.
struct MatrixProduct {
  DType dtype = DType::Float32;
  int64_t batches = 1;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t depth = 1;
  Matrices left;
  Matrices right;
  /// Row-major. It overlaps nothing else.
  Matrices result;
  /// An element for each column, aligned to kVectorBytes, which is added to every row.
  std::optional<Pointer> bias;
  /// Then takes the maximum with 0.
  bool relu = false;
  /// Lets float32 operands be rounded to 19 bits.
  bool reduced = false;
  /// Scratch for the library, in the arena. It may be empty.
  Pointer workspace;
};

/// What `explain` says of a step.
struct StepNote {
  /// The ops that it computes, such as "max, subtract, exp, sum, divide".
  std::string computes;
  std::string schedule;
  /// Why it is not part of a later step.
  std::string cut;
  /// "file:line" of the user's statements.
  std::vector<std::string> lines;
  int64_t bytesRead = 0;
  int64_t bytesWritten = 0;
  /// The most that a thread may use, or 0 if there is no bound.
  int registers = 0;
  /// By the cost model.
  int64_t nanoseconds = 0;
};

struct Step;

/// Takes its steps `count` times over, at least once. Only a Turn tells one time from another.
struct Loop {
  int64_t count = 1;
  std::vector<Step> steps;
};

/// Takes `steps` if the bool at `condition` is true, and else `otherwise`.
struct Branch {
  Pointer condition;
  std::vector<Step> steps;
  std::vector<Step> otherwise;
};

/// Takes its steps for as long as the bool at `condition` is true before them, maybe never.
struct While {
  Pointer condition;
  std::vector<Step> steps;
};

struct Step {
  std::variant<Launch, HostCall, MatrixProduct, Loop, Branch, While> work;
  StepNote note;
};

struct Plan {
  std::string name;
  TargetKind kind = TargetKind::Cuda;
  int arch = 0;
  std::vector<Parameter> parameters;
  std::vector<Result> results;
  std::vector<std::shared_ptr<const Kernel>> kernels;
  std::vector<Step> steps;
  int64_t arenaBytes = 0;
  /// The function in the fuse dialect with its shapes bound, if the compiler was asked to keep it.
  /// With it, a saved Program can be checked against `reference`, or compiled for another device.
  std::string source;
};

} // namespace fusec::rt
