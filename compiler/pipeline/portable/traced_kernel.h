// A portable kernel in plain data: statements on numbered variables, each of one dtype.
#pragma once

#include "compiler/pipeline/own_call.h"

namespace fusec::compiler {

enum class IdKind : uint8_t { Local, LocalSize, Group, GroupCount, Global, GlobalSize };
enum class AtomicKind : uint8_t { Add, Min, Max, And, Or, Xor, Exchange, CompareExchange };

struct Statement {
  /// The operands of an access are its indices, and then its values.
  enum class Kind : uint8_t {
    Constant,        ///< `number` holds the bits
    Id,              ///< `number` is three times an IdKind, plus the axis
    Extent,          ///< of axis `number` of `parameter`
    Scalar,          ///< the value of `parameter`
    Map,             ///< `number` is a fuse::MapKind; the operands are already cast
    Quotient,        ///< of two integers, truncated; 0 for a divisor of 0
    Cast,            ///< also a plain copy, and the one statement that may change a variable
    Philox,          ///< of a block, a draw and a seed; it gives four consecutive variables
    Load,            ///< from `parameter`
    Store,           ///<
    Atomic,          ///< `number` is an AtomicKind
    Shuffle,         ///< its first operand, from the lane that the second names
    Ballot,          ///<
    Barrier,         ///<
    SubGroupBarrier, ///<
    Print,           ///< `text` is a format of printf, for operands of 8 bytes
    When,            ///< `first` if its operand holds, and else `second`
    While,           ///< `first`; then, while its operand holds, `second` and `first` again
  };

  Kind kind = Kind::Constant;
  int result = -1;
  std::vector<int> operands;
  uint64_t number = 0;
  int parameter = -1;
  /// A position among the kernel's sites, or -1.
  int site = -1;
  std::string text;
  std::vector<Statement> first, second;
};

struct TracedKernel {
  struct Parameter {
    DType dtype = DType::Float32;
    /// -1 for a scalar.
    int rank = -1;
    bool written = false;
    /// Of an array in shared memory: its extents, and its first byte there.
    Shape shape;
    int64_t offset = 0;
    /// Whether the kernel takes an extent of it as an int32.
    bool hasNarrowExtent = false;
  };

  std::string name;
  /// The arguments, and then the arrays in shared memory.
  std::vector<Parameter> parameters;
  size_t argumentCount = 0;
  std::vector<DType> variables;
  std::vector<Statement> body;
  std::vector<rt::Site> sites;
  int64_t sharedBytes = 0;
  /// Whether its threads meet, so that none of a group may be left out.
  bool cooperates = false;
  /// Whether it takes a global id or size as an int32.
  bool hasNarrowIds = false;
  /// Launch bounds, or 0.
  int maxThreads = 0, minBlocks = 0;
};

/// Compiles the variant that suits these arguments and a range of this rank, unless a cache holds
/// it. The launch that it gives has its arguments, its sites and its shared memory.
OwnCall::Prepared compileTraced(const TracedKernel &kernel, std::span<const Located> arguments,
                                std::span<const int64_t> range, const rt::Target &target,
                                bool debug);

} // namespace fusec::compiler
