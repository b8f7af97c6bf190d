// Values: the nodes of the lazy graph and of traces. What a value means never changes; writing to
// an array gives its storage a new one.
#pragma once

#include "compiler/api/block.h"
#include "compiler/api/few.h"
#include "compiler/api/view.h"
#include "compiler/pipeline/graph.h"
#include "dialects/fuse/kinds.h"
#include "fusec/scalar.h"

#include <atomic>
#include <memory>
#include <span>

namespace fusec::api {

class Storage;
struct Value;
using ValuePtr = std::shared_ptr<Value>;
using compiler::Opcode;

/// Members that are neither constant nor atomic are guarded by graphMutex(), unless the value is
/// traced, and so belongs to one thread.
struct Value {
  Value(compiler::Node op, std::vector<ValuePtr> operands, bool onHost = false);
  ~Value();
  Value(const Value &) = delete;
  Value &operator=(const Value &) = delete;

  [[nodiscard]] DType dtype() const { return op.dtype; }
  [[nodiscard]] const Shape &shape() const { return op.shape; }
  /// Of a sharded value: a rank's mean share.
  [[nodiscard]] int64_t bytes() const;
  /// Whether its bits are known now.
  [[nodiscard]] bool isNumber() const { return op.opcode == Opcode::Constant; }
  /// Whether it is pending, and is its operand under another name.
  [[nodiscard]] bool isAlias() const {
    return op.opcode == Opcode::Cast && !operands.empty() && operands[0]->dtype() == dtype();
  }
  /// Whether computing it again costs next to nothing.
  [[nodiscard]] bool isFree() const;

  /// Makes it a leaf in `memory`, and returns the operands that it no longer needs.
  std::vector<ValuePtr> settleIn(BlockPtr memory);
  /// Notes that it is in memory which only pending values keep alive.
  void markOrphan();

  /// Its own list of operands stays empty. An Argument is in memory or is a trace's placeholder.
  const compiler::Node op;
  /// A scalar that the host works out at each launch and passes by value.
  const bool onHost;
  /// Greater than that of any value made before it.
  const uint64_t serial;

  std::vector<ValuePtr> operands;
  /// Of a traced Slice or Update: how its first indices differ in other calls.
  std::vector<Shift> shifts;
  /// Set once it is evaluated; then it has no operands.
  BlockPtr block;
  /// The storage whose current value it is, if any.
  Storage *owner = nullptr;
  /// The storage whose value it is or was, or 0. A value may take over the memory of an ancestor.
  uint64_t lineage = 0;
  /// Whether it replaced an earlier value of its storage.
  bool isWrite = false;
  /// Whether a flush has computed it without storing it.
  bool computedBefore = false;
  /// Whether a thread is evaluating it.
  bool inFlight = false;
  bool orphan = false;

  /// Whether it is in shared memory, or is pending on a value that is.
  std::atomic<bool> readsShared = false;
  /// Whether it is sharded, or was made from a pending value that is collective. All the ranks make
  /// the same of these, and may differ in the others; so when these are evaluated must not depend
  /// on the others.
  std::atomic<bool> collective = false;
  /// The longest path below it along which the graph's size has not been measured.
  std::atomic<int> unmeasured = 0;

  /// The last Walk that reached it, and its place there.
  uint64_t walk = 0;
  int position = 0;
};

/// The bytes of all orphans.
int64_t orphanBytes();

/// The values that some roots depend on, each after its operands. It lasts until the next Walk of
/// the same values, and borrows the pointers that it follows, so it leaves their counts alone.
class Walk {
public:
  /// Whether arithmetic on host scalars is part of the graph, or hidden behind its results.
  enum class HostScalars : uint8_t { AsLeaves, Entered };

  explicit Walk(HostScalars scalars = HostScalars::AsLeaves);
  void add(const ValuePtr &root);

  [[nodiscard]] int size() const { return static_cast<int>(order_.size()); }
  [[nodiscard]] const ValuePtr &operator[](int position) const { return *order_[position]; }
  /// Whether the value is an argument of the program that this walk makes.
  [[nodiscard]] bool isArgument(const Value &value) const;

  /// The nodes of a graph: first the arguments, in the walk's order, and then the ops.
  struct Numbering {
    Few<const ValuePtr *> arguments;
    Few<const Value *> ops;
    /// For each position of the walk. An alias has its operand's.
    Few<int> nodes;
  };
  [[nodiscard]] Numbering number() const;

  /// The graph has no outputs yet.
  struct Lowered {
    compiler::Graph graph;
    std::vector<ValuePtr> arguments;
    /// For each position of the walk.
    std::vector<int> nodes;
    /// Each with the node that it moves.
    std::vector<std::pair<int, Shift>> shifts;
  };
  [[nodiscard]] Lowered lower() const;

private:
  uint64_t id_;
  HostScalars scalars_;
  Few<const ValuePtr *> order_;
};

/// A pending value, with the line of the current call if it has none.
ValuePtr makeValue(compiler::Node op, std::vector<ValuePtr> operands = {}, bool onHost = false);
ValuePtr makeResident(DType dtype, const Shape &shape, BlockPtr block);

/// A scalar that the compiler sees.
ValuePtr makeConstant(Scalar number);
/// A scalar that the compiler sees only where the current trace is sure to keep it.
ValuePtr makeNumber(Scalar number);
/// The element of a Constant.
Scalar numberOf(const compiler::Node &constant);
inline Scalar numberOf(const Value &value) { return numberOf(value.op); }
/// The same elements as a value of their own. It costs nothing unless it is stored.
ValuePtr makeAlias(ValuePtr value);

/// A Cast of a host scalar with this kind refuses a value that an integer dtype cannot hold.
inline constexpr uint8_t kCheckedCast = 1;
/// A Broadcast with this kind is what `empty` gave.
inline constexpr uint8_t kUnwritten = 1;
/// These three return `value` itself if it has the type already.
ValuePtr castTo(ValuePtr value, DType dtype, uint8_t kind = 0);
ValuePtr broadcastTo(ValuePtr value, const Shape &shape);
ValuePtr reshapeTo(ValuePtr value, const Shape &shape);
/// The operands are already cast, and broadcast to `shape`.
ValuePtr makeMap(fuse::MapKind kind, Shape shape, std::vector<ValuePtr> operands);

/// Works out a Cast of a scalar, or a Map of real ones.
Scalar computeOnHost(const compiler::Node &op, std::span<const Scalar> operands);
/// The dtype of a number that meets nothing else: bool, int64 (or uint64 if it must), float64 or
/// complex128.
DType defaultDType(Scalar number);
/// Fails if it is out of range.
Scalar convertNumber(Scalar number, DType dtype);
/// Whether `dtype` has the value of `number`, once any fraction is dropped.
bool inRange(Scalar number, DType dtype);

/// The elements of `whole` that `view` shows.
ValuePtr readThrough(ValuePtr whole, const View &view);
/// `whole`, but with `part` in those places. The view is neither empty nor a broadcast.
ValuePtr writeThrough(ValuePtr whole, const View &view, ValuePtr part);

} // namespace fusec::api
