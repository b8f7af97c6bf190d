// The one emitter of values: any node of a form, at any point that a thread holds. It remembers
// each value under the coordinates that it depends on, so points share whatever they can.
#pragma once

#include "compiler/schedule/form.h"
#include "compiler/schedule/kernel_builder.h"

namespace fusec::compiler {

/// One of a thread's vectors along an axis.
struct Patch {
  /// Unique among the kernel's patches, and not zero.
  int id = 0;
  /// The coordinates of its first point, by dim; null for a dim that is held or of the other axis.
  Values first;
  /// Whether it lies within the axis; null if it always does.
  mlir::Value valid;
  /// It is one element, at any alignment, rather than a vector.
  bool single = false;
};

struct Point {
  const Patch *row = nullptr, *column = nullptr;
  /// How far it lies from its patches' first points: a byte for each dim with a footprint above 1.
  uint64_t offsets = 0;
};

class PointEmitter {
public:
  /// The builder must stand in the kernel's entry block.
  PointEmitter(KernelBuilder &builder, const Form &form);

  mlir::Type indexType() const { return index; }
  mlir::Value parameter(int position) const { return parameters[position]; }
  mlir::Value number(const Number &number, mlir::Type type);
  mlir::Value number(const Number &of) { return number(of, index); }
  /// The quotient and the remainder.
  std::pair<mlir::Value, mlir::Value> divide(mlir::Value dividend, const Divisor &divisor);

  /// A patch with no coordinates yet.
  Patch newPatch() { return {++patchCount, Values(form.footprint.size())}; }
  /// The patch that is vector number `position` of an axis.
  Patch patchAt(Variable axis, mlir::Value position);
  llvm::SmallVector<Point> pointsOf(llvm::ArrayRef<Patch> rows) const;
  llvm::SmallVector<Point> pointsOf(llvm::ArrayRef<Point> rows,
                                    llvm::ArrayRef<Patch> columns) const;

  mlir::Value affine(const Affine &of, const Point &point);
  mlir::Value value(int node, const Point &point);
  /// Gives a node a value that came from elsewhere.
  void adopt(int node, const Point &point, mlir::Value value);
  /// Gives a node the tuple that its Parts are members of.
  void finish(int reduction, const Point &point, mlir::ValueRange tuple);
  /// Asks for the memory that a Load reads at this point, without waiting for it.
  void prefetch(int node, const Point &point);
  /// Carries out a Store at all these points, which must make up whole patches.
  void store(int node, llvm::ArrayRef<Point> points);

  /// In memory a bool is a byte.
  mlir::Type memoryType(DType dtype);
  mlir::Value toMemory(mlir::Value value);
  mlir::Value fromMemory(mlir::Value value, DType dtype);

  /// Forgets, when it ends, the values made while it lived, as those of a loop's body must be.
  class Scope;

protected:
  KernelBuilder &builder;
  const Form &form;

private:
  enum class Kind : uint8_t { Node, Sum, Digit, Vector };
  /// What it is, which one, which part of it, and then the point as far as it matters.
  using Key = std::tuple<Kind, int, int, int, int, uint64_t>;

  /// Where an access falls in its stream.
  struct Place {
    /// The point with no offsets along the stream's local dims.
    Point base;
    int width = 1, vector = 0, lane = 0;
  };

  Key keyOf(Kind kind, int which, int part, DimSet dims, const Point &point) const;
  mlir::Value remember(const Key &key, llvm::function_ref<mlir::Value()> make);
  llvm::SmallVector<uint64_t> offsetsIn(Variable axis, const Patch &patch) const;
  uint64_t offsetMask(DimSet dims) const;
  int offsetOf(const Point &point, int dim) const;

  mlir::Value compute(int id, const Point &point);
  mlir::Value sum(int which, const Point &point);
  mlir::Value digit(int which, const Point &point);
  mlir::Value holds(llvm::ArrayRef<Guard> guards, const Point &point, mlir::Value given);

  Place placeOf(const NodeForm &access, const Point &point) const;
  /// The offset and the mask of the access to one vector.
  std::pair<mlir::Value, mlir::Value> address(const NodeForm &access, const Place &place);
  mlir::Value load(const NodeForm &node, const Point &point);
  void scatter(const NodeForm &node, const Point &point);
  /// The offset that the position of a gather or a scatter adds. Narrows `mask` to where it counts
  /// and is in range.
  mlir::Value lookUp(const NodeForm &node, const Point &point, mlir::Value &mask);

  Values parameters;
  mlir::Type index;
  int patchCount = 0;
  DimSet rowDims = 0, columnDims = 0;
  /// Which byte of a point's offsets belongs to each dim; -1 if none.
  llvm::SmallVector<int> bytes;
  llvm::DenseMap<Key, mlir::Value> known;
};

class PointEmitter::Scope {
public:
  explicit Scope(PointEmitter &emitter) : emitter(emitter), before(emitter.known) {}
  Scope(const Scope &) = delete;
  Scope &operator=(const Scope &) = delete;
  ~Scope() { emitter.known = std::move(before); }

private:
  PointEmitter &emitter;
  llvm::DenseMap<Key, mlir::Value> before;
};

} // namespace fusec::compiler
