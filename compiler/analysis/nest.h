// A fusion as one element's worth of scalar code. Views are gone: what is left are loads and stores
// at indices of (row, column), and the arithmetic between them, each distinct value once.
#pragma once

#include "compiler/analysis/reads.h"
#include "dialects/fuse/scalar_function.h"
#include "runtime/core/plan.h"

#include <vector>

namespace fusec::compiler {

/// Where an array lies.
struct ArrayLayout {
  rt::Buffer buffer;
  Strides strides;
  /// Bytes from the buffer's origin to the array's first element.
  int64_t origin = 0;
  /// Divides the address of the first element.
  int alignment = rt::kVectorBytes;
};

enum class NodeKind : uint8_t {
  Constant, ///< `number` holds the bits
  Scalar,   ///< `number` is the position of the program's argument
  Position, ///< the value of `index`
  Test,     ///< whether all of `bounds` hold
  Load,     ///< element `index` of array `number`, where all of `bounds` hold; see Lookup
  Store,    ///< its first operand, to element `index` of array `number`; see Lookup
  Map,
  Cast,
  Reduce, ///< its operands, an element or a whole tuple, combined over the columns
  Scan,   ///< its operands, a tuple, combined over the columns up to this one
  Sort,   ///< its operands, a key and perhaps the column, at this column once the keys are in order
  Philox, ///< four random words, from a block's number, a draw and a seed
  Part,   ///< one member of the tuple of a Reduce, a Scan, a Sort or a Philox
  Last,   ///< one member of a Scan's tuple at the last column
};

/// All that a node is, apart from its sizes and addresses.
struct Operation {
  NodeKind kind = NodeKind::Constant;
  DType dtype = DType::Bool;
  llvm::SmallVector<int, 3> operands;
  /// The MapKind, the ReduceKind, the ScatterKind, which of the nest's combiners, or which member.
  uint8_t variant = 0;
  bool approximate = false;
  /// A Reduce that runs over the rows instead.
  bool acrossRows = false;
  /// The user's statement, or null. It has no say in which nodes are equal.
  mlir::FileLineColLoc line;

  fuse::MapKind mapKind() const { return static_cast<fuse::MapKind>(variant); }
  fuse::ReduceKind reduceKind() const { return static_cast<fuse::ReduceKind>(variant); }
  bool isAccess() const { return kind == NodeKind::Load || kind == NodeKind::Store; }
  /// Whether it needs a row's other columns.
  bool sweeps() const {
    return kind == NodeKind::Reduce || kind == NodeKind::Scan || kind == NodeKind::Sort;
  }

  /// Of a gather, its position. Of a scatter, that and then its mask, if it has one.
  llvm::ArrayRef<int> addressOperands() const {
    return isAccess() ? llvm::ArrayRef(operands).drop_front(kind == NodeKind::Store)
                      : llvm::ArrayRef<int>();
  }
  bool looksUp() const { return !addressOperands().empty(); }
  bool scatters() const { return kind == NodeKind::Store && looksUp(); }
  /// How a scatter combines its value with the element, unless it overwrites it.
  std::optional<fuse::MapKind> accumulation() const {
    return scatters() ? combinerOf(static_cast<fuse::ScatterKind>(variant)) : std::nullopt;
  }
};

/// The axis along which a gather or a scatter takes an operand as its position.
struct Lookup {
  int64_t extent = 0, stride = 0;

  auto operator<=>(const Lookup &) const = default;
};

struct NestNode {
  Operation op;
  uint64_t number = 0;
  Index index;
  Bounds bounds;
  Lookup lookup;
  /// For an access, the element that `index` is the offset of.
  Indices at;
  /// For a scatter, which of its points this is. Each counts, even where all are alike.
  Index point;

  /// Whether the node's own indices use the variable, whatever its operands do.
  bool mentions(int variable) const;
};

struct Nest {
  /// The extent of each Variable.
  std::array<int64_t, 3> extents{1, 1, 1};
  /// The fusion's operands, then its results, then any scratch.
  std::vector<ArrayLayout> arrays;
  /// Operands come before their users.
  std::vector<NestNode> nodes;
  /// Those of the Scans.
  std::vector<fuse::ScalarFunction> combiners;

  int64_t rows() const { return extents[kRow]; }
  int64_t columns() const { return extents[kColumn]; }
  Index variable(Variable which) const { return Index::variable(which, extents[which]); }

  bool reducesAcrossRows() const;
  bool has(NodeKind kind) const;
  /// Whether the order of the columns matters.
  bool isOrdered() const { return has(NodeKind::Scan) || has(NodeKind::Sort); }
  /// Whether it has a scatter that combines.
  bool accumulates() const;
  /// The dtypes of the tuple of a Reduce or a Scan.
  llvm::SmallVector<DType, 3> tupleOf(const Operation &op) const;
  /// Whether a point reads what its neighbour overwrites, as the parts of a complex number do. Rows
  /// 2k and 2k + 1 must then be one thread's, which loads before it stores.
  bool overwritesPairs() const;
  /// Whether it has a Load, or a Store, in the buffer of this array.
  bool accesses(NodeKind kind, size_t array) const;

  /// Roughly, for one point.
  int instructionsOf(const Operation &op) const;

  int add(NestNode node);
  /// Replaces variable k by `values[k]` everywhere.
  void substitute(llvm::ArrayRef<Index> values);
  /// Drops the nodes that no store needs.
  void prune();
};

/// Whether a reduction takes its term's two factors into the total by an fma. A sum's rounding is
/// the plan's to choose, like its order.
bool addsProduct(fuse::ReduceKind kind, const Operation &term);

/// The dtypes of a Reduce's tuple, given those of its operands. The last member is the result:
///
///   argmin, argmax           the extreme, its position
///   sum_exp                  the maximum, the sum
///   sum_squared_deviations   the count, the mean, the sum
llvm::SmallVector<DType, 3> tupleOf(fuse::ReduceKind kind, DType first, DType last);

/// The same for a Scan. A combiner that is not a reduction's has no known identity, so its tuple
/// ends with a bool that says whether it holds anything.
llvm::SmallVector<DType, 3> tupleOf(const fuse::ScalarFunction &combiner);

/// That of the op which gives the value, or null.
inline mlir::FileLineColLoc lineOf(mlir::Value value) {
  mlir::Operation *op = value.getDefiningOp();
  return op ? op->getLoc()->findInstanceOf<mlir::FileLineColLoc>() : nullptr;
}

/// A fusion's operands, and then its results.
llvm::SmallVector<mlir::Value> arraysOf(fuse::FusionOp fusion);

/// Whether a library computes it, rather than a kernel of ours. It then has no nest.
bool callsLibrary(fuse::FusionOp fusion);

/// `arrays` has a layout for each of arraysOf(fusion). `wideSums` adds float32 up in float64.
/// Fails, with a diagnostic, on a body that the fusion pass would not have made.
mlir::FailureOr<Nest> buildNest(fuse::FusionOp fusion, std::vector<ArrayLayout> arrays,
                                bool wideSums = false);

/// Whether a fusion may store a result in the memory of an operand of the same shape: no thread can
/// then read an element that another writes.
bool mayOverwrite(fuse::FusionOp fusion, unsigned result, mlir::Value operand);

} // namespace fusec::compiler
