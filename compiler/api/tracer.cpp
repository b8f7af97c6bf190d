// Placeholders for a traced function's arguments and for the arrays that it captures.
#include "compiler/api/tracer.h"

#include "compiler/api/call.h"
#include "dialects/fuse/shape_rules.h"

#include <algorithm>

namespace fusec::api {
namespace {

std::atomic<uint64_t> tracerCount = 0;
thread_local Tracer *innermost = nullptr;

void refuseCaptureInCombiner() {
  if (innermost && innermost->mode() == Tracer::Mode::Combiner)
    fail("the function of a scan uses an array, or an argument of a jit function, from outside. "
         "Add it to the arrays that are scanned, and return it unchanged.");
}

} // namespace

Tracer::Tracer(Mode mode)
    : id_(++tracerCount), mode_(mode), outer_(std::exchange(innermost, this)) {}

// In lazy code numbers are lifted, so that a new one needs no new plan.
Tracer::Tracer(BlockOn block) : Tracer(innermost ? innermost->mode() : Mode::LiftsNumbers) {
  turn_ = makeInput(DType::Int64, {}, block.device, /*weak=*/true, /*onHost=*/false);
}

Tracer::~Tracer() { innermost = outer_; }

Tracer::Suspension::Suspension(Tracer *outer) : suspended_(std::exchange(innermost, outer)) {}
Tracer::Suspension::~Suspension() { innermost = suspended_; }

Tracer *Tracer::current() { return innermost; }

Tracer::Input Tracer::makeInput(DType dtype, const Shape &shape, Device device, bool weak,
                                bool onHost) const {
  ValuePtr placeholder = makeValue({.dtype = dtype, .shape = shape}, {}, onHost);
  const Storage::Traits traits = {.weak = weak, .trace = id_};
  return {std::make_shared<Storage>(placeholder, device, traits), placeholder};
}

Storage &Tracer::capture(const StoragePtr &outside, bool literal) {
  refuseCaptureInCombiner();
  if (mode_ == Mode::Standalone && !isBlock())
    fail("the function uses an array of shape {} that is not an argument, and a Program holds no "
         "data. Pass it as an argument.",
         fuse::shapeText(outside->shape));
  for (const Capture &known : captures_)
    if (known.outside == outside)
      return *known.input.storage;
  if (isBlock())
    return *captures_.emplace_back(captureInBlock(outside, literal)).input.storage;
  const Input input =
      makeInput(outside->dtype, outside->shape, outside->device, outside->traits.weak, false);
  captures_.push_back({outside, input, literal});
  return *input.storage;
}

Tracer::Capture Tracer::captureInBlock(const StoragePtr &outside, bool literal) {
  const ValuePtr value = [&] {
    const Suspension around(outer_);
    if (outer_ && literal)
      outer_->capture(outside, literal);
    return read(wholeOf(outside));
  }();
  const bool weak = outside->traits.weak;
  if (!value->onHost && !value->isNumber())
    return {outside, makeInput(outside->dtype, outside->shape, outside->device, weak, false),
            literal, value};
  // The body sees the scalar itself, so that arithmetic on it stays on the host.
  const Storage::Traits traits = {.weak = weak, .trace = id_};
  return {
      outside, {std::make_shared<Storage>(value, outside->device, traits), value}, literal, value};
}

std::vector<ValuePtr> Tracer::draw(const std::shared_ptr<Draws> &source, Device device,
                                   uint64_t count) {
  if (mode_ == Mode::Standalone && !isBlock())
    fail("a Program keeps no count of draws, so it would give the same numbers at every run. Give "
         "this draw a seed, which may be an argument.");
  auto drawn = std::ranges::find(drawn_, source, &Drawn::source);
  if (drawn == drawn_.end()) {
    auto number = [&] { return makeInput(DType::UInt64, {}, device, true, !isBlock()); };
    drawn = drawn_.insert(drawn, {source, number(), number(), number()});
  }
  ValuePtr first = drawn->first.placeholder;
  if (isBlock()) {
    ValuePtr earlier =
        makeMap(fuse::MapKind::Multiply, {},
                {castTo(turn_.placeholder, DType::UInt64), drawn->perTurn.placeholder});
    first = makeMap(fuse::MapKind::Add, {}, {first, std::move(earlier)});
  }
  const uint64_t taken = std::exchange(drawn->count, drawn->count + count);
  return {drawn->seed.placeholder, makeMap(fuse::MapKind::Add, {}, {first, makeConstant(taken)})};
}

void Tracer::freeze(std::span<const Shift> shifts) {
  for (Tracer *tracer = this; tracer; tracer = tracer->outer_)
    tracer->offsets_.freeze(shifts);
}

std::vector<ValuePtr> takeDraws(const std::shared_ptr<Draws> &source, Device device,
                                uint64_t count) {
  if (innermost && source->seededIn != innermost->id())
    return innermost->draw(source, device, count);
  const Draws::Position position = source->take(count);
  return {makeNumber(position.seed), makeNumber(position.draw)};
}

void failEscaped() {
  refuseCaptureInCombiner();
  fail("this array was made while jit traced a function, or in a loop's body or a side of a cond, "
       "and has no elements "
       "outside that trace. Return it from the function, or assign it to the elements of an "
       "argument.");
}

void requireDataForSize() {
  Tracer *tracer = Tracer::current();
  if (!tracer)
    return;
  if (tracer->isBlock())
    fail("a size in a loop's body or a side of a cond depends on the data. Keep to elementwise "
         "functions and "
         "reductions of x[mask], and give bincount a length; or write a plain loop.");
  try {
    fail("a size here depends on the data, so the function has no single program: it can be "
         "called, and then runs as plain lazy code, but it cannot be compiled or explained. Keep "
         "to elementwise functions and reductions of x[mask], or return it; give bincount a "
         "length.");
  } catch (const Misuse &error) {
    tracer->abandon(error.what());
    throw;
  }
}

void requireConcrete(const Array &x) {
  if (innermost && innermost->isBlock())
    fail("an array's elements, and the number of the turn, are not known while a loop's body or a "
         "side of a cond is traced. Choose with where() or cond(), take a window as "
         "x[i + arange(n)], and keep what is to be read in the state.");
  if (innermost)
    fail("an array's elements are not known while jit traces a function. Compute with fusec's "
         "functions, choose with where() or cond(), loop with while_loop(), "
         "or return the array and read it after the call. To branch on a number that is an "
         "argument, give it a number type in C++, or name it in static_argnames in Python.");
  if (x.handle().storage->traits.trace != 0)
    failEscaped();
}

} // namespace fusec::api

bool fusec::is_tracing() { return api::Tracer::current() != nullptr; }
