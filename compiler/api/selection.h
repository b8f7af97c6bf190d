// What `x(mask)` gives: an array whose length depends on data, and is awaited only when needed.
//
//   Masked    all the slices, beside the mask; work that `where` can express stays in this form
//   Padded    the picked slices at the front of a buffer, with their count on the device
//   resolved  a plain view of that front
#pragma once

#include "compiler/api/storage.h"

namespace fusec::api {

/// Both arrays are its own, so writes to those that they came from leave it alone.
struct Masked {
  Array values;
  /// A vector of bools, as long as `axis` of the values.
  Array mask;
  int axis = 0;

  [[nodiscard]] int axesAfter() const { return values.ndim() - 1 - axis; }
  /// The Padded form's buffer, and its count.
  [[nodiscard]] Array compacted() const;
  [[nodiscard]] Array counted() const;
};

/// The count of the selections that one pass makes, which the host reads once.
struct SharedCount {
  explicit SharedCount(Array array) : array(std::move(array)) {}

  const Array array;
  /// Negative until then.
  std::atomic<int64_t> known = -1;
};

struct Padded {
  Array buffer;
  std::shared_ptr<SharedCount> count;
  int axis = 0;
};

/// The one kind of Handle that has no storage. What it means never depends on its form, so all its
/// functions are const, and several threads may call them at once.
class Selection : public Handle {
public:
  using Form = std::variant<std::monostate, Masked, Padded>;

  /// `model` has its dtype, rank and device.
  Selection(Form form, const Array &model);

  /// Nothing once it is compacted, or outside the trace that made it.
  [[nodiscard]] std::optional<Masked> masked() const;
  /// Makes it Padded, if it is still Masked. Evaluating the arrays returned is then all the work.
  [[nodiscard]] std::vector<Array> compact() const;
  /// Waits for the count. That ends the trace that made it, if there is one.
  [[nodiscard]] const Array &resolve() const;
  [[nodiscard]] bool isResolved() const { return isResolved_; }

  const DType dtype;
  const int rank;
  const Device device;
  /// Those that are compacted along with it, under the same mask. Set before it is handed out.
  std::vector<std::weak_ptr<const Selection>> siblings;

private:
  [[nodiscard]] Form form() const;
  /// Does nothing unless the present form is a `From`, since another thread may have been first.
  template <class From>
  void advance(Form next, const Array *result = nullptr) const;

  const uint64_t trace_;
  /// It is never held while work runs, nor while an array may be destroyed.
  mutable std::mutex mutex_;
  mutable Form form_;
  mutable Array result_;
  mutable std::atomic<bool> isResolved_ = false;
};

Array makeSelection(const Masked &masked);
Array makeSelection(const Padded &padded);
/// Selections under one mask that are compacted in one pass, with one wait.
std::vector<Array> makeSelections(std::span<const Masked> parts);

/// The Masked form of `x`, if it has one.
std::optional<Masked> maskedOf(const Array &x);
std::optional<Masked> maskedOf(const Operand &x);

/// What stands for `operand` beside all the slices that `mask` picks from, on an axis that has
/// `axesAfter` others after it. Nothing unless the operand is a selection under that mask, or is
/// the same for each slice.
std::optional<Operand> besideAllSlices(const Operand &operand, const ValuePtr &mask, int axesAfter);

/// `old`, with `value` assigned to the slices of `axis` that the vector `mask` picks.
ValuePtr assignUnderMask(const ValuePtr &old, const ValuePtr &mask, int axis, const Operand &value,
                         Device device);

} // namespace fusec::api
