// How a handle sees its storage: as a strided layout, and as a chain of steps on the whole array.
//
// The layout serves whatever touches memory. The chain serves the compiler, which can fuse through
// it, and which would lose sight of neighbouring slices if each were an array with strides.
#pragma once

#include "fusec/index.h"
#include "fusec/shape.h"

#include <memory>
#include <span>

namespace fusec::api {

struct Layout {
  Shape shape;
  Strides strides;
  /// Elements from the storage's first to the view's first.
  int64_t offset = 0;

  /// False only if no two elements share an address.
  bool mayOverlapItself() const;
  bool operator==(const Layout &) const = default;
};

/// In a trace: the first index on `axis` moves `scale` times as far as one of its Offsets does.
struct Shift {
  uint64_t trace = 0;
  size_t offset = 0;
  int axis = 0;
  int64_t scale = 1;

  bool operator==(const Shift &) const = default;
};

struct ViewStep {
  enum class Kind : uint8_t { Select, Reshape, Broadcast, Part };
  static constexpr int kNewAxis = -1;

  Kind kind = Kind::Select;
  Shape shape;
  /// Select: for each axis of the source, the first index and the distance to the next.
  std::vector<int64_t> starts, steps;
  /// Select: for each axis of the result, the source's axis. A source's axis that is not named
  /// here is read at its start only.
  std::vector<int> axes;
  /// Select: how `starts` differs in other calls of a trace.
  std::vector<Shift> shifts;
  /// Part: 0 for the real part of each complex element, and 1 for the imaginary.
  int part = 0;

  bool operator==(const ViewStep &) const = default;
};

/// The step that selects everything.
ViewStep selectAll(const Shape &source);
/// The step that a subscript with no array takes. A bad one fails the current call.
ViewStep selectBy(const Shape &source, std::span<const Index> indices);
/// The step whose axis `i` is the source's axis `order[i]`.
ViewStep selectPermuted(const Shape &source, std::span<const int64_t> order);
/// The step to `shape`, which has as many elements as `source`.
ViewStep reshapeStep(const Shape &source, const Shape &shape);
inline ViewStep partStep(const Shape &source, int part) {
  return {.kind = ViewStep::Kind::Part, .shape = source, .part = part};
}

struct View {
  /// In the view's own elements, which may be parts of the storage's.
  Layout layout;
  /// No two neighbours are of one kind, and none does nothing. A Part comes last, so that a write
  /// joins parts only where it writes.
  std::vector<ViewStep> chain;

  /// This view and then `step`, where `whole` is the storage's shape. There is none after a reshape
  /// that strides cannot express.
  std::optional<View> then(const ViewStep &step, const Shape &whole) const;
  bool has(ViewStep::Kind kind) const;
  bool showsPart() const { return !chain.empty() && chain.back().kind == ViewStep::Kind::Part; }
};

using ViewPtr = std::shared_ptr<const View>;

/// That of all of a row-major array. Arrays of one shape mostly get the same object.
ViewPtr rowMajorView(const Shape &shape);

} // namespace fusec::api
