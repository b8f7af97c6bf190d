// The elements that a subscript with arrays picks, by NumPy's rules.
//
// Its other entries make a view, in which the axes that the arrays index are neighbours. Those axes
// are then merged into one, along which a lone mask selects, or positions gather and scatter.
#pragma once

#include "compiler/api/storage.h"

namespace fusec::api {

bool hasArrays(std::span<const Index> indices);

/// It reads the array and the indices when it is used, not when it is made.
class Places {
public:
  Places(const Array &x, std::span<const Index> indices);

  /// A new array.
  [[nodiscard]] Array read() const;
  void assign(const Operand &value) const;
  /// Combines each value with its element, as often as that is picked.
  void combine(fuse::ScatterKind kind, const Operand &value) const;

  /// These two are not for a lone mask. The value is already cast.
  [[nodiscard]] ValuePtr gather() const;
  void scatter(fuse::ScatterKind kind, ValuePtr value) const;

private:
  /// Integer indices into an axis of the view, or into the several that a mask covered.
  struct Pick {
    Array indices;
    int64_t extent;
  };

  [[nodiscard]] ValuePtr readMerged() const;
  [[nodiscard]] ValuePtr readMask() const;
  /// Along the merged axis, with the rank of `merged_`.
  [[nodiscard]] ValuePtr positions() const;
  [[nodiscard]] Shape resultShape() const;
  /// Whether `value` is a stand-in for these very elements.
  [[nodiscard]] bool isViewedBy(const Operand &value) const;

  Array view_;
  /// The shape of the view with the indexed axes as one, which is `axis_`.
  Shape merged_;
  int axis_ = 0;
  /// Either this, or the picks and the shape that they broadcast to.
  std::optional<Array> mask_;
  std::vector<Pick> picks_;
  Shape picked_;
};

} // namespace fusec::api
