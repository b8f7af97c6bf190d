// The forms of a selection, and the way from each to the next.
#include "compiler/api/selection.h"

#include "compiler/api/call.h"
#include "compiler/api/tracer.h"
#include "fusec/creation.h"
#include "runtime/core/shapes.h"

namespace fusec::api {
namespace {

const View kNoView;

/// A selection moves out of its buffer if that is this many times too large, by this many bytes.
constexpr int64_t kLeastWasteFactor = 4;
constexpr int64_t kLeastWastedBytes = 16 << 20;

uint64_t currentTrace() {
  const Tracer *tracer = Tracer::current();
  return tracer ? tracer->id() : 0;
}

Array frontOf(const Array &buffer, int axis, int64_t count) {
  std::vector<Index> indices(axis, all);
  indices.emplace_back(range(0, count));
  Array front = buffer(indices);
  const int64_t held = rt::byteCount(buffer.dtype(), buffer.shape());
  const int64_t needed = rt::byteCount(front.dtype(), front.shape());
  if (held / kLeastWasteFactor < needed || held - needed < kLeastWastedBytes)
    return front;
  Array smaller = copy(front);
  eval(smaller);
  return smaller;
}

} // namespace

Array Masked::compacted() const {
  compiler::Node op = {.opcode = Opcode::Compact,
                       .dtype = values.dtype(),
                       .shape = values.shape(),
                       .numbers = {axis}};
  return makeArray(makeValue(std::move(op), {read(values), read(mask)}), values.device());
}

Array Masked::counted() const {
  return makeArray(makeValue({.opcode = Opcode::Count, .dtype = DType::Int64}, {read(mask)}),
                   mask.device());
}

Selection::Selection(Form form, const Array &model)
    : Handle{nullptr, kNoView}, dtype(model.dtype()), rank(model.ndim()), device(model.device()),
      trace_(currentTrace()), form_(std::move(form)) {}

Selection::Form Selection::form() const {
  const std::lock_guard lock(mutex_);
  return form_;
}

template <class From>
void Selection::advance(Form next, const Array *result) const {
  const std::lock_guard lock(mutex_);
  if (!std::holds_alternative<From>(form_))
    return;
  form_.swap(next);
  if (result) {
    result_ = *result;
    isResolved_ = true;
  }
}

std::optional<Masked> Selection::masked() const {
  Form now = trace_ == currentTrace() ? form() : Form();
  auto *masked = std::get_if<Masked>(&now);
  return masked ? std::optional(std::move(*masked)) : std::nullopt;
}

std::vector<Array> Selection::compact() const {
  if (trace_ != currentTrace())
    failEscaped();
  std::vector<Array> work;
  if (const std::optional<Masked> own = masked()) {
    const auto count = std::make_shared<SharedCount>(own->counted());
    advance<Masked>(Padded{own->compacted(), count, own->axis});
    for (const std::weak_ptr<const Selection> &entry : siblings) {
      const std::shared_ptr<const Selection> sibling = entry.lock();
      if (const std::optional<Masked> other = sibling ? sibling->masked() : std::nullopt) {
        work.push_back(other->compacted());
        sibling->advance<Masked>(Padded{work.back(), count, other->axis});
      }
    }
  }
  const Form now = form();
  if (const auto *padded = std::get_if<Padded>(&now)) {
    work.push_back(padded->buffer);
    work.push_back(padded->count->array);
  } else {
    work.push_back(result_);
  }
  return work;
}

const Array &Selection::resolve() const {
  if (isResolved_)
    return result_;
  const Call call("shape", Location());
  if (trace_ != 0 && trace_ == currentTrace())
    requireDataForSize();
  // One that a traced function captures has its elements already.
  const Tracer::Suspension suspension;
  eval(compact());
  const Form now = form();
  if (const auto *padded = std::get_if<Padded>(&now)) {
    SharedCount &count = *padded->count;
    if (count.known < 0)
      count.known = count.array.item<int64_t>();
    const Array front = frontOf(padded->buffer, padded->axis, count.known);
    advance<Padded>({}, &front);
  }
  return result_;
}

Array makeSelection(const Masked &masked) { return makeSelections({&masked, 1}).front(); }

Array makeSelection(const Padded &padded) {
  return Array(std::make_shared<Selection>(padded, padded.buffer));
}

std::vector<Array> makeSelections(std::span<const Masked> parts) {
  std::vector<std::shared_ptr<Selection>> made;
  std::vector<Array> arrays;
  for (const Masked &part : parts) {
    if (part.mask.size() == 0) {
      arrays.push_back(part.values);
    } else {
      made.push_back(std::make_shared<Selection>(part, part.values));
      arrays.emplace_back(made.back());
    }
  }
  if (made.size() > 1)
    for (const std::shared_ptr<Selection> &each : made)
      each->siblings.assign(made.begin(), made.end());
  return arrays;
}

std::optional<Masked> maskedOf(const Array &x) {
  const Selection *selection = x.selection();
  return selection ? selection->masked() : std::nullopt;
}

std::optional<Masked> maskedOf(const Operand &x) {
  return x.array() ? maskedOf(*x.array()) : std::nullopt;
}

} // namespace fusec::api
