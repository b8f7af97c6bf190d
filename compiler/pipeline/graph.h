// A traced program in plain data. Each node becomes one op of the fuse dialect.
#pragma once

#include "fusec/dtype.h"
#include "fusec/shape.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace fusec::compiler {

/// What each opcode keeps in Node::numbers is given beside it. Axes are never negative.
enum class Opcode : uint8_t {
  Argument,   ///< its position
  Constant,   ///< the element's bits, zero-extended; the shape is ()
  Iota,       ///< nothing; 0, 1, 2, ... along the one axis
  Map,        ///< nothing; `kind` is a fuse::MapKind; operands broadcast, but are already cast
  Cast,       ///< nothing
  Reduce,     ///< the axes, ascending, kept if the rank says so; `kind` is a fuse::ReduceKind
  Softmax,    ///< the axis
  Broadcast,  ///< nothing
  Slice,      ///< the first index and the step, for each axis
  Transpose,  ///< the operand's axis, for each axis of the result
  Reshape,    ///< nothing
  Roll,       ///< the axis and the shift
  Pad,        ///< the counts before and after, for each axis; operands: the array, a 0-d fill
  Concat,     ///< the axis
  Update,     ///< as Slice; operands: the array, and a value that has the slice's shape
  Gather,     ///< the axis; operands: the array, and indices of any integer dtype
  Scatter,    ///< the axis; `kind` is a fuse::ScatterKind; operands: array, indices, values, [mask]
  Compact,    ///< the axis; operands: the array, and a mask with one axis
  Count,      ///< nothing; the operand is such a mask
  Cumulative, ///< the axis; `kind` is a fuse::ReduceKind
  Scan,       ///< the axis, the member, and whether only its last element is wanted; see `body`
  Sort,       ///< the axis, whether descending, and whether positions are wanted
  Search,     ///< whether equal elements count; operands: the sorted vector, and the values
  Random, ///< nothing; `kind` is a fuse::RandomKind; operands: the seed and the draw, 0-d uint64
  Matmul, ///< whether precision may be reduced
  Loop,   ///< the count; operands: the state, then what `body` captures
  While,  ///< nothing; operands: as a Loop's. The first of the state says whether to go on
  Cond,   ///< nothing; operands: what `body` and `otherwise` capture, then the predicate
  Launch, ///< how many arrays it writes, and how many scalars it takes; operands as in fuse.launch
  Empty,  ///< nothing; memory that holds anything, for a Launch to write
  Member, ///< its position among the results of its operand
  Place,  ///< nothing; its operand, shared out as `split` says, or else whole on every rank
};

/// Whether a node has several results, which only Members read.
constexpr bool hasMembers(Opcode opcode) {
  return opcode == Opcode::Loop || opcode == Opcode::While || opcode == Opcode::Cond ||
         opcode == Opcode::Launch;
}

struct Division;
struct Graph;
class OwnCall;

/// Of a sharded array: the axis whose rows are shared out among ranks. Shapes are always those of
/// whole arrays. Only `partition` reads this, and the graphs that it makes have none.
struct Split {
  const Division *division = nullptr;
  int axis = 0;

  explicit operator bool() const { return division != nullptr; }
};

struct Node {
  Opcode opcode = Opcode::Argument;
  uint8_t kind = 0;
  DType dtype = DType::Float32;
  Shape shape;
  /// Positions of earlier nodes.
  std::vector<int> operands;
  std::vector<int64_t> numbers;
  /// For var and std: the divisor is the count less this.
  double correction = 0;
  /// For a Scan: the combiner. Its arguments are two tuples of 0-d arrays, the earlier one first.
  /// For a Loop: one turn. Its arguments are the number of the turn, and then the Loop's operands.
  /// For a While: the same, without the number.
  /// For a Cond: the side for true. Its arguments are the operands but the last.
  std::shared_ptr<const Graph> body;
  /// For a Cond: the side for false.
  std::shared_ptr<const Graph> otherwise;
  /// For a Launch.
  std::shared_ptr<const OwnCall> call;
  Split split;
  /// The user's statement. `file` lives as long as the process, or is null.
  const char *file = nullptr;
  int line = 0;
};

struct Output {
  int node = 0;
  /// The argument that it overwrites, which has the same shape and dtype.
  std::optional<int> into;
};

/// The types of the arguments are those of the rt::Parameters that it is compiled for.
struct Graph {
  std::string name = "main";
  std::vector<Node> nodes;
  std::vector<Output> outputs;
};

} // namespace fusec::compiler
