// Entries of a subscript that a traced function works out from its Scalar arguments.
//
// A trace keeps the places that they picked when it was made, and a Shift wherever a place depends
// on one. A later call finds how far each has moved, and gets a plan for the moved places.
#pragma once

#include "compiler/api/value.h"

namespace fusec::api {

struct Offset {
  /// Of the axis that it selects from.
  int64_t extent = 0;
  /// Nothing for a single position.
  std::optional<int64_t> step;
  /// What it picked in the traced call.
  int64_t first = 0;
  int64_t count = 1;
  /// Whether the trace relied on `first`.
  bool frozen = false;

  /// How far `first` moves under these bounds. Nothing if the trace does not hold for them.
  [[nodiscard]] std::optional<int64_t> distanceTo(int64_t start, int64_t stop) const;
};

/// The offsets of one trace, while it is made.
class Offsets {
public:
  explicit Offsets(uint64_t trace) : trace_(trace) {}

  /// The Shift of `axis` by this offset. Offsets that are sure to be equal are kept once.
  Shift add(int axis, const Offset &offset, ValuePtr start, ValuePtr stop);
  /// Makes the trace hold only while these do not move.
  void freeze(std::span<const Shift> shifts);
  /// A view of a captured array may have outlived another trace. It stays where that left it.
  [[nodiscard]] bool owns(const Shift &shift) const { return shift.trace == trace_; }

  [[nodiscard]] const std::vector<Offset> &list() const { return list_; }
  /// Host scalars: the start and the stop of each offset.
  [[nodiscard]] const std::vector<ValuePtr> &bounds() const { return bounds_; }

private:
  uint64_t trace_;
  std::vector<Offset> list_;
  std::vector<ValuePtr> bounds_;
};

/// True only if the two are sure to be equal. It needs graphMutex().
bool sameExpression(const Value &a, const Value &b);

} // namespace fusec::api
